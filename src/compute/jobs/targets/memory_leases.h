/* The Leases in endpipe's own namespace that remember something about a Service: where they are,
 * and which of them are this installation's. Those about primaries are handed on to ep-health. */
#ifndef COMPUTE_JOBS_TARGETS_MEMORY_LEASES_H
#define COMPUTE_JOBS_TARGETS_MEMORY_LEASES_H

#include "compute/job.h"
#include "compute/object_table.h"

/* Starts as { 0 } with the context set. */
struct memory_leases {
    const struct job_context *context;
    char *namespace; /* NULL unless the input watches the Leases */
    struct object_table primaries;
};

void memory_leases_start(struct memory_leases *leases, const struct start *start);

/* The state of the watch of these Leases. */
struct coverage memory_leases_coverage(const struct memory_leases *leases);

/* Whether this is the Lease of that sort, "primary" or "settings", for a Service in a namespace
 * that the input covers. If so, fills in the Service. */
bool memory_leases_identify(const struct memory_leases *leases, const struct identity *id,
                            const char *sort, struct identity *service);

/* Whether the Lease, which may be NULL, has the labels that this installation gives to that sort of
 * Lease. */
bool memory_leases_own(const struct memory_leases *leases, const cJSON *lease, const char *sort);

/* Call with every Lease. Only those about primaries are kept. */
void memory_leases_update_primary(struct memory_leases *leases, const struct change *change);

/* Hands ep-health the Leases about primaries that have changed. */
void memory_leases_flush(struct memory_leases *leases);

void memory_leases_free(struct memory_leases *leases);

#endif
