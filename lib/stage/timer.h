/* The process's one event base, and timers on it. Unlike loop.h, it is not tied to Linux. */
#ifndef STAGE_TIMER_H
#define STAGE_TIMER_H

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>

struct event_base *loop_base(void);

/* A one-shot timer, to embed in its owner, which the callback finds with OWNER_OF. A timer with no
 * callback only wakes the loop. */
struct timer {
    struct event *event;
    void (*fire)(struct timer *timer);
};

void timer_init(struct timer *timer, void (*fire)(struct timer *timer));
void timer_start(struct timer *timer, int64_t delay_ms); /* replaces an earlier start */
void timer_stop(struct timer *timer);
bool timer_running(const struct timer *timer);
void timer_free(struct timer *timer);

#endif
