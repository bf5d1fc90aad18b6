/* Decides, after a failed request, whether to give up, whether to log it, and how long to wait. */
#ifndef WATCH_RETRY_H
#define WATCH_RETRY_H

#include "client/client.h"

/* Starts as { 0 }. */
struct retry_state {
    unsigned failures;             /* these set the backoff, and their owner clears them */
    unsigned consecutive_failures; /* failures since the server last gave what was asked */
    unsigned refusals;             /* how many of the latest failures in a row were refusals */
    uint64_t last_reported;        /* a hash of the last failure that was logged, or 0 */
};

struct failure {
    const char *what; /* "list pods in shop" */
    const struct client_reply *reply;
    const char *reason;
    bool starting; /* the request has never worked, so the set-up may be wrong */
    bool once;     /* this is a single run, which must not retry for ever */
    bool optional; /* the program can do without it, so it may stay refused for good */
};

/* Exits if trying again is hopeless. Otherwise returns how long to wait. */
int64_t retry_after_failure(struct retry_state *retry_state, const struct failure *failure);

/* How long to wait after a routine failure, which is not logged. */
int64_t retry_delay_ms(struct retry_state *retry_state);

/* A request has succeeded. Logs the recovery under this title, if a failure was logged. */
void retry_reset(struct retry_state *retry_state, const char *title);

#endif
