#include "watch/demand.h"

#include "k8s/labels.h"
#include "k8s/memory_lease.h"
#include "targets/annotations.h"
#include "json/scan.h"

static const char *const annotation_for[KIND_COUNT] = {
    [KIND_POD] = OUR_PREFIX "selector",
    [KIND_NODE] = OUR_PREFIX "node-selector",
};

/* The sets of kinds are KIND_BITs. */
struct service_demand {
    UT_hash_handle hh;
    unsigned needed;
    unsigned leased;    /* what the settings in its Lease select */
    bool may_fall_back; /* the targets job may go by earlier settings than the present ones */
    char key[];
};

/* The whole cluster is the namespace "". */
struct namespace_demand {
    UT_hash_handle hh;
    int services[KIND_COUNT]; /* how many need each kind */
    char key[];
};

bool demand_exists_for(enum kind kind)
{
    return annotation_for[kind] != NULL;
}

/* What the annotations of a Service or of its Lease select. */
static unsigned kinds_selected(struct span object)
{
    const struct span metadata = object.p ? span_member(object, "metadata") : object;
    const cJSON *annotations = metadata.p ? json_tree(span_member(metadata, "annotations")) : NULL;
    unsigned selected = 0;

    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (annotation_for[kind] && json_get(annotations, annotation_for[kind]))
            selected |= KIND_BIT(kind);
    return selected;
}

static enum request_mode mode_of(struct span text)
{
    struct service service = { .text = text.p ? scratch_copy(text.p, text.len) : NULL };
    struct request request;

    if (!text.p || !service_is_annotated(&service))
        return REQUEST_OFF;
    service.text = NULL;
    service_read(&service, json_tree(text), text);
    request = request_read(&service, NULL);
    request_free(&request);
    service_clear(&service);
    return request.mode;
}

/* Returns the new count. An entry lasts only while it counts something. */
static int add_to_count(struct demands *demands, const char *key, enum kind kind, int step)
{
    static const int none[KIND_COUNT];
    struct namespace_demand *demand;

    HASH_FIND_STR(demands->by_namespace, key, demand);
    if (!demand) {
        demand = xcalloc(1, sizeof *demand + strlen(key) + 1);
        stpcpy(demand->key, key);
        TABLE_ADD(demands->by_namespace, demand->key, demand);
    }
    demand->services[kind] += step;
    if (memcmp(demand->services, none, sizeof none) != 0)
        return demand->services[kind];
    HASH_DEL(demands->by_namespace, demand);
    free(demand);
    return 0;
}

static void count_change(struct demands *demands, const char *service_namespace, unsigned before,
                         unsigned after)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const char *namespace = kinds[kind].namespaced ? service_namespace : NULL;
        const int needs = after & KIND_BIT(kind) ? 1 : 0;

        if ((before ^ after) & KIND_BIT(kind) &&
            add_to_count(demands, namespace ? namespace : "", kind, needs ? 1 : -1) == needs)
            demands->changed(kind, namespace, needs);
    }
}

static struct service_demand *demand_of(struct demands *demands, const struct identity *service)
{
    const char *key = table_key(service->namespace, service->name);
    struct service_demand *demand;

    HASH_FIND_STR(demands->by_service, key, demand);
    if (!demand) {
        demand = xcalloc(1, sizeof *demand + strlen(key) + 1);
        stpcpy(demand->key, key);
        TABLE_ADD(demands->by_service, demand->key, demand);
    }
    return demand;
}

/* When in doubt, this keeps watching, since a job must never conclude that there are no pods when
 * they were merely not listed. Even new good settings keep the earlier watches running if they
 * select anything, because the job uses the earlier settings until the new watch has been
 * listed. */
void demands_update(struct demands *demands, const struct identity *id, struct span object)
{
    struct identity service = *id;
    struct service_demand *demand;
    unsigned selected, needed;

    if (id->kind == KIND_LEASE && !memory_lease_service(id->name, "settings", &service))
        return;
    demand = demand_of(demands, &service);
    selected = kinds_selected(object);
    if (id->kind == KIND_LEASE) {
        demand->leased = selected;
    } else {
        const enum request_mode mode = mode_of(object);

        demand->may_fall_back = mode == REQUEST_LEAVE || (mode == REQUEST_WANT && selected);
    }
    needed = demand->may_fall_back ? demand->needed | demand->leased | selected : 0;
    count_change(demands, service.namespace, demand->needed, needed);
    demand->needed = needed;
    if (!demand->may_fall_back && !demand->leased) {
        HASH_DEL(demands->by_service, demand);
        free(demand);
    }
}
