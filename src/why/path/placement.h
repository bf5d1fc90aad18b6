/* Which label, taint, claim or size keeps a pod off the nodes, worked out from the objects. */
#ifndef WHY_PATH_PLACEMENT_H
#define WHY_PATH_PLACEMENT_H

#include "why/path/walk.h"

/* Texts are in scratch. */
struct obstacle {
    const char *text; /* NULL if the objects do not show any */
    const char *advice;
    bool is_complete; /* it accounts for every node */
};

/* The spec is that of a pod or a template. */
struct obstacle placement_obstacle(struct walk *walk, const char *namespace, const cJSON *spec);

/* "it asks for 2 of cpu and 1Gi of memory", with its rules for placement; or NULL if it asks
 * nothing. */
const char *placement_demands(const cJSON *spec);

#endif
