#include "probe/timing/cpu_queue.h"

#include <time.h>

#include "base/clock.h"
#include "stage/loop.h"

enum {
    FREE_MS = 20, /* a turn of the loop that takes longer means that the CPU is scarce */
    SLICE_MS = 5, /* queued steps run this long, and then other events get a turn */
};

struct fair_queue cpu_queue;

static int64_t free_until_ms; /* 0 until the first step of a turn */
static int64_t busy_ms;

bool cpu_is_free(void)
{
    const int64_t now_ms = clock_now_ms();

    if (!free_until_ms)
        free_until_ms = now_ms + FREE_MS;
    return now_ms < free_until_ms && !fair_has_waiting(&cpu_queue);
}

/* Steps are charged CPU time and not elapsed time, so that a tenant does not pay for whatever else
 * the machine runs. */
static int64_t cpu_time_us(void)
{
    struct timespec used;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (int64_t)used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

void cpu_queue_run(void (*take_step)(struct fair_item *step))
{
    static struct timer next_turn;
    int64_t until_ms, before_us;
    struct fair_item *step;

    free_until_ms = 0;
    if (!fair_has_waiting(&cpu_queue))
        return;
    until_ms = clock_now_ms() + SLICE_MS;
    before_us = cpu_time_us();
    while (clock_now_ms() < until_ms && (step = fair_next(&cpu_queue))) {
        int64_t after_us;

        take_step(step);
        after_us = cpu_time_us();
        fair_charge(step->group, after_us - before_us);
        before_us = after_us;
    }
    if (fair_has_waiting(&cpu_queue))
        busy_ms += SLICE_MS;
    /* The loop turns again even if no step waits. A step may have ended a probe, and so freed a
     * place for another. */
    if (!next_turn.event)
        timer_init(&next_turn, NULL);
    timer_start(&next_turn, 0);
}

int64_t cpu_queue_busy_ms(void)
{
    return busy_ms;
}
