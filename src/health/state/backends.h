/* Which backends a Service has. A backend is one address with one port or one pod: when any of
 * those changes it is another backend, and inherits nothing. */
#ifndef HEALTH_STATE_BACKENDS_H
#define HEALTH_STATE_BACKENDS_H

#include "health/state/service.h"

static inline struct ports backend_ports(const struct backend *backend)
{
    return (struct ports){ backend->ports->items, backend->ports->count };
}

/* Whether it is published at all, ready or not. */
static inline bool backend_is_listed(const struct backend *backend)
{
    return backend->refusal == REASON_OK && backend->candidate.health.known;
}

bool backend_is_probed(const struct backend *backend);

/* Has the next flush look at it. */
void backend_touch(struct backend *backend);

/* Copies the result, and its note. */
void backend_set_cause(struct backend *backend, const struct result *result);

/* Its check has changed. As after a restart, what is published stands, and nothing else is known.
 */
void backend_restart(struct backend *backend);

/* Its interval or timeout has changed: it is asked for anew, and keeps its health. */
void backend_renew_request(struct backend *backend);

void backend_free(struct backend *backend); /* once it has gone */

/* From the pods of a CHECK record: one that changed, or all. */
void backends_update_pod(struct checked_service *service, const cJSON *pod);
void backends_set_pods(struct checked_service *service, const cJSON *pods);

/* From the Service's targets and the addresses of its hosts. */
void backends_set_listed(struct checked_service *service);

void backends_remove_all(struct checked_service *service);

/* Into the order of the Service's list. */
void backends_sort(struct checked_service *service);

#endif
