/* Finds items by any text, so that a scan need not search all routes for each route. It borrows
 * the items, so it must not outlive a change to the model. */
#ifndef WHY_MODEL_ITEM_INDEX_H
#define WHY_MODEL_ITEM_INDEX_H

#include "why/model/model.h"

struct indexed_item {
    struct indexed_item *next;
    const struct item *item;
    int64_t created_ms;
    uint64_t mark; /* whatever its user needs to tell the parts of an object apart */
};

/* Starts as { 0 }. */
struct item_index {
    struct item_index_entry *entries;
};

/* True only the first time that it is called with this name. A caller uses it to fill one part of a
 * shared index once, or as a set of names that it has seen. */
bool item_index_begin(struct item_index *index, const char *part);

void item_index_add(struct item_index *index, const char *key, struct indexed_item added);

/* The items under the key, or NULL. The first is the oldest, by seniority_compare(). */
const struct indexed_item *item_index_find(const struct item_index *index, const char *key);

void item_index_free(struct item_index *index);

/* When the object was created. A manifest is newer than anything that exists. */
int64_t creation_of(const cJSON *object);

/* Puts the older first, and then goes by NAMESPACE/NAME, as Gateway API settles conflicts. */
int seniority_compare(const struct item *a, int64_t a_ms, const struct item *b, int64_t b_ms);

#endif
