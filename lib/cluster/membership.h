/* Whether and how a selected pod is listed as a Service's endpoint. The jobs act on these answers,
 * and kubectl why reports them. */
#ifndef CLUSTER_MEMBERSHIP_H
#define CLUSTER_MEMBERSHIP_H

#include "cluster/cluster.h"
#include "k8s/endpoint.h"

enum membership {
    MEMBER_READY,
    MEMBER_NOT_READY,
    MEMBER_TERMINATING,
    /* From here on, the pod is not listed. */
    MEMBER_FINISHED,
    MEMBER_NO_IP,
    MEMBER_NODE_UNKNOWN,
    MEMBER_WRONG_FAMILY,
    MEMBER_BAD_ADDRESS, /* the server would refuse the whole slice for it */
};

static inline bool membership_is_listed(enum membership membership)
{
    return membership < MEMBER_FINISHED;
}

struct member {
    const struct service *service;
    const struct pod *pod;
    const struct node *node; /* NULL if it is unknown */
};

struct member member_of(const struct cluster *cluster, const struct service *service,
                        const struct pod *pod);

/* The pod's status in the Service's slices of this family. */
enum membership member_status(const struct member *member, enum family family);

/* The same, for jobs that do not consult Nodes. */
enum membership member_status_ignoring_nodes(const struct member *member, enum family family);

/* The one family that the Service's legacy Endpoints list this pod in. */
enum family member_legacy_family(const struct member *member);

/* Whether the legacy Endpoints list the pod at all, given that family and the pod's ports. */
bool member_in_legacy(const struct member *member, enum family family, struct ports ports);

/* For a listed member, with the hints that trafficDistribution gives. The address is in scratch. */
struct endpoint member_endpoint(const struct member *member, enum family family);

/* The number that a Service port has on this pod, or 0 if the pod has no port of that name. */
int32_t member_port(const struct member *member, const struct service_port *port);

/* The Service's ports that the pod has, in scratch. */
struct ports member_ports(const struct member *member);

/* Caches member_ports for consecutive pods of one Service that have the same container ports.
 * Starts as { 0 }, and is valid until scratch is released. */
struct port_memo {
    const struct pod_ports *of;
    struct ports ports;
};

struct ports member_ports_shared(const struct member *member, struct port_memo *memo);

#endif
