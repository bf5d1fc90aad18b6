/* A Service, read once so that pod events need no JSON. */
#ifndef CLUSTER_SERVICE_H
#define CLUSTER_SERVICE_H

#include "base/hash.h"
#include "base/ip.h"
#include "k8s/selector.h"

enum traffic_distribution { TRAFFIC_ANYWHERE, TRAFFIC_SAME_ZONE, TRAFFIC_SAME_NODE };

struct service_port {
    char *name, *protocol;
    char *app_protocol; /* NULL if not set */
    char *target_name;  /* NULL if the target is a number */
    int32_t port, target_number;
};

struct service {
    UT_hash_handle hh;
    char *key, *namespace, *name, *uid;
    char *text; /* the JSON, for whatever else a job needs */
    struct selector selector;
    struct service_port *ports;
    size_t port_count;
    unsigned families;        /* FAMILY_BITs */
    enum family first_family; /* FAMILY_COUNT if neither ipFamilies nor a cluster IP says */
    enum traffic_distribution traffic;
    bool auto_hints; /* the topology annotation says Auto, which overrides traffic */
    bool headless, external_name, publish_not_ready, terminating;
};

/* Sets everything but key, namespace and name. The server's defaults are filled in. */
void service_read(struct service *service, const cJSON *json, struct span text);
void service_clear(struct service *service);

/* Whether the upstream controllers would keep its endpoints. */
bool service_selects_pods(const struct service *service);

/* In scratch. */
const cJSON *service_json(const struct service *service);

/* The labels for its slices or Endpoints, in scratch: its own, and the headless mark. */
cJSON *service_endpoint_labels(const struct service *service);

#endif
