#include "nap.h"

#include "mem.h"

/* A flood is read without a pause, since the server drops a watch that falls behind. */
enum { NAP_MS = 100, FLOOD_BYTES = 256 << 10 };

static void set_asleep(struct nap *nap, bool asleep)
{
    nap->asleep = asleep;
    nap->bytes = 0;
    if (asleep)
        timer_start(&nap->timer, NAP_MS);
    kube_pause(nap->call, asleep);
}

/* libcurl reads only so much at a time, so all is read only once a turn of the loop brings none. */
static void tick(struct timer *timer)
{
    struct nap *nap = OWNER_OF(timer, struct nap, timer);

    if (nap->reading) {
        nap->reading = false;
        timer_start(timer, 0);
    } else {
        set_asleep(nap, !nap->asleep && nap->bytes < FLOOD_BYTES);
    }
}

void nap_init(struct nap *nap, struct kube_call *call)
{
    *nap = (struct nap){ .call = call };
    timer_init(&nap->timer, tick);
}

void nap_after(struct nap *nap, size_t bytes)
{
    if (nap->asleep || bytes == 0)
        return;
    if (nap->bytes == 0)
        timer_start(&nap->timer, 0);
    nap->bytes += bytes;
    nap->reading = true;
}

void nap_cancel(struct nap *nap)
{
    timer_stop(&nap->timer);
    nap->asleep = nap->reading = false;
    nap->bytes = 0;
}
