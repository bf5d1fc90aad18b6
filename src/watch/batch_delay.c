#include "watch/batch_delay.h"

#include "base/mem.h"

/* When this much arrives between two pauses, the pieces are large already, so reading goes on
 * without a pause. */
enum { FLOOD_BYTES = 256 << 10 };

static void set_paused(struct batch_delay *batch_delay, bool paused)
{
    batch_delay->paused = paused;
    batch_delay->bytes = 0;
    if (paused)
        timer_start(&batch_delay->timer, batch_delay->delay_ms);
    client_pause(batch_delay->call, paused);
}

/* libcurl reads a limited amount at a time, so the socket is known to be empty only after a turn of
 * the loop that brings no bytes. */
static void tick(struct timer *timer)
{
    struct batch_delay *batch_delay = OWNER_OF(timer, struct batch_delay, timer);

    if (batch_delay->reading) {
        batch_delay->reading = false;
        timer_start(timer, 0);
    } else {
        set_paused(batch_delay, !batch_delay->paused && batch_delay->bytes < FLOOD_BYTES);
    }
}

void batch_delay_init(struct batch_delay *batch_delay, struct client_call *call, int64_t delay_ms)
{
    *batch_delay = (struct batch_delay){ .call = call, .delay_ms = delay_ms };
    timer_init(&batch_delay->timer, tick);
}

void batch_delay_after(struct batch_delay *batch_delay, size_t bytes)
{
    if (batch_delay->paused || bytes == 0)
        return;
    if (batch_delay->bytes == 0)
        timer_start(&batch_delay->timer, 0);
    batch_delay->bytes += bytes;
    batch_delay->reading = true;
}

void batch_delay_cancel(struct batch_delay *batch_delay)
{
    timer_stop(&batch_delay->timer);
    batch_delay->paused = batch_delay->reading = false;
    batch_delay->bytes = 0;
}
