#include "why/model/item_index.h"

struct item_index_entry {
    UT_hash_handle hh;
    struct indexed_item *first;
    char key[];
};

static struct item_index_entry *find(const struct item_index *index, const char *key)
{
    struct item_index_entry *entry;

    HASH_FIND_STR(index->entries, key, entry);
    return entry;
}

static struct item_index_entry *entry_for(struct item_index *index, const char *key)
{
    struct item_index_entry *entry = find(index, key);

    if (!entry) {
        entry = xcalloc(1, sizeof *entry + strlen(key) + 1);
        stpcpy(entry->key, key);
        TABLE_ADD(index->entries, entry->key, entry);
    }
    return entry;
}

bool item_index_begin(struct item_index *index, const char *part)
{
    return !find(index, part) && entry_for(index, part);
}

void item_index_add(struct item_index *index, const char *key, struct indexed_item added)
{
    struct indexed_item **place = &entry_for(index, key)->first, *copy = xmalloc(sizeof *copy);

    if (*place &&
        seniority_compare((*place)->item, (*place)->created_ms, added.item, added.created_ms) <= 0)
        place = &(*place)->next;
    *copy = added;
    copy->next = *place;
    *place = copy;
}

const struct indexed_item *item_index_find(const struct item_index *index, const char *key)
{
    const struct item_index_entry *entry = find(index, key);

    return entry ? entry->first : NULL;
}

void item_index_free(struct item_index *index)
{
    struct item_index_entry *entry = index->entries;

    HASH_CLEAR(hh, index->entries);
    while (entry) {
        struct item_index_entry *next_entry = entry->hh.next;
        struct indexed_item *indexed, *next;

        LL_FOREACH_SAFE(entry->first, indexed, next)
            free(indexed);
        free(entry);
        entry = next_entry;
    }
}

int64_t creation_of(const cJSON *object)
{
    const int64_t ms = time_of(json_get(object, "metadata"), "creationTimestamp");

    return ms ? ms : INT64_MAX;
}

int seniority_compare(const struct item *a, int64_t a_ms, const struct item *b, int64_t b_ms)
{
    if (a_ms != b_ms)
        return a_ms < b_ms ? -1 : 1;
    return strcmp(table_key(a->namespace, a->name), table_key(b->namespace, b->name));
}
