#include "watch/demand.h"

#include <strings.h>

#include "base/hash.h"
#include "k8s/labels.h"
#include "json/scan.h"

static const char *const annotation_for[KIND_COUNT] = {
    [KIND_POD] = OUR_PREFIX "selector",
    [KIND_NODE] = OUR_PREFIX "node-selector",
};

/* Of one Service, or of a namespace; the whole cluster is the namespace "". */
struct demand {
    UT_hash_handle hh;
    int services[KIND_COUNT]; /* how many need each kind */
    char key[];
};

bool demand_exists_for(enum kind kind)
{
    return annotation_for[kind] != NULL;
}

/* Errs towards watching: a job must never take pods that nobody listed for none. */
static unsigned kinds_needed(struct span service)
{
    const struct span metadata = service.p ? span_member(service, "metadata") : service;
    const cJSON *annotations = metadata.p ? json_tree(span_member(metadata, "annotations")) : NULL;
    const char *enable = json_filled(annotations, OUR_PREFIX "enable");
    unsigned needed = 0;

    if (!enable || strcasecmp(enable, "false") == 0)
        return 0;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (annotation_for[kind] && json_get(annotations, annotation_for[kind]))
            needed |= KIND_BIT(kind);
    return needed;
}

static int count_of(struct demand *table, const char *key, enum kind kind)
{
    const struct demand *demand;

    HASH_FIND_STR(table, key, demand);
    return demand ? demand->services[kind] : 0;
}

/* Returns the new count. An entry lasts only while it counts something. */
static int add_to_count(struct demand **table, const char *key, enum kind kind, int step)
{
    static const int none[KIND_COUNT];
    struct demand *demand;

    HASH_FIND_STR(*table, key, demand);
    if (!demand) {
        demand = xcalloc(1, sizeof *demand + strlen(key) + 1);
        stpcpy(demand->key, key);
        TABLE_ADD(*table, demand->key, demand);
    }
    demand->services[kind] += step;
    if (memcmp(demand->services, none, sizeof none) != 0)
        return demand->services[kind];
    HASH_DEL(*table, demand);
    free(demand);
    return 0;
}

void demands_update(struct demands *demands, const struct identity *id, struct span service)
{
    const unsigned needed = kinds_needed(service);
    const char *key = table_key(id->namespace, id->name);

    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const int needs = needed & KIND_BIT(kind) ? 1 : 0;
        const char *namespace = kinds[kind].namespaced ? id->namespace : NULL;

        if (!annotation_for[kind] || needs == count_of(demands->by_service, key, kind))
            continue;
        add_to_count(&demands->by_service, key, kind, needs ? 1 : -1);
        if (add_to_count(&demands->by_namespace, namespace ? namespace : "", kind,
                         needs ? 1 : -1) == needs)
            demands->changed(kind, namespace, needs);
    }
}
