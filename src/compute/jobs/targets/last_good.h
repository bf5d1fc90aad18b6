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

/* Keeps these settings, which come from the Service's present annotations and are usable. */
void last_good_keep(struct last_good *all, const struct service *service, const cJSON *settings);

/* The Service is switched off or deleted. */
void last_good_forget(struct last_good *all, const struct service *service);

/* For a Service whose annotations cannot be used now. In scratch, or NULL if there are none. */
cJSON *last_good_recall(struct last_good *all, const struct service *service);

/* Call with every Lease. If the Lease holds newer settings than those kept here, returns its
 * Service's key, so that the caller can recall them before the next flush. Otherwise returns
 * NULL. */
const char *last_good_update_lease(struct last_good *all, const struct change *change);

/* Call when the watch of the Leases starts or stops working. */
void last_good_review(struct last_good *all);

/* Emits an APPLY for the Lease of each Service whose settings are kept, and a REMOVE for the other
 * Leases. */
void last_good_flush(struct last_good *all);

void last_good_free(struct last_good *all);

#endif
