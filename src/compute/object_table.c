#include "compute/object_table.h"

struct object_entry *object_table_find(const struct object_table *table, const char *namespace,
                                       const char *name)
{
    const char *key = table_key(namespace, name);
    struct object_entry *entry;

    HASH_FIND_STR(table->by_key, key, entry);
    return entry;
}

void object_table_add(struct object_table *table, struct object_entry *entry,
                      const struct identity *id)
{
    entry->key = xstrdup(table_key(id->namespace, id->name));
    entry->namespace = xstrdup(id->namespace);
    entry->name = entry->key + strlen(id->namespace) + 1;
    TABLE_ADD(table->by_key, entry->key, entry);
}

void object_table_remove(struct object_table *table, struct object_entry *entry)
{
    work_remove(&table->queue, &entry->work);
    HASH_DEL(table->by_key, entry);
    free(entry->key);
    free(entry->namespace);
}

void object_table_enqueue(struct object_table *table, struct object_entry *entry)
{
    work_add(&table->queue, &entry->work);
}

void object_table_run(struct object_table *table, void (*sync)(struct object_entry *entry))
{
    const struct scratch_mark mark = scratch_mark();

    for (struct work *next; (next = work_next(&table->queue)); scratch_release(mark))
        sync(OWNER_OF(next, struct object_entry, work));
}
