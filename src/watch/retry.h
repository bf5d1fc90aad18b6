/* Decides what a failed request means: whether to give up, to say so, and how long to wait. */
#ifndef WATCH_RETRY_H
#define WATCH_RETRY_H

#include "client/client.h"

/* Starts as { 0 }. */
struct retry_state {
    unsigned failures;             /* these set the backoff, and their owner clears them */
    unsigned consecutive_failures; /* failures since the server last gave what was asked */
    unsigned refusals;             /* the latest of those, if the server understood and said no */
    uint64_t last_reported;        /* a hash of the sort of failure last reported; 0 for none */
};

struct failure {
    const char *what; /* "list pods in shop" */
    const struct client_reply *reply;
    const char *reason;
    bool starting; /* it has never worked, so the set-up may be wrong */
    bool once;     /* nobody means to wait for ever */
    bool optional; /* the program can do without it, so it may stay refused for good */
};

/* Exits if trying again is hopeless. Otherwise returns how long to wait. */
int64_t retry_after_failure(struct retry_state *retry_state, const struct failure *failure);

/* The same, for a failure that is routine and so is not mentioned. */
int64_t retry_delay_ms(struct retry_state *retry_state);

/* The server gave what was asked about title. */
void retry_reset(struct retry_state *retry_state, const char *title);

#endif
