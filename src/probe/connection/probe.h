/* One probe of one address, from its first connection to its result. */
#ifndef PROBE_PROBE_H
#define PROBE_PROBE_H

#include "base/ip.h"
#include "check/reason.h"
#include "check/spec.h"

/* Everything that the plan points to must stay unchanged until the probe is done or cancelled. */
struct probe_plan {
    const struct check *check;
    const char *tenant; /* whose profiles it may use; "" for a run by hand */
    struct ip addr;

    const char *name;           /* the host name that resolved to the address, or NULL */
    uint16_t port;              /* the port to run the check on, or 0 */
    const uint16_t *open_ports; /* ports that must accept a connection first */
    size_t open_port_count;
};

/* The link between a probe and the code that runs it, which embeds this struct. Starts as { .done =
 * ..., .ready = ... }. */
struct probe_owner {
    void (*done)(struct probe_owner *owner, const struct result *result);
    /* Called when the probe's socket is ready. The owner must call probe_continue, either at once,
     * or later and with probe_pause before it. */
    void (*ready)(struct probe_owner *owner);
    struct probe *running;
    bool last_was_discarded; /* the last result was unreliable, and was not reported */
};

/* Calls done exactly once, and perhaps before it returns. */
void probe_start(struct probe_owner *owner, const struct probe_plan *plan);

/* Takes the next step of a probe that is ready. */
void probe_continue(struct probe_owner *owner);

/* Suspends a ready probe until probe_continue. The pause does not count towards the timeout. */
void probe_pause(struct probe_owner *owner);

/* Ends a running probe, if there is one, without calling done. */
void probe_cancel(struct probe_owner *owner);

#endif
