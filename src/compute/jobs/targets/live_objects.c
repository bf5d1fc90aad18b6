#include "compute/jobs/targets/live_objects.h"

#include "compute/jobs/targets/check_record.h"
#include "k8s/labels.h"
#include "k8s/subsets.h"
#include "slices/reconciler.h"
#include "json/scan.h"

struct object_size {
    struct endpoints_size endpoints;
    size_t listed;
    uint64_t group; /* the same for slices with the same ports and family */
};

struct live_address {
    uint64_t hash;
    int32_t port;
    bool is_taken;
};

struct live_object {
    UT_hash_handle hh;
    struct work work;
    struct live_object *prev, *next; /* among its Service's slices; prev is NULL if it is not */
    enum kind kind;
    char *text;               /* NULL once gone */
    struct object_size *size; /* NULL until it is asked for */
    char *service;            /* the Service's key */
    bool ours, emitted;
    bool omitted; /* this version has not been passed on */
    char key[];
};

struct service_slices {
    UT_hash_handle hh;
    struct live_object *first;
    char key[];
};

static struct identity identity_of(enum kind kind, const char *key)
{
    const size_t len = strcspn(key, "/");

    return object_named(kind, scratch_copy(key, len), key + len + 1, NULL);
}

static struct live_object *find(const struct live_objects *objects, enum kind kind, const char *key)
{
    struct live_object *table = kind == KIND_SLICE ? objects->slices : objects->endpoints, *live;

    HASH_FIND_STR(table, key, live);
    return live;
}

static struct live_object **table_of(struct live_objects *objects, enum kind kind)
{
    return kind == KIND_SLICE ? &objects->slices : &objects->endpoints;
}

static struct service_slices *slices_of(const struct live_objects *objects, const char *service_key)
{
    struct service_slices *slices;

    HASH_FIND_STR(objects->by_service, service_key, slices);
    return slices;
}

static void join_service(struct live_objects *objects, struct live_object *live)
{
    struct service_slices *slices = slices_of(objects, live->service);

    if (!slices) {
        slices = xcalloc(1, sizeof *slices + strlen(live->service) + 1);
        stpcpy(slices->key, live->service);
        TABLE_ADD(objects->by_service, slices->key, slices);
    }
    DL_APPEND(slices->first, live);
}

/* Forgets the version that was last seen. */
static void clear(struct live_objects *objects, struct live_object *live)
{
    struct service_slices *slices = live->prev ? slices_of(objects, live->service) : NULL;

    if (slices)
        DL_DELETE(slices->first, live);
    if (slices && !slices->first) {
        HASH_DEL(objects->by_service, slices);
        free(slices);
    }
    free(live->text);
    free(live->size);
    live->prev = live->next = NULL;
    live->text = NULL;
    live->size = NULL;
}

static void forget(struct live_objects *objects, struct live_object *live)
{
    struct live_object **table = table_of(objects, live->kind);

    clear(objects, live);
    HASH_DEL(*table, live);
    free(live->service);
    free(live);
}

static bool is_ours(const struct live_objects *objects, enum kind kind, const cJSON *metadata)
{
    const char *manager = objects->context->manager;
    const cJSON *labels = json_object(metadata, "labels");
    const struct reconciler_rules rules = { .manager = manager,
                                            .job = "targets",
                                            .owner_kind = KIND_SERVICE };

    if (objects->only_endpoints)
        return false;
    if (kind == KIND_SLICE)
        return reconciler_claims(&rules, metadata);
    return text_equal(json_string(labels, LABEL_JOB), rules.job) &&
           text_equal(json_string(labels, LABEL_ENDPOINTS_MANAGER), manager);
}

const char *service_key_of(const struct identity *id, const cJSON *metadata)
{
    const cJSON *labels = json_get(metadata, "labels");

    return table_key(id->namespace,
                     id->kind == KIND_SLICE ? json_text(labels, LABEL_SERVICE_NAME) : id->name);
}

bool live_objects_can_omit(const struct live_objects *objects, const struct identity *id,
                           const cJSON *metadata)
{
    const struct live_object *live = find(objects, id->kind, table_key(id->namespace, id->name));

    return !objects->only_endpoints && (!live || live->omitted) &&
           !is_ours(objects, id->kind, metadata);
}

void live_objects_update(struct live_objects *objects, const struct change *change)
{
    const struct identity *id = &change->id;
    const cJSON *metadata = json_get(change->json, "metadata");
    const char *key = table_key(id->namespace, id->name);
    const bool ours = is_ours(objects, id->kind, metadata);
    const bool kept = ours || (id->kind == KIND_ENDPOINTS && change->json);
    struct live_object **table = table_of(objects, id->kind), *live = find(objects, id->kind, key);

    if (!live && !kept)
        return;
    if (!live) {
        live = xcalloc(1, sizeof *live + strlen(key) + 1);
        stpcpy(live->key, key);
        live->kind = id->kind;
        TABLE_ADD(*table, live->key, live);
    }
    clear(objects, live);
    live->text = kept ? span_dup(change->text) : NULL;
    live->ours = ours;
    live->omitted = change->omitted;
    text_replace(&live->service, service_key_of(id, metadata));
    if (kept && id->kind == KIND_SLICE)
        join_service(objects, live);
    work_add(&objects->queue, &live->work);
}

void live_objects_review(struct live_objects *objects, const char *service_key)
{
    struct live_object *endpoints = find(objects, KIND_ENDPOINTS, service_key);

    if (endpoints)
        work_add(&objects->queue, &endpoints->work);
}

void live_objects_repeat(struct live_objects *objects, const char *service_key)
{
    const struct service_slices *slices = slices_of(objects, service_key);

    for (struct live_object *live = slices ? slices->first : NULL; live; live = live->next)
        work_add(&objects->queue, &live->work);
    live_objects_review(objects, service_key);
}

/* Emits an object that was omitted earlier. We no longer know whether k8s-watch trimmed it, so it
 * is marked as trimmed, and k8s-apply reads it before an update. */
static void pass_on_late(struct emitter *emitter, struct live_object *live)
{
    struct buf *out = emit_begin(emitter, RECORD_ADDED);

    json_put_bool(out, "trimmed", true);
    json_put_raw(out, "object", span_of(live->text));
    emit_end(emitter);
    live->omitted = false;
}

static void hand_on(struct live_objects *objects, struct live_object *live)
{
    struct emitter *emitter = objects->context->emitter;
    const struct identity id = identity_of(live->kind, live->key);
    const struct identity owner = identity_of(KIND_SERVICE, live->service);
    const bool opted_in = objects->has_opted_in(objects, live->service);
    const bool matters = live->text && (live->ours || opted_in);

    if (matters && live->omitted)
        pass_on_late(emitter, live);
    if (matters || live->emitted)
        check_put_live(emitter, &id, matters ? live->text : NULL);
    if (live->ours && !opted_in)
        check_put_remove(emitter, owner.namespace, owner.name);
    live->emitted = matters;
    if (!live->text)
        forget(objects, live);
}

void live_objects_flush(struct live_objects *objects)
{
    const struct scratch_mark mark = scratch_mark();

    for (struct work *work; (work = work_next(&objects->queue)); scratch_release(mark))
        hand_on(objects, OWNER_OF(work, struct live_object, work));
}

void live_objects_free(struct live_objects *objects)
{
    while (objects->slices)
        forget(objects, objects->slices);
    while (objects->endpoints)
        forget(objects, objects->endpoints);
}

/* The head of the list of objects that hold the Service's endpoints: its slices, or under the
 * cosmos preset its Endpoints object. */
static struct live_object *first_listing(const struct live_objects *objects,
                                         const char *service_key)
{
    const struct service_slices *slices = slices_of(objects, service_key);
    struct live_object *endpoints = find(objects, KIND_ENDPOINTS, service_key);

    if (objects->only_endpoints)
        return endpoints && endpoints->text ? endpoints : NULL;
    return slices ? slices->first : NULL;
}

bool live_objects_exist(const struct live_objects *objects, const char *service_key)
{
    return first_listing(objects, service_key) != NULL;
}

static struct offers offers_of(const struct live_object *live)
{
    return offers_read(json_tree(span_of(live->text)));
}

/* Hints are left out, as they are from the endpoints that ep-health is told about. */
static struct object_size measure(const struct live_object *live)
{
    const struct scratch_mark mark = scratch_mark();
    const struct offers offers = offers_of(live);
    struct object_size size = { .endpoints.count = offers.count };
    struct buf text = { 0 };

    for (struct offer *offer = offers.items; offer < offers.items + offers.count; offer++) {
        offer->endpoint.hint_zone = offer->endpoint.hint_node = NULL;
        endpoint_add(&text, &offer->endpoint);
        size.listed += !offer->endpoint.target.kind;
    }
    size.endpoints.bytes = text.len;
    if (offers.count > 0) {
        size.endpoints.ports = port_size_of(offers.items[0].ports);
        size.group =
            ports_hash(offers.items[0].ports) + !strchr(offers.items[0].endpoint.address, ':');
    }
    buf_free(&text);
    scratch_release(mark);
    return size;
}

static struct object_size *size_of(struct live_object *live)
{
    if (!live->size) {
        live->size = xmalloc(sizeof *live->size);
        *live->size = measure(live);
    }
    return live->size;
}

struct published_size live_objects_measure(struct live_objects *objects, const char *service_key)
{
    struct published_size all = { 0 };

    for (struct live_object *live = first_listing(objects, service_key); live; live = live->next) {
        all.objects++;
        all.endpoints += size_of(live)->endpoints.count;
        all.listed += size_of(live)->listed;
    }
    return all;
}

size_t live_objects_cost(struct live_objects *objects, const char *service_key,
                         const struct tariff *tariff)
{
    struct hashset groups = { 0 };
    size_t memory = 0;

    for (struct live_object *live = first_listing(objects, service_key); live; live = live->next) {
        struct object_size *size = size_of(live);

        memory += cost_of_endpoints(tariff, size->endpoints).memory;
        if (size->endpoints.count == 0 || hashset_find(&groups, size->group, &(size_t){ 0 }))
            continue;
        hashset_add(&groups, size->group, size);
        memory += cost_of_slice(tariff, size->endpoints.ports).memory;
    }
    hashset_clear(&groups);
    return memory;
}

static int by_hash_and_port(const void *left, const void *right)
{
    const struct live_address *a = left, *b = right;

    if (a->hash != b->hash)
        return a->hash < b->hash ? -1 : 1;
    return (a->port > b->port) - (a->port < b->port);
}

struct address_set live_objects_addresses(struct live_objects *objects, const char *service_key)
{
    const size_t count = live_objects_measure(objects, service_key).endpoints;
    struct address_set set = { scratch_array(count, sizeof *set.items), 0 };
    const struct scratch_mark mark = scratch_mark();

    for (struct live_object *live = first_listing(objects, service_key); live; live = live->next) {
        const struct offers offers = offers_of(live);

        for (const struct offer *offer = offers.items; offer < offers.items + offers.count; offer++)
            set.items[set.count++] =
                (struct live_address){ hash_text(0, offer->endpoint.address),
                                       offer->ports.count ? offer->ports.items[0].number : 0 };
        scratch_release(mark);
    }
    qsort(set.items, set.count, sizeof *set.items, by_hash_and_port);
    return set;
}

bool address_set_take(struct address_set set, const char *address, int32_t port)
{
    const struct live_address wanted = { hash_text(0, address), port };
    size_t low = 0;

    for (size_t high = set.count; low < high;) {
        const size_t middle = (low + high) / 2;

        if (by_hash_and_port(&set.items[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (struct live_address *item = set.items + low;
         item < set.items + set.count && item->hash == wanted.hash && (!port || item->port == port);
         item++) {
        if (!item->is_taken)
            return item->is_taken = true;
    }
    return false;
}
