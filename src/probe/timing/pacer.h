/* Lets items through at a steady rate, in fair turns among tenants and their groups. */
#ifndef PROBE_PACER_H
#define PROBE_PACER_H

#include "base/fair_queue.h"
#include "probe/timing/timer.h"

/* Starts with the first two set. Items are added to the queue, and removed from it, directly. */
struct pacer {
    int64_t weight_a_ms;
    void (*release)(struct fair_item *item);
    struct fair_queue queue;
    int64_t released; /* in weight since the clock began, counting what went unused */
    struct coarse_timer wake_up;
};

/* Call after each turn of the loop. */
void pacer_run(struct pacer *pacer);

#endif
