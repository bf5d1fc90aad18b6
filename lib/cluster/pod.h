/* The pods, in a compact form, indexed by label so that matching costs the same however many
 * Services and pods a namespace has. */
#ifndef CLUSTER_POD_H
#define CLUSTER_POD_H

#include "base/hash.h"
#include "base/hashset.h"
#include "base/ip.h"
#include "cluster/label_index.h"
#include "k8s/object.h"
#include "k8s/selector.h"

enum pod_phase { POD_PENDING, POD_RUNNING, POD_FINISHED };

struct pod_port {
    const char *name, *protocol, *host_ip; /* name and host_ip may be NULL */
    int32_t number, host_port;
    bool sidecar;
};

/* A pod's ports that have a name or a host port, with those of sidecars last. Pods with the same
 * ports share one copy. */
struct pod_ports {
    UT_hash_handle hh;
    uint64_t hash;
    size_t users, count;
    struct pod_port items[];
};

/* Never changed: an update replaces the whole pod. */
struct pod {
    const char *namespace, *name, *uid;
    const char *node, *hostname, *subdomain; /* "" if not set */
    struct pod_ports *ports;
    int64_t created_ms, ready_since_ms; /* 0 if unknown; the latter is when Ready last changed */
    struct ip ips[FAMILY_COUNT];
    uint8_t families;     /* the FAMILY_BITs that ips has */
    uint8_t first_family; /* of status.podIP, if families is not 0 */
    uint8_t phase;        /* an enum pod_phase */
    bool ready, terminating;
    bool replaced; /* it only waits to be discarded */
    uint32_t link_count;
    struct label_link links[];
};

/* A subscription to the pods that a selector matches, to embed in its owner. Starts as { 0 }. */
struct subscription {
    /* "before" is NULL for a pod that starts to match, and "after" for one that stops. They are the
     * same pointer if only the pod's Node has changed. The callback must not subscribe or
     * unsubscribe. */
    void (*changed)(struct subscription *subscription, const struct pod *before,
                    const struct pod *after);
    struct label_query query;
};

/* Starts as { 0 }. */
struct pods {
    struct hashset by_name;
    struct label_index labels;
    struct pod_ports *port_sets;
};

/* In scratch, in an order that follows from the input alone. */
struct pod_list {
    const struct pod **items;
    size_t count;
};

/* Replaces a pod, or deletes it if json is NULL, and tells the subscribers. Returns the pod as it
 * was, or NULL; the caller hands that to pods_discard. */
struct pod *pods_update(struct pods *pods, const struct identity *id, const cJSON *json);
void pods_discard(struct pods *pods, struct pod *pod);
void pods_free(struct pods *pods);

/* Tells the subscribers of every pod on a node. */
void pods_touch_node(const struct pods *pods, const char *node);

const struct pod *pods_find(const struct pods *pods, const char *namespace, const char *name);
struct pod_list pods_on_node(const struct pods *pods, const char *node);

/* An empty selector matches every pod of the namespace. */
struct pod_list pods_matching(const struct pods *pods, const char *namespace,
                              const struct selector *selector);

/* Copies the selector, and ends any earlier subscription. The callback is not called for pods that
 * already match. */
void pods_subscribe(struct pods *pods, struct subscription *subscription, const char *namespace,
                    const struct selector *selector);
void pods_unsubscribe(struct pods *pods, struct subscription *subscription);

/* NULL if the pod has no such label. */
const char *pod_label(const struct pod *pod, const char *key);

/* The first requirement that the pod fails, or NULL if the selector matches. */
const struct requirement *pod_first_miss(const struct pod *pod, const struct selector *selector);

#endif
