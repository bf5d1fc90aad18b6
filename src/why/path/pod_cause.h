/* Takes a pod's trouble one step further, with its Events and the objects that it refers to. */
#ifndef WHY_PATH_POD_CAUSE_H
#define WHY_PATH_POD_CAUSE_H

#include "why/path/pod_trouble.h"
#include "why/path/walk.h"

/* Clears the trouble's is_passing if something shows that the pod is stuck, and sets it if a probe
 * is still within its time. */
struct cause pod_cause(struct walk *walk, const struct item *pod, const cJSON *json,
                       struct pod_trouble *trouble);

/* For a pod that is ready. The type is CAUSE_NONE unless it is only between two restarts. */
struct cause pod_restart_cause(struct walk *walk, const struct item *pod);

#endif
