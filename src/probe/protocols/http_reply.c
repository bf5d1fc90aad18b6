#include "probe/protocols/http_reply.h"

#include <ctype.h>
#include <stdint.h>
#include <strings.h>

#include "base/mem.h"

#define BLANKS " \t"
#define DIGITS "0123456789"

static bool is_version(const char *line)
{
    return strncmp(line, "HTTP/", 5) == 0 && isdigit((unsigned char)line[5]) && line[6] == '.';
}

static enum http_step read_status(struct http_reply *reply, const char *line)
{
    const char *code = line + strcspn(line, BLANKS);

    if (!*line)
        return HTTP_MORE;
    code += strspn(code, BLANKS);
    if (!is_version(line) || strspn(code, DIGITS) != 3 || strcspn(code, BLANKS) != 3 ||
        *code == '0')
        return HTTP_MALFORMED;
    reply->status = (int)strtol(code, NULL, 10);
    reply->at = AT_HEADER;
    reply->chunked = reply->has_length = false;
    return HTTP_MORE;
}

/* A length may be repeated, in a list or in another header, but must stay the same. */
static enum http_step read_length(struct http_reply *reply, const char *text)
{
    do {
        char *end;
        size_t length;

        text += strspn(text, BLANKS);
        if (!isdigit((unsigned char)*text))
            return HTTP_MALFORMED;
        length = strtoul(text, &end, 10);
        if (length == SIZE_MAX || (reply->has_length && length != reply->left))
            return HTTP_MALFORMED;
        reply->has_length = true;
        reply->left = length;
        text = end + strspn(end, BLANKS);
    } while (*text++ == ',');
    return text[-1] ? HTTP_MALFORMED : HTTP_MORE;
}

static enum http_step read_chunk_size(struct http_reply *reply, const char *text)
{
    char *end;

    text += strspn(text, BLANKS);
    reply->left = strtoul(text, &end, 16);
    if (!isxdigit((unsigned char)*text) || (*end && !strchr(";" BLANKS, *end)))
        return HTTP_MALFORMED;
    reply->at = AT_CHUNK;
    return reply->left == 0 ? HTTP_DONE : HTTP_MORE;
}

static enum http_step end_head(struct http_reply *reply)
{
    if (reply->status < 200 && reply->status != 101) {
        reply->at = AT_STATUS;
        return HTTP_MORE;
    }
    reply->at = reply->chunked ? AT_CHUNK_SIZE : reply->has_length ? AT_BODY : AT_REST;
    if (reply->is_to_head || reply->status == 101 || reply->status == 204 || reply->status == 304)
        return HTTP_DONE;
    return reply->at == AT_BODY && reply->left == 0 ? HTTP_DONE : HTTP_MORE;
}

static enum http_step read_header(struct http_reply *reply, const char *line)
{
    static const char length[] = "content-length:", encoding[] = "transfer-encoding:";

    if (!*line)
        return end_head(reply);
    if (strncasecmp(line, encoding, sizeof encoding - 1) == 0)
        reply->chunked = strcasestr(line, "chunked") != NULL;
    if (strncasecmp(line, length, sizeof length - 1) == 0)
        return read_length(reply, line + sizeof length - 1);
    /* A line that starts with a blank continues the one before it. */
    return strchr(line, ':') || strchr(BLANKS, *line) ? HTTP_MORE : HTTP_MALFORMED;
}

static enum http_step read_line(struct http_reply *reply, const char *line)
{
    if (reply->at == AT_STATUS)
        return read_status(reply, line);
    if (reply->at == AT_HEADER)
        return read_header(reply, line);
    if (reply->at == AT_CHUNK_END) {
        reply->at = AT_CHUNK_SIZE;
        return *line ? HTTP_MALFORMED : HTTP_MORE;
    }
    return read_chunk_size(reply, line);
}

static struct span cut_front(struct span *bytes, size_t len)
{
    const struct span taken = { bytes->p, len < bytes->len ? len : bytes->len };

    *bytes = (struct span){ bytes->p + taken.len, bytes->len - taken.len };
    return taken;
}

static enum http_step feed_line(struct http_reply *reply, struct span *bytes)
{
    const char *newline = memchr(bytes->p, '\n', bytes->len);
    const struct span part =
        cut_front(bytes, newline ? (size_t)(newline - bytes->p) + 1 : bytes->len);
    struct buf *line = &reply->line;
    enum http_step step;

    if (reply->at == AT_STATUS || reply->at == AT_HEADER)
        reply->head_bytes += part.len;
    if (line->len + part.len > MAX_HEADER_BYTES || reply->head_bytes > MAX_PROBE_BYTES)
        return HTTP_TOO_LARGE;
    buf_add_span(line, part);
    if (!newline)
        return HTTP_MORE;
    buf_cut(line, line->len - 1 - (line->len > 1 && line->p[line->len - 2] == '\r'));
    step = read_line(reply, line->p);
    buf_cut(line, 0);
    return step;
}

static enum http_step feed_body(struct http_reply *reply, struct span *bytes)
{
    struct span part = cut_front(bytes, reply->at == AT_REST ? bytes->len : reply->left);

    if (reply->at != AT_REST)
        reply->left -= part.len;
    if (reply->keeps_body)
        buf_add_span(&reply->body, cut_front(&part, MAX_KEPT_BYTES - reply->body.len));
    if (reply->at == AT_CHUNK && reply->left == 0)
        reply->at = AT_CHUNK_END;
    return reply->at == AT_BODY && reply->left == 0 ? HTTP_DONE : HTTP_MORE;
}

enum http_step http_reply_feed(struct http_reply *reply, struct span bytes)
{
    enum http_step step = HTTP_MORE;

    while (step == HTTP_MORE && bytes.len > 0) {
        const bool in_body = reply->at == AT_BODY || reply->at == AT_REST || reply->at == AT_CHUNK;

        step = (in_body ? feed_body : feed_line)(reply, &bytes);
    }
    return step;
}

bool http_reply_may_end(const struct http_reply *reply)
{
    return reply->at == AT_REST;
}

void http_reply_free(struct http_reply *reply)
{
    buf_free(&reply->body);
    buf_free(&reply->line);
}
