/* A Service's authority is its Sentinels, or the replication group that its targets belong to. This
 * module counts their votes, and resolves the name of the server that they choose. */
#ifndef HEALTH_SERVICE_AUTHORITY_H
#define HEALTH_SERVICE_AUTHORITY_H

#include "health/service/service.h"

/* The ballot is all 0 if the Service has no authority. */
struct ballot authority_count(const struct monitored_service *service);

/* Counts the votes. If the majority gives a host name, also has that name looked up. */
struct ballot authority_count_and_resolve(struct monitored_service *service, int64_t now_ms);

#endif
