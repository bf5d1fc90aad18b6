/* What is published: the live slices and Endpoints that the job has handed on, as digests. */
#include "pool.h"

struct listed {
    uint64_t who; /* address and pod */
    uint64_t ports;
    bool ready, serving;
};

struct live {
    UT_hash_handle hh;
    struct live *prev, *next; /* of its pool */
    struct pool *pool;
    enum kind kind;
    char *uid, *owner_uid, *answers;
    bool ours, has_job, enabled;
    struct listed *listed; /* sorted by who */
    size_t count;
    char key[];
};

static uint64_t who_is(const struct addr *addr, const char *uid)
{
    return hash_text(hash_bytes(0, addr, sizeof *addr), uid);
}

static void add_listed(struct live *live, const struct endpoint *endpoint, uint64_t ports)
{
    struct addr addr;

    if (!addr_parse(endpoint->address, &addr))
        return;
    if (live->count % 16 == 0)
        live->listed = xreallocarray(live->listed, live->count + 16, sizeof *live->listed);
    live->listed[live->count++] =
        (struct listed){ who_is(&addr, endpoint->target.uid), ports, endpoint_is_ready(endpoint),
                         endpoint->serving == TRI_TRUE };
}

static void read_slice(struct live *live, const cJSON *slice)
{
    const uint64_t ports = ports_hash(ports_read(json_array(slice, "ports")));
    const cJSON *item;

    cJSON_ArrayForEach(item, json_array(slice, "endpoints")) {
        const struct endpoint endpoint = endpoint_read(item);

        add_listed(live, &endpoint, ports);
    }
}

static void read_subset(struct live *live, const cJSON *subset, bool ready)
{
    const uint64_t ports = ports_hash(ports_read(json_array(subset, "ports")));
    const cJSON *item;

    cJSON_ArrayForEach(item, json_array(subset, ready ? "addresses" : "notReadyAddresses"))
        add_listed(live,
                   &(struct endpoint){ .address = json_text(item, "ip"),
                                       .target = target_ref_read(json_get(item, "targetRef")),
                                       .ready = tristate_of(ready) },
                   ports);
}

static int by_who(const void *left, const void *right)
{
    const struct listed *a = left, *b = right;

    return (a->who > b->who) - (a->who < b->who);
}

static void note_change(const struct live *live)
{
    live->pool->twin_stale |= live->pool->twin != TWIN_APPLIED || live->pool->all->archway;
    pool_enqueue(live->pool);
}

static void add(struct pools *all, const struct identity *id, const cJSON *json)
{
    const cJSON *metadata = json_get(json, "metadata"), *labels = json_get(metadata, "labels");
    const cJSON *annotations = json_get(metadata, "annotations"), *subset;
    const char *key = object_key(id);
    struct live *live = xcalloc(1, sizeof *live + strlen(key) + 1);

    stpcpy(live->key, key);
    live->kind = id->kind;
    live->uid = xstrdup(id->uid);
    live->owner_uid = xstrdup(json_string(object_controller(metadata), "uid"));
    live->answers = xstrdup(json_string(annotations, ANNOTATION_RESOLVED));
    live->enabled = text_equal(json_string(annotations, OUR_PREFIX "enable"), "true");
    live->has_job = json_get(labels, LABEL_JOB) != NULL;
    live->ours = text_equal(json_string(labels, LABEL_JOB), "targets") &&
                 text_equal(json_string(labels, LABEL_ENDPOINTS_MANAGER), all->manager);
    read_slice(live, json);
    cJSON_ArrayForEach(subset, json_array(json, "subsets")) {
        read_subset(live, subset, true);
        read_subset(live, subset, false);
    }
    if (live->count > 0)
        qsort(live->listed, live->count, sizeof *live->listed, by_who);
    live->pool =
        pool_for(all, id->namespace,
                 id->kind == KIND_SLICE ? json_text(labels, LABEL_SERVICE_NAME) : id->name);
    DL_APPEND(live->pool->lives, live);
    TABLE_ADD(all->lives, live->key, live);
    note_change(live);
}

static void drop(struct pools *all, struct live *live)
{
    note_change(live);
    DL_DELETE(live->pool->lives, live);
    HASH_DEL(all->lives, live);
    free(live->uid);
    free(live->owner_uid);
    free(live->answers);
    free(live->listed);
    free(live);
}

void live_take(struct pools *all, struct span object, bool gone)
{
    const cJSON *json = gone ? NULL : json_tree(object);
    struct identity id;
    struct error err;
    struct live *live;

    if (!object.p || !object_identify(object, &id, &err) ||
        (id.kind != KIND_SLICE && id.kind != KIND_ENDPOINTS))
        return;
    HASH_FIND_STR(all->lives, object_key(&id), live);
    if (live)
        drop(all, live);
    if (json)
        add(all, &id, json);
    if (id.kind == KIND_SLICE)
        packing_seen(all->packing, &id, json);
}

void live_forget_all(struct pools *all)
{
    while (all->lives)
        drop(all, all->lives);
}

/* What an earlier Service of the same name left behind says nothing about this one. */
static bool is_current(const struct live *live)
{
    return !live->owner_uid || !*live->pool->uid || strcmp(live->owner_uid, live->pool->uid) == 0;
}

bool live_has_slices(const struct pool *pool)
{
    const struct live *live;

    DL_FOREACH(pool->lives, live)
        if (live->kind == KIND_SLICE && is_current(live))
            return true;
    return false;
}

/* Our slices; failing those, the Endpoints that we are to take over. */
static enum kind source_of(const struct pool *pool)
{
    return pool->wants_twin && !live_has_slices(pool) ? KIND_ENDPOINTS : KIND_SLICE;
}

static size_t first_of(const struct live *live, uint64_t who)
{
    size_t low = 0, high = live->count;

    while (low < high) {
        const size_t middle = low + (high - low) / 2;

        if (live->listed[middle].who < who)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Ports tell endpoints apart only where targets have their own: an edit of the Service's ports
 * leaves each the same endpoint. */
struct sighting live_sighting(const struct member *member)
{
    const struct pool *pool = member->pool;
    const uint64_t who = who_is(&member->addr, member->pod ? member->pod->uid : NULL);
    const uint64_t ports = ports_hash(member_ports(member));
    const bool any_ports = member->pod || (!pool->has_own_ports && !member->port);
    const enum kind source = source_of(pool);
    struct sighting sighting = { 0 };
    const struct live *live;

    DL_FOREACH(pool->lives, live) {
        if (live->kind != source || !is_current(live))
            continue;
        for (size_t i = first_of(live, who); i < live->count && live->listed[i].who == who; i++) {
            if (!any_ports && live->listed[i].ports != ports)
                continue;
            sighting.listed = true;
            sighting.ready |= live->listed[i].ready;
            sighting.serving |= live->listed[i].serving;
        }
    }
    return sighting;
}

const char *live_answers(const struct pool *pool)
{
    const struct live *live;
    const enum kind source = source_of(pool);

    DL_FOREACH(pool->lives, live)
        if (live->kind == source && is_current(live) && live->answers)
            return live->answers;
    return NULL;
}

struct live_twin live_twin(const struct pool *pool)
{
    const struct live *live;

    DL_SEARCH_SCALAR(pool->lives, live, kind, KIND_ENDPOINTS);
    if (!live)
        return (struct live_twin){ 0 };
    return (struct live_twin){ true, live->ours, live->has_job, live->enabled, live->uid };
}
