/* Decides what a failed request means: whether to give up, to say so, and how long to wait. */
#ifndef SETBACK_H
#define SETBACK_H

#include "kube.h"

/* Starts as { 0 }. */
struct setbacks {
    unsigned failures;  /* these set the backoff, and their owner clears them */
    unsigned strikes;   /* failures since the server last gave what was asked */
    unsigned refusals;  /* the latest of those, if the server understood and said no */
    uint64_t complaint; /* a hash of the sort of failure last reported; 0 for none */
};

struct setback {
    const char *what; /* "list pods in shop" */
    const struct kube_reply *reply;
    const char *reason;
    bool starting; /* it has never worked, so the set-up may be wrong */
    bool once;     /* nobody means to wait for ever */
};

/* Exits if trying again is hopeless. Otherwise returns how long to wait. */
int64_t setbacks_add(struct setbacks *setbacks, const struct setback *setback);

/* The same, for a failure that is routine and so is not mentioned. */
int64_t setbacks_delay_ms(struct setbacks *setbacks);

/* The server gave what was asked about title. */
void setbacks_end(struct setbacks *setbacks, const char *title);

#endif
