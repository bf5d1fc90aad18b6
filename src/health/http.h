/* One HTTP/1 exchange, as bytes: the request, and a reader that takes the reply in any pieces. */
#ifndef HTTP_H
#define HTTP_H

#include <stdint.h>

#include "bounds.h"
#include "buf.h"
#include "check.h"
#include "reason.h"

enum progress { PROGRESS_MORE, PROGRESS_DONE, PROGRESS_MALFORMED, PROGRESS_TOO_LARGE };

/* Starts as { 0 }, but for keeps_body. */
struct http_reply {
    bool keeps_body;
    int status;
    struct buf body;

    enum { AT_STATUS, AT_HEADER, AT_BODY, AT_REST, AT_CHUNK_SIZE, AT_CHUNK, AT_CHUNK_END } at;
    bool chunked, has_length;
    size_t left, total;
    struct buf line;
};

void http_add_request(struct buf *out, const struct check *check, const char *host);

/* Call only until it returns something other than PROGRESS_MORE. */
enum progress http_feed(struct http_reply *reply, struct span bytes);

/* Whether the end of the connection is also the end of the reply. */
bool http_may_end(const struct http_reply *reply);

/* Fills in what a whole reply means. */
void http_judge(const struct http_reply *reply, const struct check *check, struct result *result);

void http_free(struct http_reply *reply);

#endif
