/* A Service's authority: its Sentinels, or the replication group that its targets belong to. This
 * gathers their votes, and finds the addresses that the name of their choice leads to. */
#ifndef HEALTH_SERVICE_AUTHORITY_H
#define HEALTH_SERVICE_AUTHORITY_H

#include "health/service/service.h"

/* All 0 if the Service has no authority. */
struct ballot authority_count(const struct checked_service *service);

/* Counts, and has a host name that the majority gives looked up. */
struct ballot authority_hear(struct checked_service *service, int64_t now_ms);

#endif
