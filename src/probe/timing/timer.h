/* Timers that stay cheap when there are tens of thousands. They fire on a grid of 10 ms, or of 30
 * ms once there are thousands, so that one wake-up serves many timers. */
#ifndef PROBE_TIMER_H
#define PROBE_TIMER_H

#include "base/deadlines.h"

/* Its owner embeds it, and starts it as { .fire = ... }. If fire is NULL, the timer only wakes the
 * event loop. */
struct coarse_timer {
    struct deadline deadline;
    void (*fire)(struct coarse_timer *timer);
};

/* Replaces any earlier due time. The timer never fires early. */
void coarse_timer_set(struct coarse_timer *timer, int64_t due_ms);
void coarse_timer_clear(struct coarse_timer *timer);

/* Call once after each turn of the loop. */
void coarse_timers_arm(void);

#endif
