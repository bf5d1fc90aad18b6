#include "health/state/published.h"

#include "health/state/backends.h"
#include "k8s/subsets.h"

struct listed {
    uint64_t key_hash; /* address and pod */
    uint64_t ports;
    bool ready, serving;
};

struct published_object {
    UT_hash_handle hh;
    struct published_object *prev, *next; /* of its Service */
    struct checked_service *service;
    enum kind kind;
    char *uid, *owner_uid, *answers;
    struct timeline timeline;
    bool ours, has_job, enabled;
    struct listed *listed; /* sorted by who */
    size_t count;
    char key[];
};

static uint64_t endpoint_key(const struct ip *addr, const char *uid)
{
    return hash_text(hash_bytes(0, addr, sizeof *addr), uid);
}

static void read_endpoints(struct published_object *live, const cJSON *json)
{
    const struct offers offers = offers_read(json);
    const char *drained = json_string(json_at(json, "metadata.annotations"), ANNOTATION_DRAINED);
    const char *words = drained ? list_words(drained) : NULL;
    uint64_t ports = 0;

    live->listed = xcalloc(offers.count + 1, sizeof *live->listed);
    for (size_t i = 0; i < offers.count; i++) {
        const struct endpoint *endpoint = &offers.items[i].endpoint;
        struct ip addr;

        if (i == 0 || offers.items[i].ports.items != offers.items[i - 1].ports.items)
            ports = ports_hash(offers.items[i].ports);
        if (ip_parse(endpoint->address, &addr))
            live->listed[live->count++] = (struct listed){
                endpoint_key(&addr, endpoint->target.uid), ports, endpoint_is_ready(endpoint),
                endpoint->serving == TRI_TRUE || (words && list_has_word(words, endpoint->address))
            };
    }
}

static int by_key(const void *left, const void *right)
{
    const struct listed *a = left, *b = right;

    return (a->key_hash > b->key_hash) - (a->key_hash < b->key_hash);
}

static void enqueue_service(const struct published_object *live)
{
    live->service->legacy_stale |=
        live->service->legacy != LEGACY_APPLIED || live->service->all->rules.endpoints_only;
    service_enqueue(live->service);
}

static struct timeline read_timeline(const char *note)
{
    const cJSON *json = note ? json_parse(span_of(note), NULL) : NULL;

    return (struct timeline){ strtoull(json_text(json, "cluster"), NULL, 10),
                              (uint32_t)json_int(json, "timeline", 0) };
}

static void add(struct services *all, const struct identity *id, const cJSON *json)
{
    const cJSON *metadata = json_get(json, "metadata"), *labels = json_get(metadata, "labels");
    const cJSON *annotations = json_get(metadata, "annotations");
    const char *key = object_key(id);
    struct published_object *live = xcalloc(1, sizeof *live + strlen(key) + 1);

    stpcpy(live->key, key);
    live->kind = id->kind;
    live->uid = xstrdup(id->uid);
    live->owner_uid = xstrdup(json_string(object_controller(metadata), "uid"));
    live->answers = xstrdup(json_string(annotations, ANNOTATION_RESOLVED));
    live->timeline = read_timeline(json_string(annotations, ANNOTATION_PRIMARY));
    live->enabled = text_equal(json_string(annotations, OUR_PREFIX "enable"), "true");
    live->has_job = json_get(labels, LABEL_JOB) != NULL;
    live->ours = text_equal(json_string(labels, LABEL_JOB), "targets") &&
                 text_equal(json_string(labels, LABEL_ENDPOINTS_MANAGER), all->rules.manager);
    read_endpoints(live, json);
    if (live->count > 0)
        qsort(live->listed, live->count, sizeof *live->listed, by_key);
    live->service =
        service_for(all, id->namespace,
                    id->kind == KIND_SLICE ? json_text(labels, LABEL_SERVICE_NAME) : id->name);
    live->service->notes_drained |= json_string(annotations, ANNOTATION_DRAINED) != NULL;
    live->service->saw_write |= id->kind == KIND_SLICE;
    DL_APPEND(live->service->published, live);
    TABLE_ADD(all->published, live->key, live);
    enqueue_service(live);
}

static void drop(struct services *all, struct published_object *live)
{
    enqueue_service(live);
    DL_DELETE(live->service->published, live);
    HASH_DEL(all->published, live);
    free(live->uid);
    free(live->owner_uid);
    free(live->answers);
    free(live->listed);
    free(live);
}

void published_update(struct services *all, struct span object, bool gone)
{
    const cJSON *json = gone ? NULL : json_tree(object);
    struct identity id;
    struct error err;
    struct published_object *live;

    if (!object.p || !object_identify(object, &id, &err) ||
        (id.kind != KIND_SLICE && id.kind != KIND_ENDPOINTS))
        return;
    HASH_FIND_STR(all->published, object_key(&id), live);
    if (live)
        drop(all, live);
    if (json)
        add(all, &id, json);
    if (id.kind == KIND_SLICE)
        reconciler_seen(all->reconciler, &id, json);
}

void published_forget_all(struct services *all)
{
    while (all->published)
        drop(all, all->published);
}

/* What an earlier Service of the same name left behind says nothing about this one. */
static bool is_current(const struct published_object *live)
{
    return !live->owner_uid || !*live->service->uid ||
           strcmp(live->owner_uid, live->service->uid) == 0;
}

bool published_has_slices(const struct checked_service *service)
{
    const struct published_object *live;

    DL_FOREACH(service->published, live)
        if (live->kind == KIND_SLICE && is_current(live))
            return true;
    return false;
}

/* Our slices; failing those, the Endpoints that we are to take over. */
static enum kind source_of(const struct checked_service *service)
{
    return service->wants_legacy && !published_has_slices(service) ? KIND_ENDPOINTS : KIND_SLICE;
}

static size_t first_of(const struct published_object *live, uint64_t key_hash)
{
    size_t low = 0, high = live->count;

    while (low < high) {
        const size_t middle = low + (high - low) / 2;

        if (live->listed[middle].key_hash < key_hash)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Ports tell endpoints apart only where targets have their own: an edit of the Service's ports
 * leaves each the same endpoint. */
struct published_state published_endpoint(const struct backend *backend)
{
    const struct checked_service *service = backend->service;
    const uint64_t key_hash =
        endpoint_key(&backend->addr, backend->origin ? backend->origin->uid : NULL);
    const uint64_t ports = ports_hash(backend_ports(backend));
    const bool any_ports = backend->origin || (!service->has_own_ports && !backend->port);
    const enum kind source = source_of(service);
    struct published_state published_state = { 0 };
    const struct published_object *live;

    DL_FOREACH(service->published, live) {
        if (live->kind != source || !is_current(live))
            continue;
        for (size_t i = first_of(live, key_hash);
             i < live->count && live->listed[i].key_hash == key_hash; i++) {
            if (!any_ports && live->listed[i].ports != ports)
                continue;
            published_state.listed = true;
            published_state.ready |= live->listed[i].ready;
            published_state.serving |= live->listed[i].serving;
        }
    }
    return published_state;
}

const char *published_answers(const struct checked_service *service)
{
    const struct published_object *live;
    const enum kind source = source_of(service);

    DL_FOREACH(service->published, live)
        if (live->kind == source && is_current(live) && live->answers)
            return live->answers;
    return NULL;
}

struct timeline published_timeline(const struct checked_service *service)
{
    const struct published_object *live;
    struct timeline highest = { 0 };

    DL_FOREACH(service->published, live)
        if (is_current(live) && live->timeline.number > highest.number)
            highest = live->timeline;
    return highest;
}

struct published_legacy published_legacy(const struct checked_service *service)
{
    const struct published_object *live;

    DL_SEARCH_SCALAR(service->published, live, kind, KIND_ENDPOINTS);
    if (!live)
        return (struct published_legacy){ 0 };
    return (struct published_legacy){ true, live->ours, live->has_job, live->enabled, live->uid };
}
