/* What is known about pods, Nodes and Services, shared by all jobs. A job keeps what it needs of
 * other kinds itself. */
#ifndef CLUSTER_CLUSTER_H
#define CLUSTER_CLUSTER_H

#include "cluster/pod.h"
#include "cluster/service.h"
#include "k8s/object.h"

struct node {
    UT_hash_handle hh;
    char *name;
    char *zone;         /* NULL if it has none */
    int64_t millicores; /* allocatable */
    bool takes_traffic; /* it is ready, and no part of the control plane */
};

/* Starts as { 0 }. */
struct cluster {
    struct pods pods;
    struct node *nodes;
    struct service *services;
    uint64_t capacity_changes; /* grows when any zone's share of the CPU may have changed */
};

/* One object's change. Everything is borrowed until cluster_finish_change. */
struct change {
    struct identity id;
    const cJSON *json; /* NULL if the object was deleted */
    struct span text;  /* as it was seen, even if deleted */
    bool omitted;      /* the later stages have not been shown it */

    const struct pod *pod;   /* a pod as it is now, or NULL */
    struct pod *old_pod;     /* the pod before the change, or NULL */
    struct service *service; /* the pointer stays valid until the Service is deleted */
};

/* Reads the change, whose id, json and text are set, fills in the rest, and tells the
 * subscribers of any pods that it affects. */
void cluster_update(struct cluster *cluster, struct change *change);

/* Frees what the change replaced, once every job has seen it. */
void cluster_finish_change(struct cluster *cluster, const struct change *change);

void cluster_free(struct cluster *cluster);

const struct node *cluster_node(const struct cluster *cluster, const char *name);
const struct service *cluster_service(const struct cluster *cluster, const char *namespace,
                                      const char *name);

#endif
