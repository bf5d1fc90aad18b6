/* A job's state for each Service name, and the queue of those that the next flush must look at. */
#ifndef WORKLIST_H
#define WORKLIST_H

#include "object.h"
#include "table.h"

/* To embed in its owner. Starts as { 0 }. */
struct work {
    UT_hash_handle hh;
    struct work *prev, *next;
    bool queued;
    char *key, *namespace;
    const char *name;
};

/* Starts as { 0 }. */
struct worklist {
    struct work *by_key, *queue;
};

/* NULL if there is none. */
struct work *worklist_find(const struct worklist *list, const char *namespace, const char *name);

/* Copies the texts. The owner frees itself after worklist_remove. */
void worklist_add(struct worklist *list, struct work *work, const struct identity *id);
void worklist_remove(struct worklist *list, struct work *work);

void worklist_enqueue(struct worklist *list, struct work *work);

/* Empties the queue, oldest first, and releases scratch after each. Sync may remove its work. */
void worklist_run(struct worklist *list, void (*sync)(struct work *work));

#endif
