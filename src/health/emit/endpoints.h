/* Writes a Service's Endpoints object. */
#ifndef HEALTH_EMIT_ENDPOINTS_H
#define HEALTH_EMIT_ENDPOINTS_H

#include "health/emit/outlet.h"
#include "health/sources/group.h"
#include "slices/reconciler.h"

/* What was last printed about one object. Starts as { 0 }. */
struct printed_want {
    enum { WANT_NONE, WANT_APPLIED, WANT_REMOVED } state;
    uint64_t hash; /* the caller clears it to have the same want printed again */
};

struct printed_endpoints {
    struct printed_want want;
    bool is_taken; /* another pipeline owns the Endpoints, and an Event has said so */
};

struct endpoints_input {
    const struct service_spec *spec;
    struct backends *backends;
    const struct published_object *live; /* or NULL */
    const char *answers;                 /* the value of ANNOTATION_RESOLVED, or NULL */
    const struct slice_set *slices;      /* or NULL */
    bool slices_serve; /* the slices are live, or a single run writes them in the same change */
};

void endpoints_emit(struct printed_endpoints *printed, const struct outlet *outlet,
                    const struct endpoints_input *input);

/* Removes the live object if it is given and is ours. Otherwise releases it. */
void endpoints_withdraw(struct printed_endpoints *printed, const struct outlet *outlet,
                        const struct published_object *live);

#endif
