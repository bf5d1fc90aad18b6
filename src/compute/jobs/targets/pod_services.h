/* Services that each lead to one pod of a StatefulSet. Some charts have Redis announce such a
 * Service's cluster IP in place of the pod's address, so the Sentinels name their master by it. */
#ifndef COMPUTE_JOBS_TARGETS_POD_SERVICES_H
#define COMPUTE_JOBS_TARGETS_POD_SERVICES_H

#include "cluster/cluster.h"
#include "compute/jobs/targets/budget.h"

/* The name of the one pod that the Service selects, or NULL. */
const char *pod_service_pod(const struct service *service);

/* Writes the member "podServices", which maps the cluster IP of each such Service in the namespace
 * to its pod. */
void pod_services_put(struct buf *out, const struct cluster *cluster, const char *namespace);

/* The most that this member can cost. Each Service with Sentinels pays that in advance, so that a
 * new Service for a pod can never push a published one out of the budget. */
struct cost pod_services_cost(void);

#endif
