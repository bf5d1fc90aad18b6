#include "base/fair_queue.h"

/* A rank has the number of places held in its high bits. Its low bits hold a counter of changes,
 * which breaks ties by age. */
#define RANK_PER_PLACE (INT64_C(1) << 42)

static struct fair_share *join_child(struct fair_share *parent, const char *name)
{
    struct fair_share *child;

    HASH_FIND_STR(parent->children, name, child);
    if (!child) {
        child = xcalloc(1, sizeof *child);
        child->name = xstrdup(name);
        child->parent = parent;
        TABLE_ADD(parent->children, child->name, child);
    }
    child->users++;
    return child;
}

static void leave_child(struct fair_share *child)
{
    if (--child->users > 0)
        return;
    HASH_DEL(child->parent->children, child);
    free(child->name);
    free(child);
}

static struct fair_queue *queue_of(const struct fair_share *group)
{
    return OWNER_OF(group->parent->parent, struct fair_queue, all);
}

struct fair_share *fair_join(struct fair_queue *queue, const char *tenant, const char *group)
{
    return join_child(join_child(&queue->all, tenant), group);
}

void fair_leave(struct fair_share *group)
{
    struct fair_share *tenant = group->parent;

    work_remove(&queue_of(group)->changed_groups, &group->change);
    leave_child(group);
    leave_child(tenant);
}

static int64_t weight_of(const struct fair_item *item)
{
    return item->weight ? item->weight : 1;
}

static struct fair_item *first_item(const struct fair_share *group)
{
    struct work *work = group->urgent_items.first ? group->urgent_items.first : group->items.first;

    return work ? OWNER_OF(work, struct fair_item, work) : NULL;
}

/* Returns the heap's first element without removing it. The heap must not be empty. */
static struct deadline *peek(struct deadlines *heap)
{
    struct deadline *first = deadlines_pop(heap, INT64_MAX);

    deadline_set(heap, first, first->due_ms);
    return first;
}

static struct fair_share *least_waiting(struct fair_share *parent)
{
    return OWNER_OF(peek(&parent->waiting), struct fair_share, among_waiting);
}

static struct fair_share *largest_holder(struct fair_share *parent)
{
    return OWNER_OF(peek(&parent->holders), struct fair_share, among_holders);
}

static void rank(struct fair_queue *queue, struct fair_share *share, bool used_changed)
{
    struct fair_share *parent = share->parent;
    const int64_t age = queue->changes++ % RANK_PER_PLACE;
    const int64_t key = queue->places ? share->used * RANK_PER_PLACE + age : share->used;

    if (share->waiting.count == 0 && !first_item(share))
        deadline_clear(&parent->waiting, &share->among_waiting);
    else if (used_changed || !share->among_waiting.place)
        deadline_set(&parent->waiting, &share->among_waiting, key);
    if (!queue->places || !used_changed)
        return;
    if (share->used > 0)
        deadline_set(&parent->holders, &share->among_holders, -key);
    else
        deadline_clear(&parent->holders, &share->among_holders);
}

/* Call after any change to a group's items, with the change in what it uses. */
static void update(struct fair_share *group, int64_t change)
{
    struct fair_queue *queue = queue_of(group);

    for (struct fair_share *share = group; share->parent; share = share->parent) {
        /* A tenant or group that was idle starts just ahead of those that have been waiting. */
        if (!queue->places && !share->among_waiting.place && share->used < share->parent->floor)
            share->used = share->parent->floor - 1;
        share->used += change;
        rank(queue, share, change != 0);
    }
    queue->all.used += change;
    if (queue->evicted && first_item(group))
        work_add(&queue->changed_groups, &group->change);
}

void fair_charge(struct fair_share *group, int64_t cost)
{
    update(group, cost);
}

static struct work_queue *list_of(const struct fair_item *item)
{
    if (item->state == FAIR_HOLDING)
        return &item->group->holding_items;
    return item->is_urgent ? &item->group->urgent_items : &item->group->items;
}

void fair_add(struct fair_share *group, struct fair_item *item)
{
    if (item->state != FAIR_IDLE)
        return;
    item->group = group;
    item->state = FAIR_WAITING;
    work_add(list_of(item), &item->work);
    update(group, 0);
}

void fair_remove(struct fair_item *item)
{
    const int64_t held = item->state == FAIR_HOLDING ? weight_of(item) : 0;

    if (item->state == FAIR_IDLE)
        return;
    work_remove(list_of(item), &item->work);
    item->state = FAIR_IDLE;
    update(item->group, -held);
}

static void raise_floor(const struct fair_share *share)
{
    if (share->parent->floor < share->used)
        share->parent->floor = share->used;
}

static struct fair_item *give_turn(struct fair_share *group)
{
    struct fair_item *item = first_item(group);

    raise_floor(group);
    raise_floor(group->parent);
    work_remove(list_of(item), &item->work);
    item->state = FAIR_IDLE;
    update(group, weight_of(item));
    return item;
}

/* Returns the places that it frees. */
static int64_t evict_from(struct fair_share *tenant)
{
    struct fair_share *group = largest_holder(tenant);
    struct fair_item *newest = OWNER_OF(group->holding_items.first->prev, struct fair_item, work);

    work_remove(list_of(newest), &newest->work);
    newest->state = FAIR_WAITING;
    DL_PREPEND(list_of(newest)->first, &newest->work);
    update(group, -weight_of(newest));
    queue_of(group)->evicted(newest);
    return weight_of(newest);
}

/* The margin is twice the weight, so that the loser of a place cannot take it straight back. */
static bool holds_clearly_less(const struct fair_share *share, int64_t weight)
{
    return share->parent->used > 0 &&
           largest_holder(share->parent)->used >= share->used + 2 * weight;
}

static bool make_room(struct fair_queue *queue, struct fair_share *group,
                      const struct fair_item *item)
{
    const int64_t weight = weight_of(item), left = queue->places - queue->all.used - weight;
    struct fair_share *tenant = group->parent;

    if (left >= queue->reserve || queue->all.used == 0)
        return true;
    if (!queue->evicted)
        return tenant->used <= left;
    if (item->is_brief && group->used <= left)
        return true;
    if (holds_clearly_less(tenant, weight))
        tenant = largest_holder(&queue->all);
    else if (!holds_clearly_less(group, weight))
        return false;
    for (int64_t freed = 0; freed < weight;)
        freed += evict_from(tenant);
    return true;
}

static struct fair_item *give_place(struct fair_queue *queue, struct fair_share *group)
{
    struct fair_item *item = first_item(group);

    if (!item || !make_room(queue, group, item))
        return NULL;
    work_remove(list_of(item), &item->work);
    item->state = FAIR_HOLDING;
    work_add(list_of(item), &item->work);
    update(group, weight_of(item));
    return item;
}

struct fair_item *fair_next(struct fair_queue *queue)
{
    struct fair_share *group;
    struct fair_item *item;

    if (!fair_has_waiting(queue))
        return NULL;
    group = least_waiting(least_waiting(&queue->all));
    if (!queue->places)
        return give_turn(group);
    item = give_place(queue, group);

    /* A group that holds few places may take one even if its tenant is not the next in turn. */
    while (!item && queue->changed_groups.first)
        item = give_place(queue,
                          OWNER_OF(work_next(&queue->changed_groups), struct fair_share, change));
    return item;
}
