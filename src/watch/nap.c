#include "nap.h"

#include "mem.h"

/* A flood is read without a pause, since the server drops a watch that falls behind. */
enum { NAP_MS = 50, FLOOD_BYTES = 256 << 10 };

static void toggle(struct timer *timer)
{
    struct nap *nap = OWNER_OF(timer, struct nap, timer);

    nap->asleep = !nap->asleep && nap->bytes < FLOOD_BYTES;
    nap->bytes = 0;
    if (nap->asleep)
        timer_start(timer, NAP_MS);
    kube_pause(nap->call, nap->asleep);
}

void nap_init(struct nap *nap, struct kube_call *call)
{
    *nap = (struct nap){ .call = call };
    timer_init(&nap->timer, toggle);
}

void nap_after(struct nap *nap, size_t bytes)
{
    if (nap->asleep || bytes == 0)
        return;
    if (nap->bytes == 0)
        timer_start(&nap->timer, 0);
    nap->bytes += bytes;
}

void nap_cancel(struct nap *nap)
{
    timer_stop(&nap->timer);
    nap->asleep = false;
    nap->bytes = 0;
}
