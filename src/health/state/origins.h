/* The backends that Kubernetes knows: pods, Nodes and the endpoints of other Services. */
#ifndef HEALTH_STATE_ORIGINS_H
#define HEALTH_STATE_ORIGINS_H

#include "health/state/service.h"

/* From a CHECK record: one pod that has changed, or all that a "want" has. */
void origins_update_pod(struct checked_service *service, const cJSON *pod);
void origins_set(struct checked_service *service, const cJSON *want);

#endif
