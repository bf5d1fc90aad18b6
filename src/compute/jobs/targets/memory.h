/* The Leases in endpipe's own namespace that remember something about a Service. */
#ifndef COMPUTE_JOBS_TARGETS_MEMORY_H
#define COMPUTE_JOBS_TARGETS_MEMORY_H

#include "compute/job.h"
#include "compute/object_table.h"

/* Starts as { 0 } with the context set. */
struct memory {
    const struct job_context *context;
    char *namespace; /* NULL unless the input watches the Leases */
    struct object_table primaries;
};

void memory_start(struct memory *memory, const struct start *start);

/* Takes any Lease, and ignores those of other installations. */
void memory_update(struct memory *memory, const struct change *change);

/* Hands ep-health the Leases about primaries that have changed. */
void memory_flush(struct memory *memory);

void memory_free(struct memory *memory);

#endif
