#include "probe/protocols/http.h"

#include "base/mem.h"
#include "base/version.h"

static struct http_exchange *http_of(struct exchange *exchange)
{
    return OWNER_OF(exchange, struct http_exchange, exchange);
}

void http_begin(struct exchange *exchange, const char *authority, const struct http_call *call)
{
    const struct check *check = exchange->check;
    struct buf *out = &exchange->out;

    http_of(exchange)->call = call;
    http_of(exchange)->reply.keeps_body = check->body || call->read_body;
    buf_add(out, call->post ? "POST " : "GET ");
    buf_add(out, check->path ? check->path : call->path);
    buf_add(out, " HTTP/1.1\r\nHost: ");
    buf_add(out, authority);
    buf_add(out, "\r\nUser-Agent: endpipe/" ENDPIPE_VERSION "\r\nAccept: */*\r\nConnection: close");
    if (call->post)
        buf_printf(out, "\r\nContent-Type: application/json\r\nContent-Length: %zu",
                   strlen(call->post));
    buf_add(out, "\r\n\r\n");
    buf_add(out, call->post ? call->post : "");
}

static void judge(struct http_exchange *http)
{
    const struct check *check = http->exchange.check;
    const struct span body = buf_span(&http->reply.body);
    struct result *result = &http->exchange.result;

    result->status = http->reply.status;
    result->reason = REASON_OK;
    if (!check->lenient && !check_accepts_status(check, (unsigned)result->status))
        result->reason = REASON_STATUS;
    else if (check->body && !memmem(body.p, body.len, check->body, strlen(check->body)))
        result->reason = REASON_BODY;
    else if (http->call->read_body)
        http->call->read_body(&http->exchange, body);
    if (result->reason != REASON_OK && result->status / 100 == 3)
        result->note = "a redirect, which probes never follow";
}

enum progress http_receive(struct exchange *exchange, struct span bytes)
{
    const enum http_step step = http_reply_feed(&http_of(exchange)->reply, bytes);

    if (step == HTTP_DONE)
        judge(http_of(exchange));
    else if (step == HTTP_TOO_LARGE)
        exchange->result.reason = REASON_TOO_LARGE;
    else if (step == HTTP_MALFORMED)
        exchange->result = (struct result){ .reason = REASON_BAD_REPLY, .note = "not HTTP/1" };
    return step == HTTP_MORE ? PROGRESS_MORE : PROGRESS_DONE;
}

void http_closed(struct exchange *exchange)
{
    if (http_reply_may_end(&http_of(exchange)->reply))
        judge(http_of(exchange));
}

void http_release(struct exchange *exchange)
{
    http_reply_free(&http_of(exchange)->reply);
}

static void begin(struct exchange *exchange, const char *authority)
{
    static const struct http_call get_root = { .path = "/" };

    http_begin(exchange, authority, &get_root);
}

const struct protocol http_protocol = HTTP_PROTOCOL(begin);
