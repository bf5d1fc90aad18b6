#include "slices/slice_set.h"

#include "k8s/labels.h"

enum { SUFFIX_LENGTH = 8 };

void slice_set_enqueue(struct slice_set *slice_set)
{
    work_add(&slice_set->reconciler->queue, &slice_set->work);
}

struct slice *slice_find(const struct reconciler *reconciler, const char *key)
{
    struct slice *slice;

    HASH_FIND_STR(reconciler->slices, key, slice);
    return slice;
}

struct slice *slice_add(struct reconciler *reconciler, const char *key)
{
    struct slice *slice = xcalloc(1, sizeof *slice + strlen(key) + 1);

    stpcpy(slice->key, key);
    slice->name = strchr(slice->key, '/') + 1;
    TABLE_ADD(reconciler->slices, slice->key, slice);
    return slice;
}

void slice_move(struct slice *slice, struct slice_set *slice_set)
{
    if (slice->slice_set == slice_set)
        return;
    if (slice->slice_set)
        DL_DELETE(slice->slice_set->slices, slice);
    if (slice_set)
        DL_APPEND(slice_set->slices, slice);
    slice->slice_set = slice_set;
    slice->emitted = EMITTED_NOTHING;
}

/* The name follows from the owner and the seed alone, so a replica or a restart that makes the same
 * slice picks the same name. The alphabet, like the server's, spells no words. */
struct slice *slice_new(struct slice_set *slice_set, uint64_t seed)
{
    static const char alphabet[] = "bcdfghjklmnpqrstvwxz2456789";
    const struct reconciler_rules *rules = &slice_set->reconciler->rules;
    uint64_t hash = hash_text(hash_text(seed, slice_set->key), slice_set->owner_uid);
    struct slice *slice;
    const char *key;

    hash = hash_text(hash_text(hash, rules->manager), rules->job);
    do {
        char suffix[SUFFIX_LENGTH + 1] = "";
        uint64_t rest = hash = hash_text(hash, kinds[rules->owner_kind].name);

        for (size_t i = 0; i < SUFFIX_LENGTH; i++, rest /= sizeof alphabet - 1)
            suffix[i] = alphabet[rest % (sizeof alphabet - 1)];
        key = scratch_printf("%s-%s", slice_set->key, suffix);
    } while (slice_find(slice_set->reconciler, key));
    slice = slice_add(slice_set->reconciler, key);
    slice_move(slice, slice_set);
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

uint64_t entry_identity(const struct slice_entry *entry)
{
    const struct endpoint endpoint = endpoint_unpack(entry->endpoint);

    return endpoint_identity(&endpoint);
}

void entries_push(struct slice_entries *list, struct slice_entry *entry)
{
    if (list->count == list->room) {
        list->room = list->room ? list->room * 2 : 8;
        list->items = xreallocarray(list->items, list->room, sizeof(struct slice_entry *));
    }
    list->items[list->count++] = entry;
}

uint64_t group_hash(enum family family, struct ports ports)
{
    return hash_number(ports_hash(ports), family);
}

uint64_t hint_hash(const struct endpoint *endpoint)
{
    return endpoint->hint_zone ? hash_text(0, endpoint->hint_zone) : 0;
}

uint64_t content_hash(uint64_t group, uint64_t value)
{
    return hash_number(group, value);
}

struct port_group *slice_set_hold_group(struct slice_set *slice_set, enum family family,
                                        struct ports ports)
{
    const uint64_t hash = group_hash(family, ports);
    struct port_group *group;

    DL_SEARCH_SCALAR(slice_set->groups, group, hash, hash);
    if (!group) {
        struct buf text = { 0 };

        ports_add(&text, ports);
        group = xmalloc(sizeof *group);
        *group = (struct port_group){ .hash = hash, .family = family, .ports = buf_take(&text) };
        DL_APPEND(slice_set->groups, group);
    }
    group->users++;
    return group;
}

void slice_set_release_group(struct slice_set *slice_set, struct port_group *group)
{
    if (!group || --group->users > 0)
        return;
    DL_DELETE(slice_set->groups, group);
    free(group->ports);
    free(group);
}

void slice_assign_group(struct slice *slice, struct port_group *group)
{
    if (slice->group == group)
        return;
    if (group)
        group->users++;
    slice_set_release_group(slice->slice_set, slice->group);
    slice->group = group;
    text_replace(&slice->ports, NULL);
}

void slice_evict(struct slice *slice)
{
    for (size_t i = 0; i < slice->entries.count; i++) {
        slice->entries.items[i]->slice = NULL;
        entries_push(&slice->slice_set->unassigned, slice->entries.items[i]);
    }
    slice->entries.count = 0;
    slice->dirty = false;
    slice_assign_group(slice, NULL);
}

bool slice_has_owner(const struct slice *slice)
{
    const char *wanted = slice->slice_set->owner_uid;

    return slice->live && wanted && (!*wanted || strcmp(slice->live->owner_uid, wanted) == 0);
}

static void evict_all(struct slice_set *slice_set)
{
    struct slice *slice;

    DL_FOREACH(slice_set->slices, slice)
        slice_evict(slice);
    slice_set->adopted = false;
}

static bool replace_json(struct slice_set *slice_set, char **slot, const cJSON *json)
{
    struct buf *text = &slice_set->reconciler->text;

    buf_cut(text, 0);
    json_add_tree(text, json);
    return text_replace(slot, json_is_empty(json) ? NULL : text->p);
}

static cJSON *labels_for(const struct slice_set *slice_set, const cJSON *given)
{
    const struct reconciler_rules *rules = &slice_set->reconciler->rules;
    cJSON *labels = cJSON_IsObject(given) ? cJSON_Duplicate(given, true) : cJSON_CreateObject();

    json_set(labels, LABEL_SERVICE_NAME, cJSON_CreateString(slice_set->service));
    json_set(labels, LABEL_SLICE_MANAGER, cJSON_CreateString(rules->manager));
    json_set(labels, LABEL_JOB, rules->job ? cJSON_CreateString(rules->job) : NULL);
    return labels;
}

void slice_set_want(struct slice_set *slice_set, const struct slice_template *template)
{
    const cJSON *labels = labels_for(slice_set, template->labels);
    uint64_t hash;
    struct slice *slice;

    if (text_replace(&slice_set->owner_uid, template->owner_uid))
        evict_all(slice_set);
    replace_json(slice_set, &slice_set->labels, labels);
    replace_json(slice_set, &slice_set->annotations, template->annotations);
    slice_set->labels_hash = labels_hash(labels);
    slice_set->placeholders = template->placeholders;
    slice_set->terminating = template->terminating;
    slice_set->demote_first = template->demote_first;
    hash =
        hash_text(hash_text(slice_set->labels_hash, slice_set->annotations), slice_set->owner_uid);
    hash = hash_number(hash_number(hash, slice_set->terminating), slice_set->demote_first);
    if (hash != slice_set->template_hash)
        DL_FOREACH(slice_set->slices, slice)
            slice->dirty = slice->group != NULL;
    slice_set->template_hash = hash;
    slice_set->mode = SLICES_WANTS;
    slice_set_enqueue(slice_set);
}

void slice_set_leave(struct slice_set *slice_set)
{
    slice_set->mode = SLICES_LEAVES;
    slice_set_enqueue(slice_set);
}

void slice_set_remove(struct slice_set *slice_set)
{
    slice_set->mode = SLICES_REMOVES;
    slice_set_enqueue(slice_set);
}

void slice_set_note_trigger_time(struct slice_set *slice_set, const char *time)
{
    text_replace(&slice_set->trigger_time, time);
    slice_set_enqueue(slice_set);
}

void slice_set_base_on(struct slice_set *slice_set, struct stamp basis)
{
    struct slice *slice;

    slice_set->basis = basis;
    DL_FOREACH(slice_set->slices, slice) {
        if ((slice->newest.number > slice->basis_number && slice->newest.series != basis.series) ||
            (slice->emitted == EMITTED_APPLY &&
             !basis_covers(slice->emitted_basis, slice->latest))) {
            slice->touched = true;
            slice->emitted_template = 0;
            slice_set_enqueue(slice_set);
        }
        slice->basis_number = slice->newest.number;
    }
}

void slice_set_make_room_for(struct slice_set *slice_set, const char *name)
{
    const struct slice *slice =
        slice_find(slice_set->reconciler, table_key(slice_set->namespace, name));

    if (slice && slice->slice_set == slice_set && !slice->group && slice_has_owner(slice))
        slice_set->adopted = false;
}

static struct slice_entry *find_entry(const struct slice_set *slice_set, uint64_t id)
{
    struct slice_entry *entry;

    for (size_t at = 0; (entry = hashset_find(&slice_set->by_id, hash_number(0, id), &at));)
        if (entry->id == id)
            break;
    return entry;
}

static void drop(struct slice_set *slice_set, struct slice_entry *entry)
{
    if (!entry->group)
        return;
    slice_set->content -= content_hash(entry->group->hash, entry->value);
    slice_set_release_group(slice_set, entry->group);
    entry->group = NULL;
    if (entry->slice)
        entry->slice->dirty = true;
    slice_set_enqueue(slice_set);
}

void slice_set_put(struct slice_set *slice_set, uint64_t id, const struct endpoint *endpoint,
                   struct ports ports)
{
    const enum family family = strchr(endpoint->address, ':') ? FAMILY_IPV6 : FAMILY_IPV4;
    struct port_group *group = slice_set_hold_group(slice_set, family, ports);
    struct slice_entry *entry = find_entry(slice_set, id);
    struct buf *text = &slice_set->reconciler->text;
    uint64_t value;

    buf_cut(text, 0);
    endpoint_add(text, endpoint);
    value = hash_bytes(0, text->p, text->len);
    if (!entry) {
        entry = xcalloc(1, sizeof *entry);
        entry->id = id;
        hashset_add(&slice_set->by_id, hash_number(0, id), entry);
        entries_push(&slice_set->unassigned, entry);
    }
    entry->marked = false;
    if (entry->value == value && entry->group == group) {
        slice_set_release_group(slice_set, group);
        return;
    }
    drop(slice_set, entry);
    entry->group = group;

    entry->value = value;
    free(entry->endpoint);
    entry->endpoint = endpoint_pack(endpoint);
    slice_set->content += content_hash(group->hash, entry->value);
    slice_set_enqueue(slice_set);
}

void slice_set_explain(struct slice_set *slice_set, uint64_t id, const char *reason)
{
    struct slice_entry *entry = find_entry(slice_set, id);

    if (entry)
        text_replace(&entry->reason, reason);
}

void slice_set_note_connections(struct slice_set *slice_set, uint64_t id, const char *word)
{
    struct slice_entry *entry = find_entry(slice_set, id);

    if (!entry || entry->connections == word)
        return;
    entry->connections = word;
    if (entry->slice)
        entry->slice->touched = true;
    slice_set_enqueue(slice_set);
}

uint64_t slice_set_hint(const struct slice_set *slice_set, uint64_t id)
{
    const struct slice_entry *entry = find_entry(slice_set, id);
    struct endpoint endpoint;

    if (!entry || !entry->group)
        return 0;
    endpoint = endpoint_unpack(entry->endpoint);
    return hint_hash(&endpoint);
}

void slice_set_drop(struct slice_set *slice_set, uint64_t id)
{
    struct slice_entry *entry = find_entry(slice_set, id);

    if (entry)
        drop(slice_set, entry);
}

void slice_set_mark(struct slice_set *slice_set)
{
    struct slice_entry *entry;

    for (size_t at = 0; (entry = hashset_next(&slice_set->by_id, &at));)
        entry->marked = true;
}

void slice_set_sweep(struct slice_set *slice_set)
{
    struct slice_entry *entry;

    for (size_t at = 0; (entry = hashset_next(&slice_set->by_id, &at));)
        if (entry->marked)
            drop(slice_set, entry);
}

void slice_set_free_entry(struct slice_set *slice_set, struct slice_entry *entry)
{
    hashset_remove(&slice_set->by_id, hash_number(0, entry->id), entry);
    slice_set_release_group(slice_set, entry->group);
    free(entry->endpoint);
    free(entry->reason);
    free(entry);
}

void slice_set_forget_entries(struct slice_set *slice_set)
{
    evict_all(slice_set);
    for (size_t i = 0; i < slice_set->unassigned.count; i++)
        slice_set_free_entry(slice_set, slice_set->unassigned.items[i]);
    slice_set->unassigned.count = 0;
    slice_set->content = 0;
}
