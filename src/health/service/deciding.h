/* Collects the inputs of decide from a Service, and stores the decision in the Service. */
#ifndef HEALTH_SERVICE_DECIDING_H
#define HEALTH_SERVICE_DECIDING_H

#include "health/service/service.h"

struct decided {
    struct backend_list backends; /* those that were decided, in scratch */
    bool is_whole;                /* they are all that the Service has */
    struct memory memory;
    bool is_new_cluster; /* the primary is of another cluster than the one before it */
};

/* Afterwards, each backend whose endpoint may have changed is in the list of changed backends. */
struct decided service_decide(struct monitored_service *service, struct ballot ballot,
                              struct context *context);

/* Whether a single run must wait for another probe of a silent server. */
bool service_awaits_miss(struct monitored_service *service, struct ballot ballot);

/* Asks for the backend's next probe to come early, if decide/haste.h or observe/lag.h calls for
 * that. */
void service_hurry(struct monitored_service *service, struct backend *backend,
                   const struct context *context);

#endif
