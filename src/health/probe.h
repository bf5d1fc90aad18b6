/* One probe of one address, from its first connection to its result. */
#ifndef PROBE_H
#define PROBE_H

#include "check.h"
#include "endpoint.h"
#include "opts.h"
#include "reason.h"

extern const struct opt probe_options[];

/* What it points to must stay as it is until the probe is done or cancelled. */
struct probe_plan {
    const struct check *check;
    struct addr addr;
    const char *name; /* that the address came from, or NULL */
    struct ports ports;
};

/* To embed in whatever is probed. Starts as { .done = ... }. */
struct prober {
    void (*done)(struct prober *prober, const struct result *result);
    struct probe *running;
    bool excused; /* its last probe was void, because we were held up */
};

/* Whether those in flight take this share of the places that the options and descriptors allow. */
bool probes_fill(int percent);

/* Calls done exactly once, and perhaps before it returns. */
void probe_start(struct prober *prober, const struct probe_plan *plan);

/* Ends a running probe, if there is one, without calling done. */
void probe_cancel(struct prober *prober);

#endif
