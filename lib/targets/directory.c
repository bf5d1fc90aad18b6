#include "targets/directory.h"

#include "k8s/labels.h"

static struct directory_entry *find(const struct directory *directory, const char *key)
{
    struct directory_entry *entry;

    HASH_FIND_STR(directory->entries, key, entry);
    return entry;
}

static struct directory_entry *entry_for(struct directory *directory, const char *key)
{
    struct directory_entry *entry = find(directory, key);

    if (entry)
        return entry;
    entry = xcalloc(1, sizeof *entry + strlen(key) + 1);
    stpcpy(entry->key, key);
    TABLE_ADD(directory->entries, entry->key, entry);
    return entry;
}

static void free_if_empty(struct directory *directory, struct directory_entry *entry)
{
    if (entry->slices || entry->referrers || entry->references ||
        entry->cluster_ips[FAMILY_IPV4].service || entry->cluster_ips[FAMILY_IPV6].service)
        return;
    directory->searched = NULL;
    HASH_DEL(directory->entries, entry);
    free(entry);
}

static void tell_referrers(struct directory *directory, const struct directory_entry *entry)
{
    const struct reference *reference;

    DL_FOREACH(entry->referrers, reference)
        directory->changed(directory, reference->from->key);
}

static void forget_cluster_ips(struct directory *directory, struct directory_entry *entry)
{
    for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++) {
        if (entry->cluster_ips[family].service && directory->cluster_ips)
            HASH_DEL(directory->cluster_ips, &entry->cluster_ips[family]);
        entry->cluster_ips[family].service = NULL;
    }
}

static void add_cluster_ip(struct directory *directory, struct directory_entry *entry,
                           const cJSON *text)
{
    struct cluster_ip *slot;
    struct ip addr;

    if (!cJSON_IsString(text) || !ip_parse(text->valuestring, &addr) ||
        entry->cluster_ips[addr.family].service)
        return;
    slot = &entry->cluster_ips[addr.family];
    *slot = (struct cluster_ip){ .addr = addr, .service = entry };
    HASH_ADD(hh, directory->cluster_ips, addr, sizeof addr, slot);
}

void directory_update_service(struct directory *directory, const struct change *change)
{
    struct directory_entry *entry = entry_for(directory, change->service->key);
    const cJSON *spec = json_get(change->json, "spec"), *text;

    forget_cluster_ips(directory, entry);
    add_cluster_ip(directory, entry, json_get(spec, "clusterIP"));
    cJSON_ArrayForEach(text, json_array(spec, "clusterIPs"))
        add_cluster_ip(directory, entry, text);
    tell_referrers(directory, entry);
    free_if_empty(directory, entry);
}

static void free_slice(struct directory *directory, struct seen_slice *slice)
{
    DL_DELETE(slice->service->slices, slice);
    HASH_DEL(directory->slices, slice);
    free(slice->text);
    free(slice);
}

static void set_from_kubernetes(struct directory *directory, struct seen_slice *slice, bool value)
{
    if (slice->is_from_kubernetes != value)
        directory->changed(directory, slice->service->key);
    slice->is_from_kubernetes = value;
}

void directory_update_slice(struct directory *directory, const struct change *change)
{
    const cJSON *labels = json_at(change->json, "metadata.labels");
    const char *key = table_key(change->id.namespace, change->id.name),
               *owner = json_filled(labels, LABEL_SERVICE_NAME);
    const char *owner_key = owner ? table_key(change->id.namespace, owner) : NULL;
    struct seen_slice *slice;

    HASH_FIND_STR(directory->slices, key, slice);
    if (slice && !text_equal(slice->service->key, owner_key)) {
        struct directory_entry *entry = slice->service;

        set_from_kubernetes(directory, slice, false);
        free_slice(directory, slice);
        free_if_empty(directory, entry);
        slice = NULL;
    }
    if (!owner)
        return;
    if (!slice) {
        slice = xcalloc(1, sizeof *slice + strlen(key) + 1);
        stpcpy(slice->key, key);
        slice->service = entry_for(directory, owner_key);
        DL_APPEND(slice->service->slices, slice);
        TABLE_ADD(directory->slices, slice->key, slice);
    }
    free(slice->text);
    slice->text = span_dup(change->text);
    set_from_kubernetes(
        directory, slice,
        text_equal(json_string(labels, LABEL_SLICE_MANAGER), "endpointslice-controller.k8s.io"));
}

void directory_free(struct directory *directory)
{
    struct directory_entry *entry, *next;

    while (directory->slices)
        free_slice(directory, directory->slices);
    HASH_CLEAR(hh, directory->cluster_ips);
    HASH_ITER(hh, directory->entries, entry, next) {
        HASH_DEL(directory->entries, entry);
        free(entry->references);
        free(entry);
    }
}

/* A Service, and all the Services that borrow from it, directly or not. In scratch. */
struct borrowers {
    struct directory_entry **items;
    size_t count;
};

static struct borrowers borrowers_of(struct directory *directory, struct directory_entry *lender)
{
    struct borrowers found = { scratch_alloc(sizeof(struct directory_entry *)), 1 };
    const struct reference *reference;
    size_t room = 1;

    found.items[0] = lender;
    lender->visit = ++directory->visit;
    directory->searched = lender;
    for (size_t i = 0; i < found.count; i++) {
        DL_FOREACH(found.items[i]->referrers, reference) {
            if (!reference->borrows || reference->from->visit == directory->visit)
                continue;
            if (found.count == room) {
                room *= 2;
                found.items = memcpy(scratch_array(room, sizeof(struct directory_entry *)),
                                     found.items, found.count * sizeof(struct directory_entry *));
            }
            reference->from->visit = directory->visit;
            found.items[found.count++] = reference->from;
        }
    }
    return found;
}

static bool refers_to(const struct directory_entry *entry, const struct mention *mentions,
                      size_t count)
{
    for (size_t i = 0; i < count && count == entry->reference_count; i++)
        if (strcmp(entry->references[i].to->key, mentions[i].key) != 0 ||
            entry->references[i].borrows != mentions[i].borrows)
            return false;
    return count == entry->reference_count;
}

static void replace_references(struct directory *directory, struct directory_entry *entry,
                               const struct mention *mentions, size_t count)
{
    struct reference *fresh = count > 0 ? xcalloc(count, sizeof *fresh) : NULL;

    for (size_t i = 0; i < count; i++) {
        fresh[i] = (struct reference){ .from = entry,
                                       .to = entry_for(directory, mentions[i].key),
                                       .borrows = mentions[i].borrows };
        DL_APPEND(fresh[i].to->referrers, &fresh[i]);
    }
    for (size_t i = 0; i < entry->reference_count; i++) {
        struct reference *old = &entry->references[i];

        DL_DELETE(old->to->referrers, old);
        free_if_empty(directory, old->to);
    }
    free(entry->references);
    entry->references = fresh;
    entry->reference_count = count;
}

/* The change may make or break a cycle of service: items. Every member of such a cycle borrows from
 * this Service, so all the borrowers are told. */
void directory_refer(struct directory *directory, const char *key, const struct mention *mentions,
                     size_t count)
{
    struct directory_entry *entry = entry_for(directory, key);

    if (!refers_to(entry, mentions, count)) {
        const struct borrowers borrowers = borrowers_of(directory, entry);

        for (size_t i = 1; i < borrowers.count; i++)
            directory->changed(directory, borrowers.items[i]->key);
        replace_references(directory, entry, mentions, count);
    }
    directory->searched = NULL;
    free_if_empty(directory, entry);
}

bool directory_leads_to(struct directory *directory, const char *from, const char *to)
{
    struct directory_entry *start = find(directory, from), *end = find(directory, to);

    if (!start || !end)
        return false;
    if (directory->searched != end)
        borrowers_of(directory, end);
    return start->visit == directory->visit;
}

const struct seen_slice *directory_slices(const struct directory *directory, const char *key)
{
    const struct directory_entry *entry = find(directory, key);

    return entry ? entry->slices : NULL;
}

const char *directory_owner_of(const struct directory *directory, const struct ip *addr)
{
    const struct cluster_ip *found;

    HASH_FIND(hh, directory->cluster_ips, addr, sizeof *addr, found);
    return found ? found->service->key : NULL;
}
