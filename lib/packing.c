#include "packer.h"

#include "names.h"
#include "scan.h"

enum { SUFFIX_LENGTH = 8, ENDPOINTS_A_STEP = 8 };

struct packing *packing_new(const struct packing_rules *rules, struct sink *sink)
{
    struct packing *packing = xcalloc(1, sizeof *packing);

    packing->rules = *rules;
    packing->sink = sink;
    return packing;
}

void packer_enqueue(struct packer *packer)
{
    if (!packer->queued)
        DL_APPEND(packer->packing->queue, packer);
    packer->queued = true;
}

static struct packer *packer_for(struct packing *packing, const char *namespace,
                                 const char *service)
{
    const char *key = table_key(namespace, service);
    struct packer *packer;

    HASH_FIND_STR(packing->packers, key, packer);
    if (packer)
        return packer;
    packer = xcalloc(1, sizeof *packer + strlen(key) + 1);
    stpcpy(packer->key, key);
    packer->packing = packing;
    packer->namespace = xstrdup(namespace);
    packer->service = packer->key + strlen(namespace) + 1;
    packer->mode = packing->rules.sweeps ? PACKER_REMOVES : PACKER_LEAVES;
    TABLE_ADD(packing->packers, packer->key, packer);
    return packer;
}

struct packer *packer_open(struct packing *packing, const char *namespace, const char *service)
{
    struct packer *packer = packer_for(packing, namespace, service);

    packer->open = true;
    packer_leave(packer);
    return packer;
}

void packer_close(struct packer *packer)
{
    packer->open = false;
    if (packer->packing->rules.sweeps || packer->mode == PACKER_REMOVES)
        packer_remove(packer);
    else
        packer_leave(packer);
}

static void free_packer(struct packer *packer)
{
    HASH_DEL(packer->packing->packers, packer);
    free(packer->owner_uid);
    free(packer->labels);
    free(packer->annotations);
    free(packer->stamp);
    free(packer->past_layouts);
    free(packer->homeless.items);
    free(packer->namespace);
    free(packer);
}

static struct slice *find_slice(const struct packing *packing, const char *key)
{
    struct slice *slice;

    HASH_FIND_STR(packing->slices, key, slice);
    return slice;
}

static struct slice *add_slice(struct packing *packing, const char *key)
{
    struct slice *slice = xcalloc(1, sizeof *slice + strlen(key) + 1);

    stpcpy(slice->key, key);
    slice->name = strchr(slice->key, '/') + 1;
    TABLE_ADD(packing->slices, slice->key, slice);
    return slice;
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

static void assign(struct slice *slice, struct packer *packer)
{
    if (slice->packer == packer)
        return;
    if (slice->packer)
        DL_DELETE(slice->packer->slices, slice);
    if (packer)
        DL_APPEND(packer->slices, slice);
    slice->packer = packer;
    slice->told = TOLD_NOTHING;
}

static void free_slice(struct packing *packing, struct slice *slice)
{
    assign(slice, NULL);
    forget_live(slice);
    HASH_DEL(packing->slices, slice);
    free(slice->entries.items);
    free(slice);
}

/* The name follows from the owner and the seed alone, so a replica or a restart that makes the same
 * slice picks the same name. The alphabet, like the server's, spells no words. */
struct slice *packing_new_slice(struct packer *packer, uint64_t seed)
{
    static const char alphabet[] = "bcdfghjklmnpqrstvwxz2456789";
    const struct packing_rules *rules = &packer->packing->rules;
    uint64_t hash = hash_text(hash_text(seed, packer->key), packer->owner_uid);
    struct slice *slice;
    const char *key;

    hash = hash_text(hash_text(hash, rules->manager), rules->job);
    do {
        char suffix[SUFFIX_LENGTH + 1] = "";
        uint64_t rest = hash = hash_text(hash, kinds[rules->owner_kind].name);

        for (size_t i = 0; i < SUFFIX_LENGTH; i++, rest /= sizeof alphabet - 1)
            suffix[i] = alphabet[rest % (sizeof alphabet - 1)];
        key = scratch_printf("%s-%s", packer->key, suffix);
    } while (find_slice(packer->packing, key));
    slice = add_slice(packer->packing, key);
    assign(slice, packer);
    return slice;
}

uint64_t labels_hash(const cJSON *labels)
{
    const cJSON *label;
    uint64_t sum = 0;

    cJSON_ArrayForEach(label, labels)
        sum += hash_text(hash_text(0, label->string), cJSON_GetStringValue(label));
    return sum;
}

bool packing_claims(const struct packing_rules *rules, const cJSON *metadata)
{
    const cJSON *labels = json_object(metadata, "labels");
    const bool mirrored = text_equal(json_string(object_controller(metadata), "kind"), "Endpoints");

    return text_equal(json_string(labels, LABEL_SLICE_MANAGER), rules->manager) &&
           text_equal(json_string(labels, LABEL_JOB), rules->job) &&
           mirrored == (rules->owner_kind == KIND_ENDPOINTS) &&
           json_filled(labels, LABEL_SERVICE_NAME) && !json_get(metadata, "deletionTimestamp");
}

static const char *owner_uid_of(const struct packing *packing, const cJSON *metadata)
{
    const cJSON *owners = json_array(metadata, "ownerReferences"), *owner;

    cJSON_ArrayForEach(owner, owners)
        if (kind_of(json_string(owner, "apiVersion"), json_string(owner, "kind")) ==
            packing->rules.owner_kind)
            return json_text(owner, "uid");
    return "";
}

static struct live_endpoint digest_endpoint(struct buf *text, const cJSON *json)
{
    const struct endpoint endpoint = endpoint_read(json);

    buf_cut(text, 0);
    endpoint_add(text, &endpoint);
    return (struct live_endpoint){ .identity = endpoint_identity(&endpoint),
                                   .hint = hint_hash(&endpoint),
                                   .value = hash_bytes(0, text->p, text->len) };
}

/* Looks where the endpoint should stand in the last version, and one further on. */
static bool recall(const struct live_slice *old, size_t *expected, struct span element,
                   struct live_endpoint *known)
{
    const uint64_t value = hash_bytes(0, element.p, element.len);

    for (size_t i = *expected; old && i < old->count && i <= *expected + 1; i++) {
        if (old->endpoints[i].value == value) {
            *known = old->endpoints[i];
            *expected = i + 1;
            return true;
        }
    }
    return false;
}

static struct live_slice *push_endpoint(struct live_slice *live, struct live_endpoint known)
{
    if (live->count % ENDPOINTS_A_STEP == 0)
        live =
            xreallocarray(live, 1, sizeof *live + (live->count + ENDPOINTS_A_STEP) * sizeof known);
    live->endpoints[live->count++] = known;
    live->meaning += packer_meaning(live->group_hash, known.value);
    return live;
}

/* Endpoints that are still text are parsed only if their bytes are new: the echo of a write is
 * otherwise most of what a change costs. */
static struct live_slice *digest_endpoints(struct packing *packing, struct live_slice *live,
                                           const cJSON *endpoints, const struct live_slice *old)
{
    struct scan s = scan_on(span_of(cJSON_IsRaw(endpoints) ? endpoints->valuestring : NULL));
    size_t expected = 0;

    for (const cJSON *item = cJSON_IsArray(endpoints) ? endpoints->child : NULL; item;
         item = item->next)
        live = push_endpoint(live, digest_endpoint(&packing->text, item));
    scan_enter(&s, '[');
    while (scan_element(&s)) {
        const struct span element = scan_value(&s);
        struct live_endpoint known;

        if (!recall(old, &expected, element, &known))
            known = digest_endpoint(&packing->text, json_tree(element));
        live = push_endpoint(live, known);
    }
    return live;
}

static struct live_slice *digest(struct packing *packing, const cJSON *slice,
                                 const struct live_slice *old)
{
    const cJSON *metadata = json_get(slice, "metadata");
    const struct ports ports = ports_read(json_array(slice, "ports"));
    struct live_slice *live = xcalloc(1, sizeof *live);

    live->uid = xstrdup(json_text(metadata, "uid"));
    live->owner_uid = xstrdup(owner_uid_of(packing, metadata));
    live->family = family_named(json_string(slice, "addressType"));
    live->group_hash = group_hash(live->family, ports);
    live->labels_hash = labels_hash(json_object(metadata, "labels"));
    buf_cut(&packing->text, 0);
    ports_add(&packing->text, ports);
    live->ports = xstrdup(packing->text.p);
    return digest_endpoints(packing, live, json_get(slice, "endpoints"), old);
}

static void take_live(struct packing *packing, struct slice *slice, const char *namespace,
                      const cJSON *json)
{
    const cJSON *metadata = json_get(json, "metadata");
    struct packer *packer = NULL;
    struct live_slice *live;

    if (packing_claims(&packing->rules, metadata))
        packer = packer_for(packing, namespace,
                            json_text(json_get(metadata, "labels"), LABEL_SERVICE_NAME));
    if (packer)
        packer_enqueue(packer);
    if (slice->packer && slice->packer != packer) {
        /* A filter or webhook that relabels each slice as it is made must not breed new ones. */
        if (slice->group && !slice->live && !json_get(metadata, "deletionTimestamp"))
            return;
        slice_release(slice);
    }
    assign(slice, packer);
    live = packer ? digest(packing, json, slice->live) : NULL;
    forget_live(slice);
    slice->exists = true;
    slice->live = live;
    if (!packer)
        return;
    slice->live->foreign = !slice_is_echo(slice);
    if (slice->group && slice->group->family != slice->live->family)
        slice_evict(slice); /* addressType cannot be changed back */
    if (slice->told == TOLD_REMOVE)
        slice->told = TOLD_NOTHING;
}

void packing_seen(struct packing *packing, const struct identity *id, const cJSON *json)
{
    const char *key = table_key(id->namespace, id->name);
    struct slice *slice = find_slice(packing, key);

    if (slice && slice->packer)
        packer_enqueue(slice->packer);
    if (json) {
        take_live(packing, slice ? slice : add_slice(packing, key), id->namespace, json);
    } else if (slice && slice->packer) {
        slice->exists = false;
        forget_live(slice);
    } else if (slice) {
        free_slice(packing, slice);
    }
}

static void flush(struct packer *packer)
{
    struct slice *slice, *next;

    if (packer->mode == PACKER_WANTS)
        packer_lay_out(packer);
    else
        packer_forget_entries(packer);
    packer_announce(packer);
    DL_FOREACH_SAFE(packer->slices, slice, next)
        if (!slice->group && !slice->exists)
            free_slice(packer->packing, slice);
    if (!packer->open && !packer->slices)
        free_packer(packer);
}

void packing_flush(struct packing *packing)
{
    while (packing->queue) {
        const struct scratch_mark mark = scratch_mark();
        struct packer *packer = packing->queue;

        DL_DELETE(packing->queue, packer);
        packer->queued = false;
        flush(packer);
        scratch_release(mark);
    }
}

void packing_free(struct packing *packing)
{
    struct packer *packer, *next_packer;
    struct slice *slice, *next_slice;

    HASH_ITER(hh, packing->packers, packer, next_packer)
        packer_forget_entries(packer);
    HASH_ITER(hh, packing->slices, slice, next_slice)
        free_slice(packing, slice);
    HASH_ITER(hh, packing->packers, packer, next_packer)
        free_packer(packer);
    buf_free(&packing->text);
    free(packing);
}
