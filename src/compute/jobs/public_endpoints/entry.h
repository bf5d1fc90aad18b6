/* The entries of the annotation field.cattle.io/publicEndpoints: what a Service, an Ingress or a
 * pod exposes, in the bytes that Rancher writes. */
#ifndef COMPUTE_JOBS_PUBLIC_ENDPOINTS_ENTRY_H
#define COMPUTE_JOBS_PUBLIC_ENDPOINTS_ENTRY_H

#include "cluster/pod.h"
#include "cluster/service.h"

struct entry {
    uint64_t id;      /* equal for entries that Rancher holds equal */
    uint64_t backend; /* hash_text of the name of an Ingress entry's Service */
    char *text;       /* a JSON object */
    bool attributed;  /* some workload lists it */
};

/* Starts as { 0 }, and owns its texts. */
struct entries {
    struct entry *items;
    size_t count;
};

/* The address of all nodes may be NULL. */
struct entries entries_of_service(const struct service *service, const char *all_nodes_ip);

/* Rules for the skipped host give nothing. */
struct entries entries_of_ingress(const struct identity *id, const cJSON *json,
                                  const char *skipped_host);

bool pod_has_host_ports(const struct pod *pod); /* false for NULL, and unless it is running */
struct entries entries_of_pod(const struct pod *pod, const char *cluster, const char *node_ip);

bool entries_equal(struct entries a, struct entries b);
void entries_free(struct entries *entries);

/* A set of entries is known by the sum of their ids. An annotation that is NULL, or is not a list
 * of entries, holds the empty set, 0. */
uint64_t entry_set_of(const char *annotation);

#endif
