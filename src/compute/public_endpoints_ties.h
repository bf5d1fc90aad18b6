/* Reads from an object what ties it to others. */
#ifndef PUBLIC_ENDPOINTS_TIES_H
#define PUBLIC_ENDPOINTS_TIES_H

#include "cluster.h"
#include "public_endpoints_graph.h"

/* Changes whenever the ties may. */
uint64_t ties_shape(const struct change *change);

/* Replaces the subject's ties. */
void ties_read(struct graph *graph, struct subject *subject, const cJSON *json);

#endif
