#include "cluster/cluster.h"

#include <math.h>

#include "k8s/labels.h"

static struct node *find_node(const struct cluster *cluster, const char *name)
{
    struct node *node;

    HASH_FIND_STR(cluster->nodes, name, node);
    return node;
}

static struct service *find_service(const struct cluster *cluster, const char *namespace,
                                    const char *name)
{
    const char *key = table_key(namespace, name);
    struct service *service;

    HASH_FIND_STR(cluster->services, key, service);
    return service;
}

const struct node *cluster_node(const struct cluster *cluster, const char *name)
{
    return find_node(cluster, name);
}

const struct service *cluster_service(const struct cluster *cluster, const char *namespace,
                                      const char *name)
{
    return find_service(cluster, namespace, name);
}

static void free_node(struct node *node)
{
    free(node->name);
    free(node->zone);
    free(node);
}

static void free_service(struct service *service)
{
    service_clear(service);
    free(service->key);
    free(service->namespace);
    free(service->name);
    free(service);
}

/* Reads a quantity such as "4", "3920m" or "1.5k". 0 for anything else. */
static int64_t millicores_of(const cJSON *quantity)
{
    static const struct {
        const char *suffix;
        double factor;
    } units[] = { { "", 1e3 },  { "m", 1 },   { "u", 1e-3 },    { "n", 1e-6 },
                  { "k", 1e6 }, { "M", 1e9 }, { "Ki", 1024e3 }, { "Mi", 1048576e3 } };
    char *suffix = NULL;
    const double number = cJSON_IsString(quantity) ? strtod(quantity->valuestring, &suffix)
                                                   : cJSON_GetNumberValue(quantity);

    for (size_t i = 0; i < COUNT_OF(units); i++) {
        const double millicores = number * units[i].factor;

        if (strcmp(suffix ? suffix : "", units[i].suffix) == 0 && millicores > 0)
            return (int64_t)ceil(fmin(millicores, 1e12) - 1e-6);
    }
    return 0;
}

static bool takes_traffic(const cJSON *node)
{
    const cJSON *labels = json_at(node, "metadata.labels");

    return !json_get(labels, "node-role.kubernetes.io/control-plane") &&
           !json_get(labels, "node-role.kubernetes.io/master") && object_is_ready(node);
}

/* Reports whether its zone changed. */
static bool read_node(struct cluster *cluster, struct node *node, const struct change *change)
{
    const char *zone = json_filled(json_at(change->json, "metadata.labels"), LABEL_ZONE);
    const int64_t millicores = millicores_of(json_at(change->json, "status.allocatable.cpu"));
    const bool takes = takes_traffic(change->json), moved = text_replace(&node->zone, zone);

    if (moved || millicores != node->millicores || takes != node->takes_traffic)
        cluster->capacity_changes++;
    node->millicores = millicores;
    node->takes_traffic = takes;
    return moved;
}

/* Reports whether the change matters to the endpoints of the node's pods. */
static bool update_node(struct cluster *cluster, const struct change *change)
{
    struct node *node = find_node(cluster, change->id.name);
    const bool known = node != NULL;

    if (!change->json) {
        if (node) {
            HASH_DEL(cluster->nodes, node);
            free_node(node);
            cluster->capacity_changes++;
        }
        return known;
    }
    if (!node) {
        node = xcalloc(1, sizeof *node);
        node->name = xstrdup(change->id.name);
        TABLE_ADD(cluster->nodes, node->name, node);
    }
    return read_node(cluster, node, change) || !known;
}

static struct service *update_service(struct cluster *cluster, const struct change *change)
{
    struct service *service = find_service(cluster, change->id.namespace, change->id.name);

    if (!change->json) {
        if (service)
            HASH_DEL(cluster->services, service);
        return service;
    }
    if (!service) {
        service = xcalloc(1, sizeof *service);
        service->key = xstrdup(table_key(change->id.namespace, change->id.name));
        service->namespace = xstrdup(change->id.namespace);
        service->name = xstrdup(change->id.name);
        TABLE_ADD(cluster->services, service->key, service);
    }
    service_read(service, change->json, change->text);
    return service;
}

void cluster_update(struct cluster *cluster, struct change *change)
{
    if (change->id.kind == KIND_POD) {
        change->old_pod = pods_update(&cluster->pods, &change->id, change->json);
        change->pod = pods_find(&cluster->pods, change->id.namespace, change->id.name);
    } else if (change->id.kind == KIND_SERVICE) {
        change->service = update_service(cluster, change);
    } else if (change->id.kind == KIND_NODE && update_node(cluster, change)) {
        pods_touch_node(&cluster->pods, change->id.name);
    }
}

void cluster_finish_change(struct cluster *cluster, const struct change *change)
{
    pods_discard(&cluster->pods, change->old_pod);
    if (change->service && !change->json)
        free_service(change->service);
}

void cluster_free(struct cluster *cluster)
{
    struct service *service, *next_service;
    struct node *node, *next_node;

    HASH_ITER(hh, cluster->services, service, next_service) {
        HASH_DEL(cluster->services, service);
        free_service(service);
    }
    HASH_ITER(hh, cluster->nodes, node, next_node) {
        HASH_DEL(cluster->nodes, node);
        free_node(node);
    }
    pods_free(&cluster->pods);
}
