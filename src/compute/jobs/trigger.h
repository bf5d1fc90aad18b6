/* The value of the trigger-time annotation: the earliest readiness change since the last write. */
#ifndef COMPUTE_JOBS_TRIGGER_H
#define COMPUTE_JOBS_TRIGGER_H

#include "cluster/cluster.h"

/* Starts as { 0 }. */
struct trigger {
    int64_t ms;
    uint64_t service; /* the hash of its uid */
    bool first;       /* trigger_take has not yet been called for this Service */
};

/* For a pod that joins (before is NULL), changes or leaves (after is NULL). */
void trigger_add_pod(struct trigger *trigger, const struct pod *before, const struct pod *after);

/* For a Service that is new or edited. If its endpoints were never published, the trigger time is
 * its creation time. Otherwise that time is not used, since after a restart it does not explain the
 * write. */
void trigger_add_service(struct trigger *trigger, const struct service *service, bool published);

/* Call after trigger_add_service with the pods that the Service selects now, before its
 * subscription is renewed. */
void trigger_add_joiners(struct trigger *trigger, const struct subscription *subscription,
                         struct pod_list selected);

/* The annotation in scratch, or NULL if there should be none. Resets the trigger. */
const char *trigger_take(struct trigger *trigger);

#endif
