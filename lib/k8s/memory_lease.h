/* The names of the Leases that remember something about a Service: SORT.NAMESPACE.SERVICE, where
 * the sort is the value of their label LABEL_REMEMBERS. */
#ifndef K8S_MEMORY_LEASE_H
#define K8S_MEMORY_LEASE_H

#include "k8s/object.h"

/* In scratch. */
const char *memory_lease_name(const char *sort, const char *namespace, const char *service);

/* Whether the name is of this sort. If so, fills in the Service, with texts in scratch. */
bool memory_lease_service(const char *name, const char *sort, struct identity *service);

#endif
