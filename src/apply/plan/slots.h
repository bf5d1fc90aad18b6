/* How many requests may be in flight, and whose. No I/O.
 *
 * --concurrency counts only recent requests. A request that is overdue, for example behind an
 * admission webhook that hangs, gives up its slot and counts only against its own namespace. */
#ifndef APPLY_PLAN_SLOTS_H
#define APPLY_PLAN_SLOTS_H

#include "apply/plan/attempt.h"

enum {
    OVERDUE_MS = 200,
    MAX_REQUESTS = 512, /* half of these are reserved for namespaces with nothing in flight */
};

/* When another request may start: now_ms or later, or INT64_MAX if one must end first. */
int64_t slots_free_at_ms(const struct workqueue *workqueue, size_t concurrency, int64_t now_ms);

/* Whether the task's namespace and Service have room for its request. */
bool slots_admit(const struct workqueue *workqueue, size_t concurrency,
                 const struct write_task *task, int64_t now_ms);

#endif
