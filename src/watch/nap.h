/* Lets a busy watch's events gather for a moment. Nearly every event about a slice is the echo of
 * our own write, and waking four processes for each is a fifth of what a change costs. The first
 * event after a quiet spell is not delayed. */
#ifndef NAP_H
#define NAP_H

#include "kube.h"
#include "loop.h"

struct nap {
    struct kube_call *call;
    struct timer timer;
    bool asleep;
    bool reading; /* bytes came in this turn of the loop */
    size_t bytes; /* read since the last lull */
};

void nap_init(struct nap *nap, struct kube_call *call);

/* From the call's data callback. */
void nap_after(struct nap *nap, size_t bytes);

/* The call has ended. */
void nap_cancel(struct nap *nap);

#endif
