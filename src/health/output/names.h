/* Writes what host names resolve to: in DNS records, in Events, and in an annotation. */
#ifndef HEALTH_OUTPUT_NAMES_H
#define HEALTH_OUTPUT_NAMES_H

#include "health/state/service.h"

/* For each name whose addresses or error have changed. */
void names_emit(struct checked_service *service);

/* The annotations that keep the addresses through a restart, in scratch. */
cJSON *names_annotations(struct checked_service *service);

#endif
