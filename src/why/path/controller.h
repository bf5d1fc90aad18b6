/* The Service behind which an ingress controller or a Gateway runs. */
#ifndef WHY_PATH_CONTROLLER_H
#define WHY_PATH_CONTROLLER_H

#include "why/path/vendors.h"

/* The object is an Ingress or a Gateway. NULL if the Service cannot be told for certain, as for a
 * load balancer that runs outside the cluster. */
const struct item *controller_service(struct walk *walk, const struct parsed *object,
                                      const struct vendor *vendor);

/* The number of the pods' port behind a port of that Service, or 0. */
int32_t controller_pod_port(struct walk *walk, const struct item *service, int32_t port);

/* Adds a side trip to the controller's Service, for this share of the requests. The Service may be
 * NULL. */
void controller_visit(struct walk *walk, const struct item *service, double share);

#endif
