/* The last good settings of each enabled Service. Each is also kept in a Lease, so that they
 * outlive a restart and reach a replica that never saw them. */
#ifndef COMPUTE_JOBS_TARGETS_LAST_GOOD_H
#define COMPUTE_JOBS_TARGETS_LAST_GOOD_H

#include "compute/jobs/targets/memory_leases.h"

/* Starts as { 0 } with the first member set. */
struct last_good {
    const struct memory_leases *leases;
    struct object_table services;
};

/* The Service's annotations, which these settings are, can be used. */
void last_good_keep(struct last_good *all, const struct service *service, const cJSON *settings);

/* The Service is switched off or deleted. */
void last_good_forget(struct last_good *all, const struct service *service);

/* For a Service whose annotations cannot be used now. In scratch, or NULL if there are none. */
cJSON *last_good_recall(struct last_good *all, const struct service *service);

/* Takes any Lease. Returns the key of its Service if it knows later settings than those that are
 * kept, so that the caller can recall them before the next flush. Otherwise returns NULL. */
const char *last_good_update_lease(struct last_good *all, const struct change *change);

/* The Leases have become visible, or have ceased to be. */
void last_good_review(struct last_good *all);

/* Wants a Lease for whatever is kept, and removes the others. */
void last_good_flush(struct last_good *all);

void last_good_free(struct last_good *all);

#endif
