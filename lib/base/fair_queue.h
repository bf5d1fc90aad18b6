/* A queue that is fair among tenants first, and then among the groups of each tenant. Within a
 * group it is first in, first out. It reads no clock. It shares out one of two things:
 *
 * Turns, if "places" is 0. The tenant and group that have been charged least go next. Being idle
 * earns no credit.
 *
 * Places, such as slots for probes. An item holds its place from fair_next until fair_remove. The
 * tenant and group that hold the fewest go next. The last few places are a reserve, so that tenants
 * whose items hang cannot shut the others out. */
#ifndef BASE_FAIR_QUEUE_H
#define BASE_FAIR_QUEUE_H

#include "base/deadlines.h"
#include "base/workqueue.h"

enum fair_state { FAIR_IDLE, FAIR_WAITING, FAIR_HOLDING };

/* To embed in its owner. Starts as { 0 }. Set the last three only while it is idle. */
struct fair_item {
    struct work work;
    struct fair_share *group;
    enum fair_state state;
    uint16_t weight; /* the places that it takes, or the cost of its turn; 0 counts as 1 */
    bool is_urgent;  /* it goes before the others of its group */
    bool is_brief;   /* it is expected to give its place back soon */
};

/* A group, a tenant, or the whole queue. Private. */
struct fair_share {
    UT_hash_handle hh;
    char *name;
    struct fair_share *parent, *children;
    size_t users;
    int64_t used;  /* places held, or all charges so far */
    int64_t floor; /* the charges of the child that last had a turn */
    struct deadline among_waiting, among_holders; /* in the parent's heaps */
    struct deadlines waiting, holders;            /* of children: least first, and most first */
    struct work_queue urgent_items, items, holding_items;
    struct work change;
};

/* Starts as { 0 }, or with the first three set. It holds no memory once every group has left. */
struct fair_queue {
    int64_t places, reserve; /* the reserve is part of the places */

    /* If this callback is NULL, a tenant may use the reserve while it holds no more places than
     * would stay free.
     *
     * If it is set, the reserve is for brief items, and a tenant or group that holds clearly fewer
     * places than another takes a place from it. The newest item of the largest group loses its
     * place. That item is waiting again when the callback runs. The callback must not change this
     * queue. */
    void (*evicted)(struct fair_item *item);

    struct fair_share all;
    struct work_queue changed_groups;
    int64_t changes;
};

/* Finds or makes a group. Each fair_join needs a fair_leave. Before the last of those, all of the
 * group's items must be idle. */
struct fair_share *fair_join(struct fair_queue *queue, const char *tenant, const char *group);
void fair_leave(struct fair_share *group);

/* Does nothing unless the item is idle. */
void fair_add(struct fair_share *group, struct fair_item *item);

/* Makes the item idle, whether it waits or holds a place. */
void fair_remove(struct fair_item *item);

/* Returns the next item, which has now had its turn or holds a place. NULL if none is waiting, or
 * none may start. */
struct fair_item *fair_next(struct fair_queue *queue);

/* For turns whose cost is known only afterwards. */
void fair_charge(struct fair_share *group, int64_t cost);

static inline bool fair_has_waiting(const struct fair_queue *queue)
{
    return queue->all.waiting.count > 0;
}

#endif
