/* Lets items through at a steady rate, in fair turns among tenants and their groups. */
#ifndef PROBE_PACER_H
#define PROBE_PACER_H

#include "base/fair_queue.h"
#include "probe/timing/timer.h"

/* The owner sets the first two members, and adds items to the queue with fair_add. */
struct pacer {
    int64_t weight_a_ms; /* the rate: how much weight is released each millisecond */
    void (*release)(struct fair_item *item);
    struct fair_queue queue;
    int64_t released; /* the weight released since the clock began, unused rate included */
    struct coarse_timer wake_up;
};

/* Call after each turn of the loop. */
void pacer_run(struct pacer *pacer);

#endif
