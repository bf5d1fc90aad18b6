#include "stage/timer.h"

#include <errno.h>
#include <string.h>

#include "base/mem.h"

static struct event_base *base;

struct event_base *loop_base(void)
{
    if (!base)
        base = event_base_new();
    if (!base)
        diag_die(EXIT_TEMPORARY, "start the event loop: %s", strerror(errno));
    return base;
}

static void timer_ready(evutil_socket_t fd, short what, void *context)
{
    struct timer *timer = context;

    (void)fd, (void)what;
    if (timer->fire)
        timer->fire(timer);
}

void timer_init(struct timer *timer, void (*fire)(struct timer *timer))
{
    *timer = (struct timer){ .event = evtimer_new(loop_base(), timer_ready, timer), .fire = fire };
    if (!timer->event)
        mem_exhausted();
}

void timer_start(struct timer *timer, int64_t delay_ms)
{
    const int64_t ms = delay_ms > 0 ? delay_ms : 0;

    event_add(timer->event, &(struct timeval){ .tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000 });
}

void timer_stop(struct timer *timer)
{
    event_del(timer->event);
}

bool timer_running(const struct timer *timer)
{
    return event_pending(timer->event, EV_TIMEOUT, NULL) != 0;
}

void timer_free(struct timer *timer)
{
    if (timer->event)
        event_free(timer->event);
    timer->event = NULL;
}
