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

/* To embed in whatever is probed. Starts as { .done = ..., .ready = ... }. */
struct prober {
    void (*done)(struct prober *prober, const struct result *result);
    /* The target has done its part. It must lead to probe_continue: at once, or after probe_pause.
     */
    void (*ready)(struct prober *prober);
    struct probe *running;
    bool last_was_void; /* because this process was held up */
};

/* Calls done exactly once, and perhaps before it returns. */
void probe_start(struct prober *prober, const struct probe_plan *plan);

/* Takes the next step of a probe that is ready. */
void probe_continue(struct prober *prober);

/* Leaves a probe that is ready alone until probe_continue. The wait is not the target's time. */
void probe_pause(struct prober *prober);

/* Ends a running probe, if there is one, without calling done. */
void probe_cancel(struct prober *prober);

#endif
