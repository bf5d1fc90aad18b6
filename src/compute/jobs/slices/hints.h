/* Topology Auto hints: which ready endpoint is hinted to which zone. The number for each zone is
 * what upstream computes from cold, and as few endpoints as possible change their hint. */
#ifndef COMPUTE_JOBS_SLICES_HINTS_H
#define COMPUTE_JOBS_SLICES_HINTS_H

#include "cluster/membership.h"
#include "compute/jobs/slices/zones.h"
#include "slices/reconciler.h"

/* What is remembered of one family of one Service. Starts as { 0 }. */
struct zone_hints {
    uint64_t basis;   /* a hash of the ready endpoints and zone shares behind the hints */
    uint64_t verdict; /* a hash of the last reported reason for giving no hints */
    bool given;
};

struct hinted {
    uint64_t id; /* as the slice set knows it */
    struct endpoint endpoint;
    struct ports ports;
};

struct hinting {
    const struct zones *zones;
    const struct slice_set *slice_set;
    enum family family;
    struct hinted *items; /* the family's endpoints, the most recently changed last */
    size_t count;
};

/* Sets hint_zone on the ready endpoints, or on none. Returns the Event that this calls for, in
 * scratch, or NULL. */
const struct event_text *hints_give(struct zone_hints *hints, const struct hinting *hinting);

/* For a Service that no longer asks for hints. Returns an Event like hints_give. */
const struct event_text *hints_withdraw(struct zone_hints *hints, enum family family);

#endif
