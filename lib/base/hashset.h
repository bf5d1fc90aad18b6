/* A compact hash index, for tables that have an item for each pod. For those, uthash's 56 bytes an
 * item and its linked chains cost too much. The caller compares the keys. */
#ifndef BASE_HASHSET_H
#define BASE_HASHSET_H

#include <stddef.h>
#include <stdint.h>

/* Starts as { 0 }, and holds no memory while it is empty. */
struct hashset {
    void **items;   /* NULL in a free slot */
    uint32_t *tags; /* part of each item's hash, so that a search touches no other item */
    uint32_t count, slots;
};

void hashset_add(struct hashset *index, uint64_t hash, void *item);

/* The item must be there, under this hash. */
void hashset_remove(struct hashset *index, uint64_t hash, const void *item);

/* The next item that may have this hash, or NULL. The cursor starts at 0. */
void *hashset_find(const struct hashset *index, uint64_t hash, size_t *cursor);

/* The next of all items, in an order that no output may depend on, or NULL. The cursor starts at 0,
 * and the index must not change meanwhile. */
void *hashset_next(const struct hashset *index, size_t *cursor);

/* Forgets the items, but does not free them. */
void hashset_clear(struct hashset *index);

#endif
