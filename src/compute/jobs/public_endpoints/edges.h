/* Reads from an object the edges to other objects. */
#ifndef COMPUTE_JOBS_PUBLIC_ENDPOINTS_EDGES_H
#define COMPUTE_JOBS_PUBLIC_ENDPOINTS_EDGES_H

#include "cluster/cluster.h"
#include "compute/jobs/public_endpoints/graph.h"

/* A hash of the fields that the object's edges are made from. */
uint64_t edges_hash(const struct change *change);

/* Replaces the vertex's edges. */
void edges_read(struct graph *graph, struct vertex *vertex, const cJSON *json);

#endif
