#include "http.h"

#include <ctype.h>
#include <strings.h>

#include "height.h"
#include "mem.h"
#include "version.h"

void http_add_request(struct buf *out, const struct check *check, const char *host)
{
    const char *post = check->chain ? check->chain->post : NULL;

    buf_add(out, post ? "POST " : "GET ");
    buf_add(out, check->path ? check->path : check->chain ? check->chain->path : "/");
    buf_add(out, " HTTP/1.1\r\nHost: ");
    buf_add(out, host);
    buf_add(out, "\r\nUser-Agent: endpipe/" ENDPIPE_VERSION "\r\nAccept: */*\r\nConnection: close");
    if (post)
        buf_printf(out, "\r\nContent-Type: application/json\r\nContent-Length: %zu", strlen(post));
    buf_add(out, "\r\n\r\n");
    buf_add(out, post ? post : "");
}

static enum progress take_status(struct http_reply *reply, const char *line)
{
    const char *code = strchr(line, ' ');

    if (strncmp(line, "HTTP/1.", 7) != 0 || !code || strspn(code + 1, "0123456789") != 3 ||
        code[1] == '0')
        return PROGRESS_MALFORMED;
    reply->status = (code[1] - '0') * 100 + (code[2] - '0') * 10 + (code[3] - '0');
    reply->at = AT_HEADER;
    reply->chunked = reply->has_length = false;
    return PROGRESS_MORE;
}

static enum progress take_size(struct http_reply *reply, const char *text, int base)
{
    char *end;

    text += strspn(text, " \t");
    if (!isxdigit((unsigned char)*text))
        return PROGRESS_MALFORMED;
    reply->left = strtoul(text, &end, base);
    if (*end && !strchr("; \t", *end))
        return PROGRESS_MALFORMED;
    return reply->left > MAX_PROBE_BYTES ? PROGRESS_TOO_LARGE : PROGRESS_MORE;
}

static enum progress end_head(struct http_reply *reply)
{
    if (reply->status < 200 && reply->status != 101) {
        reply->at = AT_STATUS;
        return PROGRESS_MORE;
    }
    reply->at = reply->chunked ? AT_CHUNK_SIZE : reply->has_length ? AT_BODY : AT_REST;
    if (reply->status == 101 || reply->status == 204 || reply->status == 304)
        return PROGRESS_DONE;
    return reply->at == AT_BODY && reply->left == 0 ? PROGRESS_DONE : PROGRESS_MORE;
}

static enum progress take_header(struct http_reply *reply, const char *line)
{
    static const char length[] = "content-length:", encoding[] = "transfer-encoding:";

    if (!*line)
        return end_head(reply);
    if (strncasecmp(line, encoding, sizeof encoding - 1) == 0)
        reply->chunked = strcasestr(line, "chunked") != NULL;
    if (strncasecmp(line, length, sizeof length - 1) != 0)
        return PROGRESS_MORE;
    reply->has_length = true;
    return take_size(reply, line + sizeof length - 1, 10);
}

static enum progress take_line(struct http_reply *reply, const char *line)
{
    enum progress progress;

    if (reply->at == AT_STATUS)
        return take_status(reply, line);
    if (reply->at == AT_HEADER)
        return take_header(reply, line);
    if (reply->at == AT_CHUNK_END) {
        reply->at = AT_CHUNK_SIZE;
        return *line ? PROGRESS_MALFORMED : PROGRESS_MORE;
    }
    reply->at = AT_CHUNK;
    progress = take_size(reply, line, 16);
    return progress == PROGRESS_MORE && reply->left == 0 ? PROGRESS_DONE : progress;
}

static struct span take(struct span *bytes, size_t len)
{
    const struct span taken = { bytes->p, len < bytes->len ? len : bytes->len };

    *bytes = (struct span){ bytes->p + taken.len, bytes->len - taken.len };
    return taken;
}

static enum progress feed_line(struct http_reply *reply, struct span *bytes)
{
    const char *newline = memchr(bytes->p, '\n', bytes->len);
    const struct span part = take(bytes, newline ? (size_t)(newline - bytes->p) + 1 : bytes->len);
    struct buf *line = &reply->line;
    enum progress progress;

    if (line->len + part.len > MAX_HEADER_BYTES)
        return PROGRESS_TOO_LARGE;
    buf_add_span(line, part);
    if (!newline)
        return PROGRESS_MORE;
    buf_cut(line, line->len - 1 - (line->len > 1 && line->p[line->len - 2] == '\r'));
    progress = take_line(reply, line->p);
    buf_cut(line, 0);
    return progress;
}

static enum progress feed_body(struct http_reply *reply, struct span *bytes)
{
    struct span part = take(bytes, reply->at == AT_REST ? bytes->len : reply->left);

    if (reply->at != AT_REST)
        reply->left -= part.len;
    if (reply->keeps_body)
        buf_add_span(&reply->body, take(&part, MAX_KEPT_BYTES - reply->body.len));
    if (reply->at == AT_CHUNK && reply->left == 0)
        reply->at = AT_CHUNK_END;
    return reply->at == AT_BODY && reply->left == 0 ? PROGRESS_DONE : PROGRESS_MORE;
}

enum progress http_feed(struct http_reply *reply, struct span bytes)
{
    struct span allowed = take(&bytes, MAX_PROBE_BYTES - reply->total);
    enum progress progress = PROGRESS_MORE;

    reply->total += allowed.len;
    while (progress == PROGRESS_MORE && allowed.len > 0) {
        const bool in_body = reply->at == AT_BODY || reply->at == AT_REST || reply->at == AT_CHUNK;

        progress = (in_body ? feed_body : feed_line)(reply, &allowed);
    }
    return progress == PROGRESS_MORE && bytes.len > 0 ? PROGRESS_TOO_LARGE : progress;
}

bool http_may_end(const struct http_reply *reply)
{
    return reply->at == AT_REST;
}

void http_judge(const struct http_reply *reply, const struct check *check, struct result *result)
{
    const struct span body = buf_span(&reply->body);

    result->status = reply->status;
    result->reason = REASON_OK;
    if (!check->archway && !check_accepts_status(check, (unsigned)reply->status))
        result->reason = REASON_STATUS;
    else if (check->body && !memmem(body.p, body.len, check->body, strlen(check->body)))
        result->reason = REASON_BODY;
    else if (check->chain)
        height_read(check, body, result);
    if (result->reason != REASON_OK && reply->status / 100 == 3)
        result->note = "a redirect, which probes never follow";
}

void http_free(struct http_reply *reply)
{
    buf_free(&reply->body);
    buf_free(&reply->line);
}
