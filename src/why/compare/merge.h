/* What becomes of one object when a manifest is applied to it. No model and no I/O. Trees are in
 * scratch. */
#ifndef WHY_COMPARE_MERGE_H
#define WHY_COMPARE_MERGE_H

#include "json/json.h"

/* The live object after the manifest has been applied. What the server and controllers set stays.
 * What other users set stays too, if kubectl's last-applied annotation tells it apart. */
cJSON *merged_object(const cJSON *live, const cJSON *manifest);

/* The pod that takes this one's place when its workload gets a new template. It keeps the pod's
 * name, node, address and status, and whatever the old template did not give it, such as an
 * injected sidecar. */
cJSON *merged_pod(const cJSON *pod, const cJSON *old_template, const cJSON *new_template);

/* Whether the whole has all that the part has. Lists must be equally long. */
bool json_includes(const cJSON *whole, const cJSON *part);

#endif
