/* Reads an HTTP/1 reply, in whatever pieces it arrives. */
#ifndef PROBE_HTTP_REPLY_H
#define PROBE_HTTP_REPLY_H

#include "base/buf.h"
#include "base/limits.h"

enum http_step { HTTP_MORE, HTTP_DONE, HTTP_MALFORMED, HTTP_TOO_LARGE };

/* The owner sets the first two members, and zeroes the rest. */
struct http_reply {
    bool keeps_body, is_to_head;
    int status;
    struct buf body;

    enum { AT_STATUS, AT_HEADER, AT_BODY, AT_REST, AT_CHUNK_SIZE, AT_CHUNK, AT_CHUNK_END } at;
    bool chunked, has_length;
    size_t left, head_bytes;
    struct buf line;
};

/* Call only until it returns something other than HTTP_MORE. */
enum http_step http_reply_feed(struct http_reply *reply, struct span bytes);

/* Whether the end of the connection is also the end of the reply. */
bool http_reply_may_end(const struct http_reply *reply);

void http_reply_free(struct http_reply *reply);

#endif
