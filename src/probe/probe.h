/* One probe of one address, from its first connection to its result. */
#ifndef PROBE_PROBE_H
#define PROBE_PROBE_H

#include "base/ip.h"
#include "check/reason.h"
#include "check/spec.h"

/* What it points to must stay as it is until the probe is done or cancelled. */
struct probe_plan {
    const struct check *check;
    const char *tenant; /* whose profiles it may use; "" for a run by hand */
    struct ip addr;

    const char *name;           /* that the address came from, or NULL */
    uint16_t port;              /* to run the check on, or 0 */
    const uint16_t *open_ports; /* that must accept a connection first */
    size_t open_port_count;
};

/* To embed in whatever is probed. Starts as { .done = ... }. */
struct prober {
    void (*done)(struct prober *prober, const struct result *result);
    struct probe *running;
    bool last_was_void; /* because this process was held up */
};

/* Whether those in flight take this share of the places that the options and descriptors allow. */
bool probes_fill(int percent);

/* Calls done exactly once, and perhaps before it returns. */
void probe_start(struct prober *prober, const struct probe_plan *plan);

/* Ends a running probe, if there is one, without calling done. */
void probe_cancel(struct prober *prober);

#endif
