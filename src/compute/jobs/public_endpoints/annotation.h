/* Turns what a vertex exposes into records. */
#ifndef COMPUTE_JOBS_PUBLIC_ENDPOINTS_ANNOTATION_H
#define COMPUTE_JOBS_PUBLIC_ENDPOINTS_ANNOTATION_H

#include "compute/jobs/public_endpoints/graph.h"
#include "stream/emitter.h"

#define WORKLOAD_KINDS                                                                             \
    (KIND_BIT(KIND_DEPLOYMENT) | KIND_BIT(KIND_DAEMON_SET) | KIND_BIT(KIND_STATEFUL_SET) |         \
     KIND_BIT(KIND_REPLICA_SET) | KIND_BIT(KIND_REPLICATION_CONTROLLER))

/* Records the live annotation. Reports whether it changed. */
bool annotation_read(struct vertex *vertex, const cJSON *metadata);

/* Writes a PATCH if the live annotation holds another set than it should. */
void annotation_emit(struct emitter *emitter, struct vertex *vertex);

/* Takes back the PATCH that stands, if any. */
void annotation_release(struct emitter *emitter, struct vertex *vertex);

/* Writes an EXPOSED record for each workload that exposes anything, and then for whatever else
 * exposes something that no workload accounts for. */
void exposures_report(struct emitter *emitter, const struct graph *graph);

#endif
