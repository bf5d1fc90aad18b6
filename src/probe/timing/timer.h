/* Timers by the ten thousand. They fire on a grid of 10 ms, or of 30 ms once there are thousands,
 * so that one wake-up serves many. */
#ifndef PROBE_TIMER_H
#define PROBE_TIMER_H

#include "base/deadlines.h"

/* To embed in its owner. Starts as { .fire = ... }. With no fire, it only causes a turn of the
 * loop. */
struct coarse_timer {
    struct deadline deadline;
    void (*fire)(struct coarse_timer *timer);
};

/* Replaces an earlier setting. It never fires early. */
void coarse_timer_set(struct coarse_timer *timer, int64_t due_ms);
void coarse_timer_clear(struct coarse_timer *timer);

/* Call once after each turn of the loop. */
void coarse_timers_arm(void);

#endif
