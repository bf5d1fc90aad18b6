/* Writes the Endpoints object: a copy of the slices for older readers or, under the cosmos preset,
 * all that is written. */
#ifndef HEALTH_OUTPUT_LEGACY_ENDPOINTS_H
#define HEALTH_OUTPUT_LEGACY_ENDPOINTS_H

#include "health/state/service.h"

void legacy_endpoints_emit(struct checked_service *service);

/* Removes it if it is ours and the Service's mode says so. Otherwise releases it. */
void legacy_endpoints_withdraw(struct checked_service *service);

#endif
