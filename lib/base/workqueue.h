/* A first-in, first-out queue that holds an item at most once, however often it is added. */
#ifndef BASE_WORKQUEUE_H
#define BASE_WORKQUEUE_H

#include <stdbool.h>

#include "base/hash.h"

/* To embed in its owner. Starts as { 0 }. */
struct work {
    struct work *prev, *next; /* prev is NULL while it is not queued */
};

/* Starts as { 0 }. */
struct work_queue {
    struct work *first;
};

static inline bool work_is_queued(const struct work *work)
{
    return work->prev != NULL;
}

static inline void work_add(struct work_queue *queue, struct work *work)
{
    if (!work_is_queued(work))
        DL_APPEND(queue->first, work);
}

static inline void work_remove(struct work_queue *queue, struct work *work)
{
    if (work_is_queued(work))
        DL_DELETE(queue->first, work);
    *work = (struct work){ 0 };
}

/* Removes and returns the oldest item, or NULL. */
static inline struct work *work_next(struct work_queue *queue)
{
    struct work *work = queue->first;

    if (work)
        work_remove(queue, work);
    return work;
}

#endif
