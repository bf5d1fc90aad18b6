/* Writes a Service's Endpoints object. */
#ifndef HEALTH_EMIT_ENDPOINTS_H
#define HEALTH_EMIT_ENDPOINTS_H

#include "health/emit/outlet.h"
#include "health/sources/group.h"
#include "slices/reconciler.h"

/* What was last said about one object. Starts as { 0 }. */
struct printed_want {
    enum { WANT_NONE, WANT_APPLIED, WANT_REMOVED } state;
    uint64_t hash; /* the owner clears it to have the same said again */
};

struct printed_endpoints {
    struct printed_want want;
    bool is_taken; /* by another pipeline, as the last Event about it said */
};

struct endpoints_input {
    const struct service_spec *spec;
    struct backends *backends;
    const struct published_object *live; /* or NULL */
    const char *answers;                 /* the value of ANNOTATION_RESOLVED, or NULL */
    const struct slice_set *slices;      /* or NULL */
    bool slices_serve; /* they are live, or are written in the same, only, change */
};

void endpoints_emit(struct printed_endpoints *printed, const struct outlet *outlet,
                    const struct endpoints_input *input);

/* Removes the live object if it is given and is ours. Otherwise lets go of it. */
void endpoints_withdraw(struct printed_endpoints *printed, const struct outlet *outlet,
                        const struct published_object *live);

#endif
