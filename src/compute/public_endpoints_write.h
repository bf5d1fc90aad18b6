/* Turns what a subject exposes into records. */
#ifndef PUBLIC_ENDPOINTS_WRITE_H
#define PUBLIC_ENDPOINTS_WRITE_H

#include "public_endpoints_graph.h"
#include "sink.h"

#define WORKLOAD_KINDS                                                                             \
    (KIND_BIT(KIND_DEPLOYMENT) | KIND_BIT(KIND_DAEMON_SET) | KIND_BIT(KIND_STATEFUL_SET) |         \
     KIND_BIT(KIND_REPLICA_SET) | KIND_BIT(KIND_REPLICATION_CONTROLLER))

/* Takes note of the live annotation. Reports whether it changed. */
bool annotation_read(struct subject *subject, const cJSON *metadata);

/* Writes a PATCH if the live annotation holds another set than it should. */
void annotation_state(struct sink *sink, struct subject *subject);

/* Takes back the PATCH that stands, if any. */
void annotation_release(struct sink *sink, struct subject *subject);

/* Writes an EXPOSED record for each workload that exposes anything, and then for whatever else
 * exposes something that no workload accounts for. */
void exposures_report(struct sink *sink, const struct graph *graph);

#endif
