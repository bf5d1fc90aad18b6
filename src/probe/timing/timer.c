#include "probe/timing/timer.h"

#include "base/clock.h"
#include "base/mem.h"
#include "stage/loop.h"

enum {
    GRID_MS = 10,
    BUSY_GRID_MS = 30, /* fewer wake-ups, since each costs as much as several probes */
    BUSY_TIMERS = 2000,
    FIRINGS_A_TURN = 1024, /* then sockets and stdin get their turn */
};

static struct deadlines deadlines;
static struct timer wake_up;
static int64_t armed_for_ms; /* 0 if wake_up is not running */

void coarse_timer_set(struct coarse_timer *timer, int64_t due_ms)
{
    deadline_set(&deadlines, &timer->deadline, due_ms);
}

void coarse_timer_clear(struct coarse_timer *timer)
{
    deadline_clear(&deadlines, &timer->deadline);
}

static void fire_due(struct timer *fired)
{
    const int64_t now_ms = clock_now_ms();
    struct deadline *due;

    (void)fired;
    armed_for_ms = 0;
    for (int i = 0; i < FIRINGS_A_TURN && (due = deadlines_pop(&deadlines, now_ms)); i++) {
        struct coarse_timer *timer = OWNER_OF(due, struct coarse_timer, deadline);

        if (timer->fire)
            timer->fire(timer);
    }
}

void coarse_timers_arm(void)
{
    const int64_t grid_ms = deadlines.count < BUSY_TIMERS ? GRID_MS : BUSY_GRID_MS;
    int64_t due_ms;

    if (deadlines.count == 0)
        return;
    due_ms = (deadlines_next_ms(&deadlines) / grid_ms + 1) * grid_ms;
    if (armed_for_ms && armed_for_ms <= due_ms)
        return;
    if (!wake_up.event)
        timer_init(&wake_up, fire_due);
    timer_start(&wake_up, due_ms - clock_now_ms());
    armed_for_ms = due_ms;
}
