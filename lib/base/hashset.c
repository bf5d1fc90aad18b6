/* Open addressing with linear probing, at most four fifths full. */
#include "base/hashset.h"

#include "base/mem.h"

enum { FIRST_SLOTS = 8 };

static uint32_t tag_of(uint64_t hash)
{
    return (uint32_t)(hash ^ hash >> 32) | 1U << 31; /* never 0, which marks a free slot */
}

static void place(struct hashset *index, uint32_t tag, void *item)
{
    uint32_t slot = tag & (index->slots - 1);

    while (index->tags[slot])
        slot = (slot + 1) & (index->slots - 1);
    index->tags[slot] = tag;
    index->items[slot] = item;
    index->count++;
}

static void grow(struct hashset *index)
{
    struct hashset old = *index;

    *index = (struct hashset){ .slots = old.slots ? 2 * old.slots : FIRST_SLOTS };
    index->items = xcalloc(index->slots, sizeof *index->items + sizeof *index->tags);
    index->tags = (uint32_t *)(index->items + index->slots);
    for (uint32_t slot = 0; slot < old.slots; slot++)
        if (old.tags[slot])
            place(index, old.tags[slot], old.items[slot]);
    hashset_clear(&old);
}

void hashset_add(struct hashset *index, uint64_t hash, void *item)
{
    if (index->count >= (uint64_t)index->slots * 4 / 5)
        grow(index);
    place(index, tag_of(hash), item);
}

void hashset_remove(struct hashset *index, uint64_t hash, const void *item)
{
    const uint32_t mask = index->slots - 1;
    uint32_t hole = tag_of(hash) & mask;

    while (index->items[hole] != item)
        hole = (hole + 1) & mask;
    /* A search stops at a free slot, so each later item whose search would cross the hole moves
     * back into it. */
    for (uint32_t slot = (hole + 1) & mask; index->tags[slot]; slot = (slot + 1) & mask) {
        if (((slot - index->tags[slot]) & mask) >= ((slot - hole) & mask)) {
            index->tags[hole] = index->tags[slot];
            index->items[hole] = index->items[slot];
            hole = slot;
        }
    }
    index->tags[hole] = 0;
    index->items[hole] = NULL;
    if (--index->count == 0)
        hashset_clear(index);
}

void *hashset_find(const struct hashset *index, uint64_t hash, size_t *cursor)
{
    const uint32_t tag = tag_of(hash);

    while (index->count > 0) {
        const size_t slot = (tag + (*cursor)++) & (index->slots - 1);

        if (!index->tags[slot])
            break;
        if (index->tags[slot] == tag)
            return index->items[slot];
    }
    return NULL;
}

void *hashset_next(const struct hashset *index, size_t *cursor)
{
    while (*cursor < index->slots)
        if (index->items[(*cursor)++])
            return index->items[*cursor - 1];
    return NULL;
}

void hashset_clear(struct hashset *index)
{
    free(index->items);
    *index = (struct hashset){ 0 };
}
