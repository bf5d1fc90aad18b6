#include "base/deadlines.h"

#include "base/mem.h"

/* A slot holds a copy of the time, since following the pointer for each comparison would miss the
 * CPU's cache. */
struct deadline_slot {
    int64_t due_ms;
    struct deadline *deadline;
};

static void put(struct deadlines *all, struct deadline_slot slot, size_t place)
{
    all->heap[place] = slot;
    slot.deadline->place = place;
}

/* Puts the slot where it belongs, starting from a place that is vacant. */
static void sift(struct deadlines *all, struct deadline_slot slot, size_t place)
{
    const struct deadline_slot *heap = all->heap;

    for (; place > 1 && heap[place / 2].due_ms > slot.due_ms; place /= 2)
        put(all, heap[place / 2], place);
    for (size_t child; (child = place * 2) <= all->count; place = child) {
        child += child < all->count && heap[child + 1].due_ms < heap[child].due_ms;
        if (heap[child].due_ms >= slot.due_ms)
            break;
        put(all, heap[child], place);
    }
    put(all, slot, place);
}

void deadline_set(struct deadlines *all, struct deadline *deadline, int64_t due_ms)
{
    if (!deadline->place && all->count + 1 >= all->room) {
        all->room = all->room ? all->room * 2 : 16;
        all->heap = xreallocarray(all->heap, all->room, sizeof *all->heap);
    }
    deadline->due_ms = due_ms;
    sift(all, (struct deadline_slot){ due_ms, deadline },
         deadline->place ? deadline->place : ++all->count);
}

void deadline_clear(struct deadlines *all, struct deadline *deadline)
{
    struct deadline_slot last;

    if (!deadline->place)
        return;
    last = all->heap[all->count--];
    if (last.deadline != deadline)
        sift(all, last, deadline->place);
    deadline->place = 0;
    if (all->count == 0) {
        free(all->heap);
        *all = (struct deadlines){ 0 };
    }
}

int64_t deadlines_next_ms(const struct deadlines *all)
{
    return all->count > 0 ? all->heap[1].due_ms : INT64_MAX;
}

struct deadline *deadlines_pop(struct deadlines *all, int64_t now_ms)
{
    struct deadline *first =
        all->count > 0 && all->heap[1].due_ms <= now_ms ? all->heap[1].deadline : NULL;

    if (first)
        deadline_clear(all, first);
    return first;
}
