/* Deadlines in a binary heap, earliest first. It reads no clock. */
#ifndef BASE_DEADLINES_H
#define BASE_DEADLINES_H

#include <stddef.h>
#include <stdint.h>

/* To embed in its owner. Starts as { 0 }. */
struct deadline {
    int64_t due_ms;
    size_t place; /* in the heap, from 1; 0 while it is not set */
};

/* Starts as { 0 }, and holds no memory while it is empty. */
struct deadlines {
    struct deadline_slot *heap;
    size_t count, room;
};

/* Replaces an earlier setting. */
void deadline_set(struct deadlines *all, struct deadline *deadline, int64_t due_ms);
void deadline_clear(struct deadlines *all, struct deadline *deadline);

/* When the earliest is due, or INT64_MAX. */
int64_t deadlines_next_ms(const struct deadlines *all);

/* Clears and returns the earliest if it is due. Otherwise NULL. */
struct deadline *deadlines_pop(struct deadlines *all, int64_t now_ms);

#endif
