/* The kubelet's probes: their settings, and which one holds a container back. */
#ifndef WHY_PATH_PROBES_H
#define WHY_PATH_PROBES_H

#include "why/model/events.h"
#include "why/path/pod_trouble.h"
#include "why/path/walk.h"

enum probe_kind { READINESS, STARTUP, LIVENESS, PROBE_KINDS };

/* How late the kubelet may be in acting on a probe's result. */
enum { PROBE_ALLOWANCE_MS = 30000 };

/* NULL if the container has no such probe. */
const cJSON *probe_of(const cJSON *container, enum probe_kind kind);

/* The probe that the container must pass next to become ready. */
enum probe_kind probe_pending(const struct container *c);

/* A probe's settings, or Kubernetes' defaults. */
int64_t probe_period_ms(const cJSON *probe);
int64_t probe_timeout_ms(const cJSON *probe);
int64_t probe_threshold(const cJSON *probe);

/* How long a probe that never passes may take to fail. It can take up to a period less, since the
 * first attempt comes at any time within the period after the initial delay. */
int64_t probe_patience_ms(const cJSON *probe);

/* "readiness probe (GET /ready on port 8080)". */
const char *probe_title(const cJSON *container, enum probe_kind kind);

/* "; the container declares only 8080" if it declares ports but not the probe's, or else "". */
const char *probe_odd_port_text(const cJSON *container, enum probe_kind kind);

/* The newest Event about a failure of this probe, with only the failure as its message. Only
 * since_ms and may_be_old of the filter are used. */
struct warning probe_warning(const struct walk *walk, const struct item *pod,
                             const struct container *c, enum probe_kind kind,
                             struct warning_filter when);

/* For a container that runs and is not ready. */
struct cause probe_failure(struct walk *walk, const struct item *pod, const struct container *c);

/* Whether the container's probes have yet to have the time that they allow it. */
bool probe_is_early(const struct walk *walk, const struct container *c);

/* The type is CAUSE_NONE unless the container can never be ready, because a probe names a port that
 * it does not declare. */
struct cause probe_unknown_port(const struct item *item, const cJSON *container);

/* Whether a probe of the container connects to this port from outside the pod. */
bool probe_reaches_port(const cJSON *container, int32_t number);

#endif
