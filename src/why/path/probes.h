/* The kubelet's probes: which one holds a container back or kills it, and how. */
#ifndef WHY_PATH_PROBES_H
#define WHY_PATH_PROBES_H

#include "why/path/pod_trouble.h"
#include "why/path/walk.h"

/* For a container that runs and is not ready. */
struct cause probe_failure(struct walk *walk, const struct item *pod, const struct container *c);

/* Whether the container's probes have yet to have the time that they allow it. */
bool probe_is_early(const struct walk *walk, const struct container *c);

/* The type is CAUSE_NONE unless a liveness or startup probe caused the container's last restart. */
struct cause probe_kill(struct walk *walk, const struct item *pod, const struct container *c);

/* The type is CAUSE_NONE unless the container can never be ready, because a probe names a port that
 * it does not declare. */
struct cause probe_unknown_port(const struct item *item, const cJSON *container);

/* Whether a probe of the container connects to this port from outside the pod. */
bool probe_reaches_port(const cJSON *container, int32_t number);

#endif
