/* From the client to the cluster's DNS servers. */
#ifndef WHY_PATH_CLUSTER_DNS_H
#define WHY_PATH_CLUSTER_DNS_H

#include "why/path/walk.h"

enum { DNS_PORT = 53 };

/* NULL if it was not found. */
const struct item *cluster_dns_service(struct walk *walk);

/* Makes the side trip to that Service. Without one, the client's policies are tried on the pods
 * that clusters usually have. */
void cluster_dns_visit(struct walk *walk, const char *protocol);

#endif
