/* Whether a container was killed by a probe, or ended by itself. */
#ifndef WHY_PATH_PROBE_KILLS_H
#define WHY_PATH_PROBE_KILLS_H

#include "why/path/pod_trouble.h"
#include "why/path/walk.h"

/* The type is CAUSE_NONE unless a liveness or startup probe caused the container's last restart. */
struct cause probe_kill(struct walk *walk, const struct item *pod, const struct container *c);

#endif
