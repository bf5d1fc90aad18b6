/* Decides which endpoint goes in which slice. Slice sizes and the number of writes follow
 * Kubernetes' controller. Unlike in that controller, a slice whose ports change keeps its own
 * endpoints. */
#include "slices/layout.h"

static void place(struct slice *slice, struct slice_entry *entry)
{
    entry->slice = slice;
    entries_push(&slice->entries, entry);
}

/* Frees the dropped entries among the unassigned, and forgets those that have found a slice. */
static void compact_unassigned(struct slice_set *slice_set)
{
    struct slice_entries *unassigned = &slice_set->unassigned;
    size_t kept = 0;

    for (size_t i = 0; i < unassigned->count; i++) {
        struct slice_entry *entry = unassigned->items[i];

        if (!entry->group)
            slice_set_free_entry(slice_set, entry);
        else if (!entry->slice)
            unassigned->items[kept++] = entry;
    }
    unassigned->count = kept;
    if (kept == 0) {
        free(unassigned->items);
        *unassigned = (struct slice_entries){ 0 };
    }
}

static bool is_adoptable(const struct slice *slice)
{
    return slice_has_owner(slice) && slice->live->family != FAMILY_COUNT;
}

static bool someone_else_laid_it_out(const struct slice_set *slice_set)
{
    const struct slice *slice;
    uint64_t content = 0;
    bool foreign = false;

    DL_FOREACH(slice_set->slices, slice) {
        if (slice->live && slice->live->foreign && is_adoptable(slice))
            foreign = true;
    }
    if (!foreign)
        return false;
    DL_FOREACH(slice_set->slices, slice) {
        if (is_adoptable(slice))
            content += slice->live->content;
    }
    return content == slice_set->content;
}

struct lookup_item {
    uint64_t identity;
    struct slice_entry *entry;
};

/* The unassigned entries, sorted by identity. */
struct lookup_table {
    struct lookup_item *items;
    size_t count;
};

static int by_identity(const void *left, const void *right)
{
    const struct lookup_item *a = left, *b = right;

    if (a->identity != b->identity)
        return a->identity < b->identity ? -1 : 1;
    return (a->entry->id > b->entry->id) - (a->entry->id < b->entry->id);
}

static struct lookup_table sort_by_identity(const struct slice_entries *unassigned)
{
    struct lookup_item *items = scratch_array(unassigned->count, sizeof *items);

    for (size_t i = 0; i < unassigned->count; i++)
        items[i] =
            (struct lookup_item){ entry_identity(unassigned->items[i]), unassigned->items[i] };
    qsort(items, unassigned->count, sizeof *items, by_identity);
    return (struct lookup_table){ items, unassigned->count };
}

/* An unplaced entry with this identity: of this group, or of any if group is NULL. */
static struct slice_entry *look_up(struct lookup_table lookup_table, uint64_t identity,
                                   const uint64_t *group)
{
    size_t low = 0, high = lookup_table.count;

    while (low < high) {
        const size_t middle = low + (high - low) / 2;

        if (lookup_table.items[middle].identity < identity)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < lookup_table.count && lookup_table.items[low].identity == identity; low++) {
        struct slice_entry *entry = lookup_table.items[low].entry;

        if (!entry->slice && (!group || entry->group->hash == *group))
            return entry;
    }
    return NULL;
}

static void adopt_slice(struct slice *slice, struct lookup_table lookup_table)
{
    struct live_slice *live = slice->live;
    struct port_group *group;

    slice->dirty = live->labels_hash != slice->slice_set->labels_hash || live->count == 0;
    for (size_t i = 0; i < live->count; i++) {
        struct slice_entry *entry =
            look_up(lookup_table, live->endpoints[i].identity, &live->group_hash);

        if (entry)
            place(slice, entry);
        if (!entry || entry->value != live->endpoints[i].value)
            slice->dirty = true;
    }
    group = slice_set_hold_group(slice->slice_set, live->family,
                                 ports_read(json_tree(span_of(live->ports))));
    slice_assign_group(slice, group);
    slice_set_release_group(slice->slice_set, group);
    if (strcmp(group->ports, live->ports) != 0)
        text_replace(&slice->ports, live->ports);
    slice->touched = true;
    live->foreign = false;
}

/* Endpoints whose ports have changed start from the slice that they are in, like any other move. */
static void adopt_movers(struct slice *slice, struct lookup_table lookup_table)
{
    for (size_t i = 0; slice->dirty && i < slice->live->count; i++) {
        struct slice_entry *entry = look_up(lookup_table, slice->live->endpoints[i].identity, NULL);

        if (entry)
            place(slice, entry);
    }
}

static int by_name(const struct slice *a, const struct slice *b)
{
    return strcmp(a->name, b->name);
}

static void adopt(struct slice_set *slice_set)
{
    struct lookup_table lookup_table;
    struct slice *slice;

    DL_SORT(slice_set->slices, by_name);
    DL_FOREACH(slice_set->slices, slice)
        slice_evict(slice);
    compact_unassigned(slice_set);
    lookup_table = sort_by_identity(&slice_set->unassigned);
    DL_FOREACH(slice_set->slices, slice) {
        if (is_adoptable(slice))
            adopt_slice(slice, lookup_table);
    }
    DL_FOREACH(slice_set->slices, slice) {
        if (is_adoptable(slice))
            adopt_movers(slice, lookup_table);
    }
    compact_unassigned(slice_set);
    slice_set->adopted = true;
}

/* A slice with nothing left to list. It is reused, or else removed. */
struct empty_slice {
    struct slice *slice;
    struct slice_entry **movers; /* what it listed that now belongs to another group */
    size_t mover_count;
};

struct empty_slices {
    struct empty_slice *items;
    size_t count;
};

/* Takes out of a slice what no longer belongs in it. */
static struct empty_slice prune(struct slice *slice)
{
    struct slice_entries *list = &slice->entries;
    struct empty_slice empty_slice = { slice,
                                       scratch_array(list->count, sizeof(struct slice_entry *)),
                                       0 };
    size_t kept = 0;

    for (size_t i = 0; i < list->count; i++) {
        struct slice_entry *entry = list->items[i];

        if (entry->group == slice->group) {
            list->items[kept++] = entry;
            continue;
        }
        entry->slice = NULL;
        entries_push(&slice->slice_set->unassigned, entry);
        if (entry->group)
            empty_slice.movers[empty_slice.mover_count++] = entry;
    }
    list->count = kept;
    return empty_slice;
}

static struct empty_slices prune_all(struct slice_set *slice_set)
{
    struct empty_slices empty_slices = { 0 };
    struct slice *slice;
    size_t total;

    DL_COUNT(slice_set->slices, slice, total);
    empty_slices.items = scratch_array(total, sizeof *empty_slices.items);
    DL_FOREACH(slice_set->slices, slice) {
        if (slice->group && (slice->dirty || slice->entries.count == 0)) {
            const struct empty_slice empty_slice = prune(slice);

            if (slice->entries.count == 0)
                empty_slices.items[empty_slices.count++] = empty_slice;
        }
    }
    compact_unassigned(slice_set);
    return empty_slices;
}

/* The unassigned entries of one group, and how far the handing out has come. */
struct queue {
    struct slice_set *slice_set;
    struct port_group *group;
    size_t next, left;
};

static struct slice_entry *queue_peek(struct queue *queue)
{
    struct slice_entry **items = queue->slice_set->unassigned.items;

    while (items[queue->next]->slice || items[queue->next]->group != queue->group)
        queue->next++;
    return items[queue->next];
}

static bool has_room(const struct slice *slice, size_t more)
{
    return slice->entries.count + more <= slice->slice_set->reconciler->rules.max_endpoints;
}

static void fill(struct slice *slice, struct queue *queue)
{
    for (; queue->left > 0 && has_room(slice, 1); queue->left--)
        place(slice, queue_peek(queue));
    slice->dirty = true;
}

/* The fullest of the group's non-empty slices that has room for "more" endpoints, among either the
 * dirty or the clean ones. */
static struct slice *fullest(const struct queue *queue, bool dirty, size_t more)
{
    struct slice *slice, *best = NULL;

    DL_FOREACH(queue->slice_set->slices, slice) {
        if (slice->group == queue->group && slice->dirty == dirty && slice->entries.count > 0 &&
            has_room(slice, more) && (!best || slice->entries.count > best->entries.count))
            best = slice;
    }
    return best;
}

static size_t movers_to(const struct empty_slice *empty_slice, const struct port_group *group)
{
    size_t count = 0;

    for (size_t i = 0; i < empty_slice->mover_count; i++)
        count += empty_slice->movers[i]->group == group && !empty_slice->movers[i]->slice;
    return count;
}

/* Claims the empty slice that suits the group best: one that needs no write, or else the one that
 * listed most of the group's endpoints. */
static struct empty_slice claim(struct empty_slices *empty_slices, const struct port_group *group)
{
    struct empty_slice *best = NULL, claimed = { 0 };
    size_t best_score = 0;

    for (size_t i = 0; i < empty_slices->count; i++) {
        struct empty_slice *empty_slice = &empty_slices->items[i];
        const struct slice *slice = empty_slice->slice;
        size_t score = 1 + 2 * movers_to(empty_slice, group);

        score += slice->group == group && (!slice->live || slice->live->count == 0);
        if (slice->group->family == group->family && score > best_score) {
            best = empty_slice;
            best_score = score;
        }
    }
    if (best) {
        claimed = *best;
        *best = empty_slices->items[--empty_slices->count];
    }
    return claimed;
}

/* Reuses an empty slice, starting it with the endpoints that it already lists. NULL if there is
 * none. */
static struct slice *recycle(struct empty_slices *empty_slices, struct queue *queue)
{
    const struct empty_slice empty_slice = claim(empty_slices, queue->group);

    if (!empty_slice.slice)
        return NULL;
    slice_assign_group(empty_slice.slice, queue->group);
    for (size_t i = 0; i < empty_slice.mover_count && has_room(empty_slice.slice, 1); i++) {
        if (empty_slice.movers[i]->group == queue->group && !empty_slice.movers[i]->slice) {
            place(empty_slice.slice, empty_slice.movers[i]);
            queue->left--;
        }
    }
    empty_slice.slice->dirty = true;
    return empty_slice.slice;
}

/* If only a limited number of endpoints may be ready (demote_first), every replica gives a new
 * slice the same name, whatever it lists. A create that arrives late is then refused, and cannot
 * add a second slice beside the first. */
static struct slice *create(struct slice_set *slice_set, struct port_group *group, uint64_t seed)
{
    struct slice *slice = slice_new(
        slice_set, slice_set->demote_first ? group->family : hash_number(group->hash, seed));

    slice_assign_group(slice, group);
    slice->dirty = true;
    return slice;
}

static void assign_group(struct queue *queue, struct empty_slices *empty_slices)
{
    const size_t max = queue->slice_set->reconciler->rules.max_endpoints;
    struct slice *slice, *best_fit, **recycled;
    size_t fresh, reused = 0;

    while (queue->left > 0 && (slice = fullest(queue, true, 1)))
        fill(slice, queue);
    best_fit = queue->left % max ? fullest(queue, false, queue->left % max) : NULL;
    fresh = queue->left / max + (queue->left % max && !best_fit);
    recycled = scratch_array(fresh, sizeof(struct slice *));
    while (reused < fresh && (recycled[reused] = recycle(empty_slices, queue)))
        reused++;
    for (size_t i = 0; i < reused; i++)
        fill(recycled[i], queue);
    for (size_t i = reused; i < fresh && queue->left > 0 && !queue->slice_set->terminating; i++)
        fill(create(queue->slice_set, queue->group, entry_identity(queue_peek(queue))), queue);
    if (best_fit && queue->left > 0)
        fill(best_fit, queue);
}

static bool has_endpoints(const struct slice_set *slice_set, enum family family)
{
    const struct slice *slice;

    DL_FOREACH(slice_set->slices, slice) {
        if (slice->entries.count > 0 && slice->group->family == family)
            return true;
    }
    return false;
}

static void add_placeholder(struct slice_set *slice_set, enum family family,
                            struct empty_slices *empty_slices)
{
    struct port_group *group = slice_set_hold_group(slice_set, family, (struct ports){ 0 });
    struct slice *slice = claim(empty_slices, group).slice;

    if (slice) {
        slice_assign_group(slice, group);
        slice->touched = true;
    } else if (!slice_set->terminating) {
        create(slice_set, group, 0);
    }
    slice_set_release_group(slice_set, group);
}

void slice_set_lay_out(struct slice_set *slice_set)
{
    struct empty_slices empty_slices;
    struct port_group *group;

    if (!slice_set->adopted || someone_else_laid_it_out(slice_set))
        adopt(slice_set);
    empty_slices = prune_all(slice_set);
    DL_FOREACH(slice_set->groups, group) {
        struct queue queue = { .slice_set = slice_set, .group = group };

        for (size_t i = 0; i < slice_set->unassigned.count; i++)
            queue.left += slice_set->unassigned.items[i]->group == group;
        if (queue.left > 0)
            assign_group(&queue, &empty_slices);
    }
    compact_unassigned(slice_set);
    for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++)
        if (slice_set->placeholders & FAMILY_BIT(family) && !has_endpoints(slice_set, family))
            add_placeholder(slice_set, family, &empty_slices);
    for (size_t i = 0; i < empty_slices.count; i++)
        slice_evict(empty_slices.items[i].slice);
}
