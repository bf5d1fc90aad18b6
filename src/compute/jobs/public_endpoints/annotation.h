/* Turns the public endpoints of a vertex (see graph.h) into PATCH and EXPOSED records. */
#ifndef COMPUTE_JOBS_PUBLIC_ENDPOINTS_ANNOTATION_H
#define COMPUTE_JOBS_PUBLIC_ENDPOINTS_ANNOTATION_H

#include "compute/jobs/public_endpoints/graph.h"
#include "stream/emitter.h"

#define WORKLOAD_KINDS                                                                             \
    (KIND_BIT(KIND_DEPLOYMENT) | KIND_BIT(KIND_DAEMON_SET) | KIND_BIT(KIND_STATEFUL_SET) |         \
     KIND_BIT(KIND_REPLICA_SET) | KIND_BIT(KIND_REPLICATION_CONTROLLER))

/* Records the live annotation. Reports whether it changed. */
bool annotation_read(struct vertex *vertex, const cJSON *metadata);

/* Writes a PATCH if the live annotation does not hold the right set of entries. */
void annotation_emit(struct emitter *emitter, struct vertex *vertex);

/* Emits a RELEASE if a PATCH for the vertex is in force. */
void annotation_release(struct emitter *emitter, struct vertex *vertex);

/* Writes an EXPOSED record for each workload that has public endpoints, and then for each other
 * object with public endpoints that no workload lists. */
void exposures_report(struct emitter *emitter, const struct graph *graph);

#endif
