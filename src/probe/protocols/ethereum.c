/* The ethereum check: a node's height, from the JSON-RPC method eth_blockNumber. */
#include <strings.h>

#include "probe/protocols/height.h"
#include "probe/protocols/http.h"

static void read_block_number(struct exchange *exchange, struct span body)
{
    const char *text = json_decode(reply_member(body, "result"));

    height_read(text && strncasecmp(text, "0x", 2) == 0 ? text + 2 : NULL, 16, false,
                &exchange->result);
}

static void begin(struct exchange *exchange, const char *authority)
{
    static const struct http_call block_number = {
        .path = "/",
        .post = "{\"jsonrpc\":\"2.0\",\"method\":\"eth_blockNumber\",\"params\":[],\"id\":1}",
        .read_body = read_block_number,
    };

    http_begin(exchange, authority, &block_number);
}

const struct protocol ethereum_protocol = HTTP_PROTOCOL(begin);
