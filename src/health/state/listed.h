/* The backends that a Service lists: by address, by host name or by SRV name. */
#ifndef HEALTH_STATE_LISTED_H
#define HEALTH_STATE_LISTED_H

#include "health/state/service.h"

/* From the Service's targets and what its names resolve to. */
void listed_set(struct checked_service *service);

#endif
