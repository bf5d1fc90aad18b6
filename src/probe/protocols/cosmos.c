/* The cosmos check: a CometBFT node's height, from GET /status. */
#include "probe/protocols/height.h"
#include "probe/protocols/http.h"

static void read_status(struct exchange *exchange, struct span body)
{
    const bool lenient = exchange->check->lenient;
    struct span info = reply_member(body, "result.sync_info");
    struct result *result = &exchange->result;

    /* Some chains, such as Sei, leave out the JSON-RPC envelope. */
    if (!info.p && !lenient)
        info = reply_member(body, "sync_info");
    height_read(json_decode(reply_member(info, "latest_block_height")), 10, lenient, result);
    if (result->has_height && !lenient && span_is(reply_member(info, "catching_up"), "true")) {
        result->reason = REASON_CATCHING_UP;
        result->has_height = false;
    }
}

static void begin(struct exchange *exchange, const char *authority)
{
    static const struct http_call status = { .path = "/status", .read_body = read_status };

    http_begin(exchange, authority, &status);
}

const struct protocol cosmos_protocol = HTTP_PROTOCOL(begin);
