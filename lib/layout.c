/* Decides which endpoint goes in which slice. Slice sizes and the number of writes follow the
 * upstream controller; unlike there, a slice whose ports change keeps its own endpoints. */
#include "packer.h"

static void place(struct slice *slice, struct entry *entry)
{
    entry->slice = slice;
    entries_push(&slice->entries, entry);
}

/* Frees the dropped entries among the homeless, and forgets those that have found a slice. */
static void tidy_homeless(struct packer *packer)
{
    struct entries *homeless = &packer->homeless;
    size_t kept = 0;

    for (size_t i = 0; i < homeless->count; i++) {
        struct entry *entry = homeless->items[i];

        if (!entry->group)
            packer_free_entry(packer, entry);
        else if (!entry->slice)
            homeless->items[kept++] = entry;
    }
    homeless->count = kept;
    if (kept == 0) {
        free(homeless->items);
        *homeless = (struct entries){ 0 };
    }
}

static bool is_adoptable(const struct slice *slice)
{
    return slice_has_owner(slice) && slice->live->family != FAMILY_COUNT;
}

static bool someone_else_laid_it_out(const struct packer *packer)
{
    const struct slice *slice;
    uint64_t meaning = 0;
    bool foreign = false;

    DL_FOREACH(packer->slices, slice) {
        if (slice->live && slice->live->foreign && is_adoptable(slice))
            foreign = true;
    }
    if (!foreign)
        return false;
    DL_FOREACH(packer->slices, slice) {
        if (is_adoptable(slice))
            meaning += slice->live->meaning;
    }
    return meaning == packer->meaning;
}

struct catalogue_item {
    uint64_t identity;
    struct entry *entry;
};

/* The homeless entries, sorted by identity. */
struct catalogue {
    struct catalogue_item *items;
    size_t count;
};

static int by_identity(const void *left, const void *right)
{
    const struct catalogue_item *a = left, *b = right;

    if (a->identity != b->identity)
        return a->identity < b->identity ? -1 : 1;
    return (a->entry->id > b->entry->id) - (a->entry->id < b->entry->id);
}

static struct catalogue catalogue_of(const struct entries *homeless)
{
    struct catalogue_item *items = scratch_array(homeless->count, sizeof *items);

    for (size_t i = 0; i < homeless->count; i++)
        items[i] = (struct catalogue_item){ homeless->items[i]->identity, homeless->items[i] };
    qsort(items, homeless->count, sizeof *items, by_identity);
    return (struct catalogue){ items, homeless->count };
}

/* An unplaced entry with this identity: of this group, or of any if group is NULL. */
static struct entry *look_up(struct catalogue catalogue, uint64_t identity, const uint64_t *group)
{
    size_t low = 0, high = catalogue.count;

    while (low < high) {
        const size_t middle = low + (high - low) / 2;

        if (catalogue.items[middle].identity < identity)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < catalogue.count && catalogue.items[low].identity == identity; low++) {
        struct entry *entry = catalogue.items[low].entry;

        if (!entry->slice && (!group || entry->group->hash == *group))
            return entry;
    }
    return NULL;
}

static void adopt_slice(struct slice *slice, struct catalogue catalogue)
{
    struct live_slice *live = slice->live;
    struct port_group *group;

    slice->dirty = live->labels_hash != slice->packer->labels_hash || live->count == 0;
    for (size_t i = 0; i < live->count; i++) {
        struct entry *entry = look_up(catalogue, live->endpoints[i].identity, &live->group_hash);

        if (entry)
            place(slice, entry);
        if (!entry || entry->value != live->endpoints[i].value)
            slice->dirty = true;
    }
    group =
        packer_hold_group(slice->packer, live->family, ports_read(json_tree(span_of(live->ports))));
    slice_set_group(slice, group);
    packer_release_group(slice->packer, group);
    if (strcmp(group->ports, live->ports) != 0)
        text_replace(&slice->ports, live->ports);
    slice->touched = true;
    live->foreign = false;
}

/* Endpoints whose ports have changed start from the slice that they are in, like any other move. */
static void adopt_movers(struct slice *slice, struct catalogue catalogue)
{
    for (size_t i = 0; slice->dirty && i < slice->live->count; i++) {
        struct entry *entry = look_up(catalogue, slice->live->endpoints[i].identity, NULL);

        if (entry)
            place(slice, entry);
    }
}

static int by_name(const struct slice *a, const struct slice *b)
{
    return strcmp(a->name, b->name);
}

static void adopt(struct packer *packer)
{
    struct catalogue catalogue;
    struct slice *slice;

    DL_SORT(packer->slices, by_name);
    DL_FOREACH(packer->slices, slice)
        slice_evict(slice);
    tidy_homeless(packer);
    catalogue = catalogue_of(&packer->homeless);
    DL_FOREACH(packer->slices, slice) {
        if (is_adoptable(slice))
            adopt_slice(slice, catalogue);
    }
    DL_FOREACH(packer->slices, slice) {
        if (is_adoptable(slice))
            adopt_movers(slice, catalogue);
    }
    tidy_homeless(packer);
    packer->seeded = true;
}

/* A slice with nothing left to list. It is reused, or else removed. */
struct vacancy {
    struct slice *slice;
    struct entry **movers; /* what it listed that now belongs to another group */
    size_t mover_count;
};

struct vacancies {
    struct vacancy *items;
    size_t count;
};

/* Takes out of a slice what no longer belongs in it. */
static struct vacancy sift(struct slice *slice)
{
    struct entries *list = &slice->entries;
    struct vacancy vacancy = { slice, scratch_array(list->count, sizeof(struct entry *)), 0 };
    size_t kept = 0;

    for (size_t i = 0; i < list->count; i++) {
        struct entry *entry = list->items[i];

        if (entry->group == slice->group) {
            list->items[kept++] = entry;
            continue;
        }
        entry->slice = NULL;
        entries_push(&slice->packer->homeless, entry);
        if (entry->group)
            vacancy.movers[vacancy.mover_count++] = entry;
    }
    list->count = kept;
    return vacancy;
}

static struct vacancies sift_all(struct packer *packer)
{
    struct vacancies vacancies = { 0 };
    struct slice *slice;
    size_t total;

    DL_COUNT(packer->slices, slice, total);
    vacancies.items = scratch_array(total, sizeof *vacancies.items);
    DL_FOREACH(packer->slices, slice) {
        if (slice->group && (slice->dirty || slice->entries.count == 0)) {
            const struct vacancy vacancy = sift(slice);

            if (slice->entries.count == 0)
                vacancies.items[vacancies.count++] = vacancy;
        }
    }
    tidy_homeless(packer);
    return vacancies;
}

/* The homeless of one group, and how far the handing out has come. */
struct queue {
    struct packer *packer;
    struct port_group *group;
    size_t next, left;
};

static struct entry *queue_peek(struct queue *queue)
{
    struct entry **items = queue->packer->homeless.items;

    while (items[queue->next]->slice || items[queue->next]->group != queue->group)
        queue->next++;
    return items[queue->next];
}

static bool has_room(const struct slice *slice, size_t more)
{
    return slice->entries.count + more <= slice->packer->packing->rules.max_endpoints;
}

static void fill(struct slice *slice, struct queue *queue)
{
    for (; queue->left > 0 && has_room(slice, 1); queue->left--)
        place(slice, queue_peek(queue));
    slice->dirty = true;
}

/* Of the group's dirty or clean slices in use, the fullest that has room for that many more. */
static struct slice *fullest(const struct queue *queue, bool dirty, size_t more)
{
    struct slice *slice, *best = NULL;

    DL_FOREACH(queue->packer->slices, slice) {
        if (slice->group == queue->group && slice->dirty == dirty && slice->entries.count > 0 &&
            has_room(slice, more) && (!best || slice->entries.count > best->entries.count))
            best = slice;
    }
    return best;
}

static size_t movers_to(const struct vacancy *vacancy, const struct port_group *group)
{
    size_t count = 0;

    for (size_t i = 0; i < vacancy->mover_count; i++)
        count += vacancy->movers[i]->group == group && !vacancy->movers[i]->slice;
    return count;
}

/* Claims the vacancy that suits the group best: one that needs no write, or else the one that
 * listed most of the group's endpoints. */
static struct vacancy claim(struct vacancies *vacancies, const struct port_group *group)
{
    struct vacancy *best = NULL, claimed = { 0 };
    size_t best_score = 0;

    for (size_t i = 0; i < vacancies->count; i++) {
        struct vacancy *vacancy = &vacancies->items[i];
        const struct slice *slice = vacancy->slice;
        size_t score = 1 + 2 * movers_to(vacancy, group);

        score += slice->group == group && (!slice->live || slice->live->count == 0);
        if (slice->group->family == group->family && score > best_score) {
            best = vacancy;
            best_score = score;
        }
    }
    if (best) {
        claimed = *best;
        *best = vacancies->items[--vacancies->count];
    }
    return claimed;
}

/* Reuses a vacancy, starting it with the endpoints that it already lists. NULL if there is none. */
static struct slice *recycle(struct vacancies *vacancies, struct queue *queue)
{
    const struct vacancy vacancy = claim(vacancies, queue->group);

    if (!vacancy.slice)
        return NULL;
    slice_set_group(vacancy.slice, queue->group);
    for (size_t i = 0; i < vacancy.mover_count && has_room(vacancy.slice, 1); i++) {
        if (vacancy.movers[i]->group == queue->group && !vacancy.movers[i]->slice) {
            place(vacancy.slice, vacancy.movers[i]);
            queue->left--;
        }
    }
    vacancy.slice->dirty = true;
    return vacancy.slice;
}

static struct slice *create(struct packer *packer, struct port_group *group, uint64_t seed)
{
    struct slice *slice = packing_new_slice(packer, hash_number(group->hash, seed));

    slice_set_group(slice, group);
    slice->dirty = true;
    return slice;
}

static void house(struct queue *queue, struct vacancies *vacancies)
{
    const size_t max = queue->packer->packing->rules.max_endpoints;
    struct slice *slice, *best_fit, **recycled;
    size_t fresh, reused = 0;

    while (queue->left > 0 && (slice = fullest(queue, true, 1)))
        fill(slice, queue);
    best_fit = queue->left % max ? fullest(queue, false, queue->left % max) : NULL;
    fresh = queue->left / max + (queue->left % max && !best_fit);
    recycled = scratch_array(fresh, sizeof(struct slice *));
    while (reused < fresh && (recycled[reused] = recycle(vacancies, queue)))
        reused++;
    for (size_t i = 0; i < reused; i++)
        fill(recycled[i], queue);
    for (size_t i = reused; i < fresh && queue->left > 0 && !queue->packer->terminating; i++)
        fill(create(queue->packer, queue->group, queue_peek(queue)->identity), queue);
    if (best_fit && queue->left > 0)
        fill(best_fit, queue);
}

static bool has_endpoints(const struct packer *packer, enum family family)
{
    const struct slice *slice;

    DL_FOREACH(packer->slices, slice) {
        if (slice->entries.count > 0 && slice->group->family == family)
            return true;
    }
    return false;
}

static void hold_place(struct packer *packer, enum family family, struct vacancies *vacancies)
{
    struct port_group *group = packer_hold_group(packer, family, (struct ports){ 0 });
    struct slice *slice = claim(vacancies, group).slice;

    if (slice) {
        slice_set_group(slice, group);
        slice->touched = true;
    } else if (!packer->terminating) {
        create(packer, group, 0);
    }
    packer_release_group(packer, group);
}

void packer_lay_out(struct packer *packer)
{
    struct vacancies vacancies;
    struct port_group *group;

    if (!packer->seeded || someone_else_laid_it_out(packer))
        adopt(packer);
    vacancies = sift_all(packer);
    DL_FOREACH(packer->groups, group) {
        struct queue queue = { .packer = packer, .group = group };

        for (size_t i = 0; i < packer->homeless.count; i++)
            queue.left += packer->homeless.items[i]->group == group;
        if (queue.left > 0)
            house(&queue, &vacancies);
    }
    tidy_homeless(packer);
    for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++)
        if (packer->placeholders & FAMILY_BIT(family) && !has_endpoints(packer, family))
            hold_place(packer, family, &vacancies);
    for (size_t i = 0; i < vacancies.count; i++)
        slice_evict(vacancies.items[i].slice);
}
