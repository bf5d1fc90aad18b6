/* The http check, for the protocols that are built on it. */
#ifndef PROBE_PROTOCOLS_HTTP_H
#define PROBE_PROTOCOLS_HTTP_H

#include "probe/protocols/http_reply.h"
#include "probe/protocols/protocol.h"

struct http_call {
    const char *path; /* unless check-path gives another */
    const char *post; /* a JSON body, or NULL for a GET */

    /* Judges the body of a reply that has passed so far. May be NULL. */
    void (*read_body)(struct exchange *exchange, struct span body);
};

struct http_exchange {
    struct exchange exchange;
    const struct http_call *call;
    struct http_reply reply;
};

/* Keeps the pointer to the call. */
void http_begin(struct exchange *exchange, const char *authority, const struct http_call *call);
enum progress http_receive(struct exchange *exchange, struct span bytes);
void http_closed(struct exchange *exchange);
void http_release(struct exchange *exchange);

/* A server that refuses the profile's credentials may be healthy, so that is REASON_AUTH. */
enum reason http_unwanted_status(const struct exchange *exchange, int status);

/* A struct protocol whose begin calls http_begin. */
#define HTTP_PROTOCOL(begin_function)                                                              \
    {                                                                                              \
        .size = sizeof(struct http_exchange), .begin = (begin_function), .receive = http_receive,  \
        .closed = http_closed, .release = http_release                                             \
    }

#endif
