/* How k8s-apply makes the next version of an object from an APPLY record. */
#ifndef SIMULATION_ENDPIPE_MANIFEST_MERGE_H
#define SIMULATION_ENDPIPE_MANIFEST_MERGE_H

#include "../world/cluster.h"
#include "stream/record.h"

/* The manifest to write, in scratch, or NULL if the live version is already what is wanted, or if
 * there is none and none may be created. The live version may be NULL or a deletion. */
cJSON *manifest_merge(const struct record *apply, const struct version *live);

#endif
