#include "probe/timing/pacer.h"

#include "base/clock.h"

enum { BURST_MS = 20 }; /* after a pause, this much of the rate is released at once */

void pacer_run(struct pacer *pacer)
{
    struct fair_item *item;
    int64_t now_ms;

    if (!fair_has_waiting(&pacer->queue))
        return;
    now_ms = clock_now_ms();
    if (pacer->released < (now_ms - BURST_MS) * pacer->weight_a_ms)
        pacer->released = (now_ms - BURST_MS) * pacer->weight_a_ms;
    while (pacer->released < now_ms * pacer->weight_a_ms && (item = fair_next(&pacer->queue))) {
        pacer->released += item->weight ? item->weight : 1;
        pacer->release(item);
    }
    if (fair_has_waiting(&pacer->queue))
        coarse_timer_set(&pacer->wake_up, now_ms);
}
