/* Where the records about one Service go. */
#ifndef HEALTH_EMIT_OUTLET_H
#define HEALTH_EMIT_OUTLET_H

#include "check/problem.h"
#include "k8s/stamp.h"
#include "stream/emitter.h"

/* Borrows everything, for one flush. */
struct outlet {
    struct emitter *emitter;
    const char *namespace, *name;
    const char *uid; /* "" if it is not known */
    const char *manager;
    uint64_t series; /* of the decisions that are written */
    int64_t wall_ms; /* 0 if it is not known */
};

void outlet_event(const struct outlet *outlet, struct event_text event);

static inline void outlet_problem(const struct outlet *outlet, enum problem_type type,
                                  const char *message)
{
    outlet_event(outlet, problem_event((struct problem){ type, message }));
}

/* Begins a VERDICT, STATUS or DNS record, which emit_end ends. */
struct buf *outlet_begin(const struct outlet *outlet, enum record_type type);

/* Begins an APPLY for an object whose stamp has been seen with that number, or 0. */
struct buf *outlet_begin_apply(const struct outlet *outlet, int64_t number);

#endif
