#include "packer.h"

#include "names.h"

void entries_push(struct entries *list, struct entry *entry)
{
    if (list->count == list->room) {
        list->room = list->room ? list->room * 2 : 8;
        list->items = xreallocarray(list->items, list->room, sizeof(struct entry *));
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

uint64_t packer_meaning(uint64_t group, uint64_t value)
{
    return hash_number(group, value);
}

struct port_group *packer_hold_group(struct packer *packer, enum family family, struct ports ports)
{
    const uint64_t hash = group_hash(family, ports);
    struct port_group *group;

    DL_SEARCH_SCALAR(packer->groups, group, hash, hash);
    if (!group) {
        struct buf text = { 0 };

        ports_add(&text, ports);
        group = xmalloc(sizeof *group);
        *group = (struct port_group){ .hash = hash, .family = family, .ports = buf_take(&text) };
        DL_APPEND(packer->groups, group);
    }
    group->users++;
    return group;
}

void packer_release_group(struct packer *packer, struct port_group *group)
{
    if (!group || --group->users > 0)
        return;
    DL_DELETE(packer->groups, group);
    free(group->ports);
    free(group);
}

void slice_set_group(struct slice *slice, struct port_group *group)
{
    if (slice->group == group)
        return;
    if (group)
        group->users++;
    packer_release_group(slice->packer, slice->group);
    slice->group = group;
    text_replace(&slice->ports, NULL);
}

void slice_evict(struct slice *slice)
{
    for (size_t i = 0; i < slice->entries.count; i++) {
        slice->entries.items[i]->slice = NULL;
        entries_push(&slice->packer->homeless, slice->entries.items[i]);
    }
    slice->entries.count = 0;
    slice->dirty = false;
    slice_set_group(slice, NULL);
}

bool slice_has_owner(const struct slice *slice)
{
    const char *wanted = slice->packer->owner_uid;

    return slice->live && wanted && (!*wanted || strcmp(slice->live->owner_uid, wanted) == 0);
}

static void evict_all(struct packer *packer)
{
    struct slice *slice;

    DL_FOREACH(packer->slices, slice)
        slice_evict(slice);
    packer->seeded = false;
}

static bool replace_json(struct packer *packer, char **slot, const cJSON *json)
{
    struct buf *text = &packer->packing->text;

    buf_cut(text, 0);
    json_add_tree(text, json);
    return text_replace(slot, json_is_empty(json) ? NULL : text->p);
}

static cJSON *labels_for(const struct packer *packer, const cJSON *given)
{
    const struct packing_rules *rules = &packer->packing->rules;
    cJSON *labels = cJSON_IsObject(given) ? cJSON_Duplicate(given, true) : cJSON_CreateObject();

    json_set(labels, LABEL_SERVICE_NAME, cJSON_CreateString(packer->service));
    json_set(labels, LABEL_SLICE_MANAGER, cJSON_CreateString(rules->manager));
    json_set(labels, LABEL_JOB, rules->job ? cJSON_CreateString(rules->job) : NULL);
    return labels;
}

void packer_want(struct packer *packer, const struct slice_template *template)
{
    const cJSON *labels = labels_for(packer, template->labels);
    uint64_t hash;
    struct slice *slice;

    if (text_replace(&packer->owner_uid, template->owner_uid))
        evict_all(packer);
    replace_json(packer, &packer->labels, labels);
    replace_json(packer, &packer->annotations, template->annotations);
    packer->labels_hash = labels_hash(labels);
    packer->placeholders = template->placeholders;
    packer->terminating = template->terminating;
    packer->demote_first = template->demote_first;
    hash = hash_text(hash_text(packer->labels_hash, packer->annotations), packer->owner_uid);
    hash = hash_number(hash_number(hash, packer->terminating), packer->demote_first);
    if (hash != packer->template_hash)
        DL_FOREACH(packer->slices, slice)
            slice->dirty = slice->group != NULL;
    packer->template_hash = hash;
    packer->mode = PACKER_WANTS;
    packer_enqueue(packer);
}

void packer_leave(struct packer *packer)
{
    packer->mode = PACKER_LEAVES;
    packer_enqueue(packer);
}

void packer_remove(struct packer *packer)
{
    packer->mode = PACKER_REMOVES;
    packer_enqueue(packer);
}

void packer_stamp(struct packer *packer, const char *time)
{
    text_replace(&packer->stamp, time);
    packer_enqueue(packer);
}

static struct entry *find_entry(const struct packer *packer, uint64_t id)
{
    struct entry *entry;

    for (size_t at = 0; (entry = index_find(&packer->by_id, hash_number(0, id), &at));)
        if (entry->id == id)
            break;
    return entry;
}

static void drop(struct packer *packer, struct entry *entry)
{
    if (!entry->group)
        return;
    packer->meaning -= packer_meaning(entry->group->hash, entry->value);
    packer_release_group(packer, entry->group);
    entry->group = NULL;
    if (entry->slice)
        entry->slice->dirty = true;
    packer_enqueue(packer);
}

void packer_put(struct packer *packer, uint64_t id, const struct endpoint *endpoint,
                struct ports ports)
{
    const enum family family = strchr(endpoint->address, ':') ? FAMILY_IPV6 : FAMILY_IPV4;
    struct port_group *group = packer_hold_group(packer, family, ports);
    struct entry *entry = find_entry(packer, id);
    struct buf *text = &packer->packing->text;
    uint64_t value;

    buf_cut(text, 0);
    endpoint_add(text, endpoint);
    value = hash_bytes(0, text->p, text->len);
    if (!entry) {
        entry = xcalloc(1, sizeof *entry);
        entry->id = id;
        index_add(&packer->by_id, hash_number(0, id), entry);
        entries_push(&packer->homeless, entry);
    }
    entry->marked = false;
    if (entry->value == value && entry->group == group) {
        packer_release_group(packer, group);
        return;
    }
    drop(packer, entry);
    entry->group = group;
    entry->identity = endpoint_identity(endpoint);
    entry->value = value;
    free(entry->endpoint);
    entry->endpoint = endpoint_pack(endpoint);
    packer->meaning += packer_meaning(group->hash, entry->value);
    packer_enqueue(packer);
}

uint64_t packer_hint(const struct packer *packer, uint64_t id)
{
    const struct entry *entry = find_entry(packer, id);
    struct endpoint endpoint;

    if (!entry || !entry->group)
        return 0;
    endpoint = endpoint_unpack(entry->endpoint);
    return hint_hash(&endpoint);
}

void packer_drop(struct packer *packer, uint64_t id)
{
    struct entry *entry = find_entry(packer, id);

    if (entry)
        drop(packer, entry);
}

void packer_mark(struct packer *packer)
{
    struct entry *entry;

    for (size_t at = 0; (entry = index_next(&packer->by_id, &at));)
        entry->marked = true;
}

void packer_sweep(struct packer *packer)
{
    struct entry *entry;

    for (size_t at = 0; (entry = index_next(&packer->by_id, &at));)
        if (entry->marked)
            drop(packer, entry);
}

void packer_free_entry(struct packer *packer, struct entry *entry)
{
    index_remove(&packer->by_id, hash_number(0, entry->id), entry);
    packer_release_group(packer, entry->group);
    free(entry->endpoint);
    free(entry);
}

void packer_forget_entries(struct packer *packer)
{
    evict_all(packer);
    for (size_t i = 0; i < packer->homeless.count; i++)
        packer_free_entry(packer, packer->homeless.items[i]);
    packer->homeless.count = 0;
    packer->meaning = 0;
}
