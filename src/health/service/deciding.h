/* Gathers what decide takes from a Service, and keeps what it gives. */
#ifndef HEALTH_SERVICE_DECIDING_H
#define HEALTH_SERVICE_DECIDING_H

#include "health/service/service.h"

struct decided {
    struct backend_list backends; /* that were looked at, in scratch */
    bool is_whole;                /* they are all that the Service has */
    struct memory memory;
    bool is_new_cluster; /* the primary is of another cluster than the one before it */
};

/* A backend whose endpoint may have changed is then among the changed ones. */
struct decided service_decide(struct checked_service *service, struct ballot ballot,
                              struct context *context);

/* Asks for the backend's next probe to come early, if the Service is in haste. */
void service_hurry(struct checked_service *service, struct backend *backend,
                   const struct context *context);

#endif
