/* The STATUS record of a Service, and an Event for each problem as it begins. */
#ifndef HEALTH_OUTPUT_STATUS_H
#define HEALTH_OUTPUT_STATUS_H

#include "health/state/service.h"

void status_emit(struct checked_service *service);

#endif
