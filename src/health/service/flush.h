/* Brings one Service up to date: its sources, then the decision if it is time, then the records. */
#ifndef HEALTH_SERVICE_FLUSH_H
#define HEALTH_SERVICE_FLUSH_H

#include "health/service/service.h"

/* Returns when the next flush is due even if nothing happens, or INT64_MAX. */
int64_t service_flush(struct monitored_service *service, struct context *context);

/* Notes the prober's report that the Service, or its namespace, asks for more than its share. */
void service_slow_down(struct monitored_service *service, int64_t now_ms);

#endif
