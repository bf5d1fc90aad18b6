#include "slices/slice_set.h"

#include "k8s/connections.h"
#include "slices/emit.h"
#include "slices/layout.h"
#include "json/scan.h"

enum { ENDPOINTS_A_STEP = 8 };

struct reconciler *reconciler_new(const struct reconciler_rules *rules, struct emitter *emitter)
{
    struct reconciler *reconciler = xcalloc(1, sizeof *reconciler);

    reconciler->rules = *rules;
    reconciler->emitter = emitter;
    return reconciler;
}

static struct slice_set *slice_set_for(struct reconciler *reconciler, const char *namespace,
                                       const char *service)
{
    const char *key = table_key(namespace, service);
    struct slice_set *slice_set;

    HASH_FIND_STR(reconciler->slice_sets, key, slice_set);
    if (slice_set)
        return slice_set;
    slice_set = xcalloc(1, sizeof *slice_set + strlen(key) + 1);
    stpcpy(slice_set->key, key);
    slice_set->reconciler = reconciler;
    slice_set->namespace = xstrdup(namespace);
    slice_set->service = slice_set->key + strlen(namespace) + 1;
    slice_set->mode = reconciler->rules.sweeps ? SLICES_REMOVES : SLICES_LEAVES;
    TABLE_ADD(reconciler->slice_sets, slice_set->key, slice_set);
    return slice_set;
}

struct slice_set *slice_set_open(struct reconciler *reconciler, const char *namespace,
                                 const char *service)
{
    struct slice_set *slice_set = slice_set_for(reconciler, namespace, service);

    slice_set->open = true;
    slice_set_leave(slice_set);
    return slice_set;
}

void slice_set_close(struct slice_set *slice_set)
{
    slice_set->open = false;
    if (slice_set->reconciler->rules.sweeps || slice_set->mode == SLICES_REMOVES)
        slice_set_remove(slice_set);
    else
        slice_set_leave(slice_set);
}

static void free_slice_set(struct slice_set *slice_set)
{
    HASH_DEL(slice_set->reconciler->slice_sets, slice_set);
    free(slice_set->owner_uid);
    free(slice_set->labels);
    free(slice_set->annotations);
    free(slice_set->trigger_time);
    free(slice_set->past_layouts);
    free(slice_set->unassigned.items);
    free(slice_set->namespace);
    free(slice_set);
}

static void forget_live(struct slice *slice)
{
    if (!slice->live)
        return;
    free(slice->live->uid);
    free(slice->live->owner_uid);
    free(slice->live->ports);
    free(slice->live);
    slice->live = NULL;
}

static void free_slice(struct reconciler *reconciler, struct slice *slice)
{
    slice_move(slice, NULL);
    forget_live(slice);
    HASH_DEL(reconciler->slices, slice); // NOLINT(*.NullDereference): the table holds this slice
    free(slice->entries.items);
    free(slice);
}

bool reconciler_claims(const struct reconciler_rules *rules, const cJSON *metadata)
{
    const cJSON *labels = json_object(metadata, "labels");
    const bool mirrored = text_equal(json_string(object_controller(metadata), "kind"), "Endpoints");

    return text_equal(json_string(labels, LABEL_SLICE_MANAGER), rules->manager) &&
           text_equal(json_string(labels, LABEL_JOB), rules->job) &&
           mirrored == (rules->owner_kind == KIND_ENDPOINTS) &&
           json_filled(labels, LABEL_SERVICE_NAME) && !json_get(metadata, "deletionTimestamp");
}

static const char *owner_uid_of(const struct reconciler *reconciler, const cJSON *metadata)
{
    const cJSON *owners = json_array(metadata, "ownerReferences"), *owner;

    cJSON_ArrayForEach(owner, owners)
        if (kind_of(json_string(owner, "apiVersion"), json_string(owner, "kind")) ==
            reconciler->rules.owner_kind)
            return json_text(owner, "uid");
    return "";
}

static struct live_endpoint summarize_endpoint(struct buf *text, const cJSON *json)
{
    const struct endpoint endpoint = endpoint_read(json);

    buf_cut(text, 0);
    endpoint_add(text, &endpoint);
    return (struct live_endpoint){ .identity = endpoint_identity(&endpoint),
                                   .hint = hint_hash(&endpoint),
                                   .value = hash_bytes(0, text->p, text->len) };
}

/* Finds the endpoints that need no parsing because their bytes are known: those of the slice's last
 * live version, and the desired ones, which the watch event for our own write lists. */
struct familiar {
    const struct slice *slice;
    size_t expected; /* where the next one should stand in the last live version */
};

static bool find_familiar(struct familiar *familiar, size_t place, struct span element,
                          struct live_endpoint *known)
{
    const uint64_t value = hash_bytes(0, element.p, element.len);
    const struct live_slice *old = familiar->slice->live;
    const struct slice_entries *wanted = &familiar->slice->entries;
    struct endpoint endpoint;

    for (size_t i = familiar->expected; old && i < old->count && i <= familiar->expected + 1; i++) {
        if (old->endpoints[i].value == value) {
            *known = old->endpoints[i];
            familiar->expected = i + 1;
            return true;
        }
    }
    if (place >= wanted->count || wanted->items[place]->value != value)
        return false;
    endpoint = endpoint_unpack(wanted->items[place]->endpoint);
    *known = (struct live_endpoint){ endpoint_identity(&endpoint), value, hint_hash(&endpoint) };
    return true;
}

static struct live_slice *push_endpoint(struct live_slice *live, struct live_endpoint known)
{
    if (live->count % ENDPOINTS_A_STEP == 0)
        live =
            xreallocarray(live, 1, sizeof *live + (live->count + ENDPOINTS_A_STEP) * sizeof known);
    live->endpoints[live->count++] = known;
    live->content += content_hash(live->group_hash, known.value);
    return live;
}

/* Endpoints that are still text are parsed only if their bytes are new: the watch event for a write
 * is otherwise most of what a change costs. */
static struct live_slice *summarize_endpoints(struct reconciler *reconciler,
                                              struct live_slice *live, const cJSON *endpoints,
                                              const struct slice *slice)
{
    struct scan s = scan_on(span_of(cJSON_IsRaw(endpoints) ? endpoints->valuestring : NULL));
    struct familiar familiar = { slice, 0 };

    for (const cJSON *item = cJSON_IsArray(endpoints) ? endpoints->child : NULL; item;
         item = item->next)
        live = push_endpoint(live, summarize_endpoint(&reconciler->text, item));
    scan_enter(&s, '[');
    while (scan_element(&s)) {
        const struct span element = scan_value(&s);
        struct live_endpoint known;

        if (!find_familiar(&familiar, live->count, element, &known))
            known = summarize_endpoint(&reconciler->text, json_tree(element));
        live = push_endpoint(live, known);
    }
    return live;
}

static struct live_slice *summarize(struct reconciler *reconciler, const cJSON *json,
                                    const struct slice *slice)
{
    const cJSON *metadata = json_get(json, "metadata");
    const struct ports ports = ports_read(json_array(json, "ports"));
    struct live_slice *live = xcalloc(1, sizeof *live);

    live->uid = xstrdup(json_text(metadata, "uid"));
    live->owner_uid = xstrdup(owner_uid_of(reconciler, metadata));
    live->family = family_named(json_string(json, "addressType"));
    live->group_hash = group_hash(live->family, ports);
    live->labels_hash = labels_hash(json_object(metadata, "labels"));
    buf_cut(&reconciler->text, 0);
    ports_add(&reconciler->text, ports);
    live->ports = xstrdup(reconciler->text.p);
    return summarize_endpoints(reconciler, live, json_get(json, "endpoints"), slice);
}

static void update_live(struct reconciler *reconciler, struct slice *slice, const char *namespace,
                        const cJSON *json)
{
    const cJSON *metadata = json_get(json, "metadata");
    struct slice_set *slice_set = NULL;
    const struct stamp stamp =
        stamp_parse(json_string(json_get(metadata, "annotations"), ANNOTATION_DECISION));
    struct live_slice *live;

    slice->latest = stamp;
    if (stamp.number > slice->newest.number)
        slice->newest = stamp;
    if (reconciler_claims(&reconciler->rules, metadata))
        slice_set = slice_set_for(reconciler, namespace,
                                  json_text(json_get(metadata, "labels"), LABEL_SERVICE_NAME));
    if (slice_set)
        slice_set_enqueue(slice_set);
    if (slice->slice_set && slice->slice_set != slice_set) {
        /* If a filter or a webhook relabels each slice that we create, keep the slice, or we would
         * create new ones without end. */
        if (slice->group && !slice->live && !json_get(metadata, "deletionTimestamp"))
            return;
        slice_release(slice);
    }
    slice_move(slice, slice_set);
    live = slice_set ? summarize(reconciler, json, slice) : NULL;
    forget_live(slice);
    slice->exists = true;
    slice->live = live;
    if (!slice_set)
        return;
    if (!slice->notes_connections &&
        json_get(json_get(metadata, "annotations"), ANNOTATION_CONNECTIONS))
        slice->notes_connections = slice->touched = true;
    slice->live->foreign = !slice_is_own_write(slice);
    if (slice->group && slice->group->family != slice->live->family)
        slice_evict(slice); /* addressType cannot be changed back */
    if (slice->emitted == EMITTED_REMOVE)
        slice->emitted = EMITTED_NOTHING;
}

void reconciler_seen(struct reconciler *reconciler, const struct identity *id, const cJSON *json)
{
    const char *key = table_key(id->namespace, id->name);
    struct slice *slice = slice_find(reconciler, key);

    if (slice && slice->slice_set)
        slice_set_enqueue(slice->slice_set);
    if (json) {
        update_live(reconciler, slice ? slice : slice_add(reconciler, key), id->namespace, json);
    } else if (slice && slice->slice_set) {
        slice->exists = false;
        forget_live(slice);
    } else if (slice) {
        free_slice(reconciler, slice);
    }
}

static void flush(struct slice_set *slice_set)
{
    struct slice *slice, *next;

    if (slice_set->mode == SLICES_WANTS)
        slice_set_lay_out(slice_set);
    else
        slice_set_forget_entries(slice_set);
    slice_set_emit(slice_set);
    DL_FOREACH_SAFE(slice_set->slices, slice, next)
        if (!slice->group && !slice->exists)
            free_slice(slice_set->reconciler, slice);
    if (!slice_set->open && !slice_set->slices)
        free_slice_set(slice_set);
}

void reconciler_flush(struct reconciler *reconciler)
{
    const struct scratch_mark mark = scratch_mark();

    for (struct work *work; (work = work_next(&reconciler->queue)); scratch_release(mark))
        flush(OWNER_OF(work, struct slice_set, work));
}

void reconciler_free(struct reconciler *reconciler)
{
    struct slice_set *slice_set, *next_set;
    struct slice *slice, *next_slice;

    HASH_ITER(hh, reconciler->slice_sets, slice_set, next_set)
        slice_set_forget_entries(slice_set);
    HASH_ITER(hh, reconciler->slices, slice, next_slice)
        free_slice(reconciler, slice);
    HASH_ITER(hh, reconciler->slice_sets, slice_set, next_set)
        free_slice_set(slice_set);
    buf_free(&reconciler->text);
    free(reconciler);
}
