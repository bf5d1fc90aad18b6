#include "probe/protocols/http.h"

#include "base/mem.h"
#include "base/version.h"

static struct http_exchange *http_of(struct exchange *exchange)
{
    return OWNER_OF(exchange, struct http_exchange, exchange);
}

static void add_header(struct buf *out, const char *name, const char *value)
{
    buf_add(out, name);
    buf_add(out, ": ");
    buf_add(out, value);
    buf_add(out, "\r\n");
}

static void add_unless_in_profile(struct exchange *exchange, const char *name, const char *value)
{
    if (!profile_header(exchange->profile, name))
        add_header(&exchange->out, name, value);
}

void http_begin(struct exchange *exchange, const char *authority, const struct http_call *call)
{
    const struct check *check = exchange->check;
    const struct profile *profile = exchange->profile;
    const char *method = call->post ? "POST" : "GET", *body = call->post ? call->post : "";
    struct http_exchange *http = http_of(exchange);
    struct buf *out = &exchange->out;

    if (profile && profile->method && !call->read_body)
        method = profile->method;
    http->call = call;
    http->reply.keeps_body = check->body || call->read_body;
    http->reply.is_to_head = strcmp(method, "HEAD") == 0;
    buf_add(out, method);
    buf_add_char(out, ' ');
    buf_add(out, check->path ? check->path : call->path);
    buf_add(out, " HTTP/1.1\r\n");
    add_unless_in_profile(exchange, "Host", authority);
    add_unless_in_profile(exchange, "User-Agent", "endpipe/" ENDPIPE_VERSION);
    add_unless_in_profile(exchange, "Accept", "*/*");
    add_header(out, "Connection", "close");
    for (size_t i = 0; profile && i < profile->header_names.count; i++)
        add_header(out, profile->header_names.items[i], profile->header_values.items[i]);
    if (call->post)
        add_unless_in_profile(exchange, "Content-Type", "application/json");
    if (*method == 'P') /* POST, PUT and PATCH need a length, even with no body */
        buf_printf(out, "Content-Length: %zu\r\n", strlen(body));
    buf_add(out, "\r\n");
    buf_add(out, body);
}

enum reason http_unwanted_status(const struct exchange *exchange, int status)
{
    return (status == 401 || status == 403) && profile_has_http_credentials(exchange->profile)
               ? REASON_AUTH
               : REASON_STATUS;
}

static void judge(struct http_exchange *http)
{
    const struct check *check = http->exchange.check;
    const struct span body = buf_span(&http->reply.body);
    struct result *result = &http->exchange.result;

    result->status = http->reply.status;
    result->reason = REASON_OK;
    if (!check->lenient && !check_accepts_status(check, (unsigned)result->status))
        result->reason = http_unwanted_status(&http->exchange, result->status);
    else if (check->body && !memmem(body.p, body.len, check->body, strlen(check->body)))
        result->reason = REASON_BODY;
    else if (http->call->read_body)
        http->call->read_body(&http->exchange, body);
    if (result->reason != REASON_OK && result->status / 100 == 3)
        result->note = "a redirect, which probes never follow";
    else if (result->reason == REASON_AUTH)
        result->note = result->status == 401 ? "HTTP status 401" : "HTTP status 403";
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
