/* A job's state for each Service name, and the queue of those that the next flush must look at. */
#ifndef COMPUTE_OBJECT_TABLE_H
#define COMPUTE_OBJECT_TABLE_H

#include "base/hash.h"
#include "base/workqueue.h"
#include "k8s/object.h"

/* To embed in its owner. Starts as { 0 }. */
struct object_entry {
    UT_hash_handle hh;
    struct work work;
    char *key, *namespace;
    const char *name;
};

/* Starts as { 0 }. */
struct object_table {
    struct object_entry *by_key;
    struct work_queue queue;
};

/* NULL if there is none. */
struct object_entry *object_table_find(const struct object_table *table, const char *namespace,
                                       const char *name);

/* Copies the namespace and the name. After object_table_remove, the caller frees the entry's
 * owner. */
void object_table_add(struct object_table *table, struct object_entry *entry,
                      const struct identity *id);
void object_table_remove(struct object_table *table, struct object_entry *entry);

void object_table_enqueue(struct object_table *table, struct object_entry *entry);

/* Calls sync for each queued entry, oldest first, and releases scratch after each. The callback may
 * remove its entry. */
void object_table_run(struct object_table *table, void (*sync)(struct object_entry *entry));

#endif
