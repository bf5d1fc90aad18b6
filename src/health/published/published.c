#include "health/published/published.h"

#include "k8s/subsets.h"

#define LEASE_PREFIX "primary."

const char *published_service_key(const struct identity *id, const cJSON *json)
{
    const char *name = id->kind == KIND_SLICE
                           ? json_filled(json_at(json, "metadata.labels"), LABEL_SERVICE_NAME)
                           : id->name;
    char *key, *dot;

    if (id->kind == KIND_SLICE || id->kind == KIND_ENDPOINTS)
        return name && !strchr(name, '/') ? table_key(id->namespace, name) : NULL;
    if (id->kind != KIND_LEASE || !span_starts_with(span_of(name), LEASE_PREFIX))
        return NULL;
    key = scratch_printf("%s", name + strlen(LEASE_PREFIX));
    dot = strchr(key, '.');
    if (dot)
        *dot = '/';
    return dot ? key : NULL;
}

static uint64_t endpoint_key(const struct ip *addr, const char *uid)
{
    return hash_text(hash_bytes(0, addr, sizeof *addr), uid);
}

static int by_key(const void *left, const void *right)
{
    const struct published_endpoint *a = left, *b = right;

    return (a->key > b->key) - (a->key < b->key);
}

static void read_endpoints(struct published_object *object, const cJSON *json,
                           struct connection_notes notes)
{
    const struct offers offers = offers_read(json);
    struct port_set *ports = NULL;
    const struct port *ports_read_from = NULL;

    object->endpoints = xcalloc(offers.count + 1, sizeof *object->endpoints);
    for (const struct offer *offer = offers.items; offer < offers.items + offers.count; offer++) {
        const struct endpoint *endpoint = &offer->endpoint;
        struct ip addr;

        if (!ip_parse(endpoint->address, &addr))
            continue;
        if (ports && offer->ports.items == ports_read_from)
            ports->users++;
        else
            ports = port_set_hold(&object->list->port_sets, offer->ports);
        ports_read_from = offer->ports.items;
        object->endpoints[object->endpoint_count++] = (struct published_endpoint){
            endpoint_key(&addr, endpoint->target.uid), ports, endpoint_is_ready(endpoint),
            endpoint->serving == TRI_TRUE || connection_notes_drain(notes, endpoint->address),
            connections_word(notes, endpoint)
        };
    }
    qsort(object->endpoints, object->endpoint_count, sizeof *object->endpoints, by_key);
}

struct published_object *published_find(struct published_object *table, const struct identity *id)
{
    struct published_object *object;

    HASH_FIND_STR(table, object_key(id), object);
    return object;
}

static void free_object(struct published_object **table, struct published_object *object)
{
    for (size_t i = 0; i < object->endpoint_count; i++)
        port_set_release(&object->list->port_sets, object->endpoints[i].ports);
    DL_DELETE(object->list->objects, object);
    HASH_DEL(*table, object);
    free(object->uid);
    free(object->owner_uid);
    free(object->answers);
    free(object->endpoints);
    free(object);
}

struct published_object *published_add(struct published_object **table, struct published *list,
                                       const struct identity *id, const cJSON *json,
                                       const char *manager)
{
    const cJSON *metadata = json_get(json, "metadata"), *labels = json_get(metadata, "labels");
    const cJSON *annotations = json_get(metadata, "annotations");
    const char *key = object_key(id);
    struct published_object *object = xcalloc(1, sizeof *object + strlen(key) + 1);
    struct published_object *before = published_find(*table, id);
    const int64_t at_least = before                   ? before->highest_number
                             : id->kind == KIND_SLICE ? list->highest_gone
                                                      : 0;

    if (before)
        free_object(table, before);
    stpcpy(object->key, key);
    object->list = list;
    object->kind = id->kind;
    object->uid = xstrdup(id->uid);
    object->owner_uid = xstrdup(json_string(object_controller(metadata), "uid"));
    object->answers = xstrdup(json_string(annotations, ANNOTATION_RESOLVED));
    object->gist = gist_read(annotations);
    object->stamp = stamp_parse(json_string(annotations, ANNOTATION_DECISION));
    object->highest_number = object->stamp.number > at_least ? object->stamp.number : at_least;
    object->is_news = object->stamp.number > at_least;
    object->is_enabled = text_equal(json_string(annotations, OUR_PREFIX "enable"), "true");
    object->has_job = json_get(labels, LABEL_JOB) != NULL;
    object->is_ours = text_equal(json_string(labels, LABEL_JOB), "targets") &&
                      text_equal(json_string(labels, LABEL_ENDPOINTS_MANAGER), manager);
    object->notes_drained = json_string(annotations, ANNOTATION_DRAINED) != NULL;
    read_endpoints(object, json, connection_notes_read(annotations));
    DL_APPEND(list->objects, object);
    TABLE_ADD(*table, object->key, object);
    return object;
}

void published_remove(struct published_object **table, struct published_object *object)
{
    if (object->kind == KIND_SLICE && object->highest_number > object->list->highest_gone)
        object->list->highest_gone = object->highest_number;
    free_object(table, object);
}

bool published_scope_has(struct published_scope scope, const struct published_object *object)
{
    return object->kind == scope.kind && (!object->owner_uid || !*scope.owner_uid ||
                                          strcmp(object->owner_uid, scope.owner_uid) == 0);
}

struct published_scope published_scope(const struct published *list, const char *owner_uid,
                                       bool wants_endpoints)
{
    const struct published_scope slices = { list, owner_uid, KIND_SLICE };
    const struct published_object *object;

    DL_FOREACH(list->objects, object)
        if (published_scope_has(slices, object))
            return slices;
    /* Our own Endpoints are written after the slices, so they may be older than slices that have
     * been deleted. */
    object = published_of_kind(list, KIND_ENDPOINTS);
    if (object && object->is_ours && list->highest_gone > 0)
        return slices;
    return (struct published_scope){ list, owner_uid,
                                     wants_endpoints ? KIND_ENDPOINTS : KIND_SLICE };
}

struct published_summary published_summary(struct published_scope scope)
{
    struct published_summary summary = { 0 };
    const struct published_object *object;

    DL_FOREACH(scope.list->objects, object) {
        if (!published_scope_has(scope, object))
            continue;
        summary.exists = true;
        summary.has_old_copy |= object->stamp.number < object->highest_number;
        summary.notes_drained |= object->notes_drained;
        summary.answers = summary.answers ? summary.answers : object->answers;
        for (size_t i = 0; i < object->endpoint_count && !summary.has_ready; i++)
            summary.has_ready = object->endpoints[i].ready;
    }
    return summary;
}

bool published_has_gist(struct published_scope scope, struct gist gist)
{
    const struct published_object *object;
    bool has_slice = false;

    DL_FOREACH(scope.list->objects, object) {
        if (object->kind != KIND_SLICE || !published_scope_has(scope, object))
            continue;
        if (object->gist.problems != gist.problems)
            return false;
        gist.reasons -= object->gist.reasons;
        has_slice = true;
    }
    return !has_slice || gist.reasons == 0;
}

static size_t first_with_key(const struct published_object *object, uint64_t key)
{
    size_t low = 0, high = object->endpoint_count;

    while (low < high) {
        const size_t middle = low + (high - low) / 2;

        if (object->endpoints[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Only the first port tells backends apart. The published ports may be in another order, and a lone
 * port may since have been given a name. */
static bool has_first_port(const struct port_set *published, struct ports ports)
{
    for (size_t i = 0; i < published->count && ports.count > 0; i++)
        if (published->items[i].number == ports.items[0].number &&
            (published->count == 1 || ports.count == 1 ||
             strcmp(published->items[i].name, ports.items[0].name) == 0))
            return true;
    return ports.count == 0 || published->count == 0;
}

struct published_state published_state(struct published_scope scope, const struct ip *addr,
                                       const char *uid, struct ports ports)
{
    const uint64_t key = endpoint_key(addr, uid);
    struct published_state state = { 0 };
    const struct published_object *object;

    DL_FOREACH(scope.list->objects, object) {
        if (!published_scope_has(scope, object))
            continue;
        for (size_t i = first_with_key(object, key);
             i < object->endpoint_count && object->endpoints[i].key == key; i++) {
            if (!has_first_port(object->endpoints[i].ports, ports))
                continue;
            state.listed = true;
            state.ready |= object->endpoints[i].ready;
            state.serving |= object->endpoints[i].serving;
            state.connections = object->endpoints[i].connections;
            state.series = object->stamp.series;
        }
    }
    return state;
}

void published_withdraw(struct published *list, const struct ip *addr, const char *uid)
{
    const uint64_t key = endpoint_key(addr, uid);
    struct published_object *object;

    DL_FOREACH(list->objects, object)
        for (size_t i = first_with_key(object, key);
             i < object->endpoint_count && object->endpoints[i].key == key; i++)
            object->endpoints[i].ready = object->endpoints[i].serving = false;
}

const struct published_object *published_of_kind(const struct published *list, enum kind kind)
{
    const struct published_object *object;

    DL_SEARCH_SCALAR(list->objects, object, kind, kind);
    return object;
}
