/* How a pod turns a name into queries: the resolv.conf that the kubelet writes for it, and the
 * names that cluster DNS serves. No I/O and no model. Texts are borrowed, or in scratch. */
#ifndef WHY_PATH_RESOLVER_H
#define WHY_PATH_RESOLVER_H

#include "k8s/endpoint.h"

#define CLUSTER_DOMAIN "cluster.local"

enum nameserver {
    NAMESERVER_CLUSTER,
    NAMESERVER_NODE,   /* that of the node's own resolv.conf */
    NAMESERVER_LISTED, /* the first of dnsConfig.nameservers */
};

struct pod_resolver {
    enum nameserver nameserver;
    const char *address; /* of a listed nameserver */
    const char *setting; /* "its dnsPolicy is Default"; NULL for the cluster's nameserver */
    cJSON *searches;     /* without the node's own domains, which no object shows */
    int64_t ndots;
    bool uses_tcp;
};

/* A pod without any of the settings has a NULL spec. */
struct pod_resolver resolver_of(const cJSON *pod_spec, const char *namespace);

/* The full names that are tried, in glibc's order and without a final dot. */
cJSON *resolver_candidates(const struct pod_resolver *resolver, const char *host);

/* Whether the host is tried as it stands before the search path. musl then tries nothing else. */
bool resolver_tries_bare_first(const struct pod_resolver *resolver, const char *host);

/* The address that the pod's /etc/hosts gives the name, or NULL. */
const char *hosts_file_address(const cJSON *pod_spec, const char *host);

/* [HOSTNAME.]SERVICE.NAMESPACE.svc.cluster.local */
struct service_name {
    const char *hostname; /* NULL for the Service as a whole */
    const char *service, *namespace;
};

bool service_name_parse(const char *full_name, struct service_name *name);

/* An endpoint without a hostname goes by its address, with dashes. */
bool endpoint_goes_by(const struct endpoint *endpoint, const char *hostname);

bool name_is_under(const char *name, const char *domain);

#endif
