/* The entries of the annotation field.cattle.io/publicEndpoints: what a Service, an Ingress or a
 * pod exposes, in the bytes that Rancher writes. */
#ifndef COMPUTE_JOBS_PUBLIC_ENDPOINTS_ENTRY_H
#define COMPUTE_JOBS_PUBLIC_ENDPOINTS_ENTRY_H

#include "cluster/pod.h"
#include "cluster/service.h"

struct public_entry {
    uint64_t id;      /* the same for entries that Rancher considers equal */
    uint64_t backend; /* hash_text of the name of an Ingress entry's Service */
    char *text;       /* a JSON object */
    bool attributed;  /* some workload lists it */
};

/* Starts as { 0 }, and owns its texts. */
struct public_entries {
    struct public_entry *items;
    size_t count;
};

/* all_nodes_ip is the address shown for a NodePort, and may be NULL. */
struct public_entries entries_of_service(const struct service *service, const char *all_nodes_ip);

/* Rules for skipped_host give no entries. */
struct public_entries entries_of_ingress(const struct identity *id, const cJSON *json,
                                         const char *skipped_host);

bool pod_has_host_ports(const struct pod *pod); /* false for NULL, and unless it is running */
struct public_entries entries_of_pod(const struct pod *pod, const char *cluster,
                                     const char *node_ip);

bool entries_equal(struct public_entries a, struct public_entries b);
void entries_free(struct public_entries *entries);

/* The sum of the ids of the annotation's distinct entries, which identifies the set. It is 0, the
 * empty set, if the annotation is NULL or is not a list of entries. */
uint64_t entry_set_of(const char *annotation);

#endif
