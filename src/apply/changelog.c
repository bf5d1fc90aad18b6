#include "changelog.h"

#include "addr.h"

enum { MAX_NAMED = 10 /* of each sign, on one line */ };

static bool quiet;

const struct opt changelog_options[] = {
    { "quiet", NULL, "do not log each change on stderr", .flag = &quiet },
    { 0 },
};

struct diff {
    const struct item *item;
    const struct roster *before, *after;
    const struct verdicts *verdicts;
    struct buf text;
};

/* An endpoint that only moves between slices is no change to the Service. */
static bool is_ready_elsewhere(const struct item *item, uint64_t id, bool lastingly)
{
    for (struct item *other = item->kin->items; other; other = other->next_kin)
        if (other != item && roster_is_ready(item_wanted_roster(other), id) >= lastingly &&
            roster_is_ready(item_live_roster(other), id))
            return true;
    return false;
}

static const char *service_key(const struct item *item)
{
    return item->kin->service ? item->kin->key : table_key(item->id.namespace, item->id.name);
}

struct change {
    struct addr order;
    const char *address;
    bool still_listed;
};

static int by_address(const void *left, const void *right)
{
    const struct change *a = left, *b = right;

    return memcmp(&a->order, &b->order, sizeof a->order);
}

static void add_change(struct diff *diff, const struct change *change, bool gained)
{
    const char *reason =
        verdicts_reason(diff->verdicts, service_key(diff->item), change->address, gained);

    if (!reason && !gained && change->still_listed)
        reason = "not ready";
    buf_printf(&diff->text, "%s%c%s", diff->text.len ? ", " : "", gained ? '+' : '-',
               change->address);
    if (reason)
        buf_printf(&diff->text, " (%s)", reason);
}

static void add_changes(struct diff *diff, bool gained)
{
    const struct roster *with = gained ? diff->after : diff->before;
    const struct roster *without = gained ? diff->before : diff->after;
    struct change *changes = scratch_alloc((with->ready + 1) * sizeof *changes);
    size_t count = 0;

    for (const struct listed *one = with->items; one < with->items + with->count; one++) {
        if (!one->ready || roster_is_ready(without, one->id) ||
            is_ready_elsewhere(diff->item, one->id, !gained))
            continue;
        changes[count] = (struct change){ .address = roster_address(with, one),
                                          .still_listed = roster_find(without, one->id) != NULL };
        addr_parse(changes[count].address, &changes[count].order);
        count++;
    }
    qsort(changes, count, sizeof *changes, by_address);
    for (size_t i = 0; i < count && i < MAX_NAMED; i++)
        add_change(diff, &changes[i], gained);
    if (count > MAX_NAMED)
        buf_printf(&diff->text, ", %c%zu more", gained ? '+' : '-', count - MAX_NAMED);
}

static char *endpoints_line(const struct step *step, const struct verdicts *verdicts)
{
    struct item *item = step->task->item;
    struct diff diff = { .item = item,
                         .before = item_live_roster(item),
                         .after =
                             step->in_part ? doc_roster(step->wanted) : item_wanted_roster(item),
                         .verdicts = verdicts };
    const char *changes;

    add_changes(&diff, true);
    add_changes(&diff, false);
    changes = buf_to_scratch(&diff.text);
    return *changes ? xstrdup(scratch_printf("%s: %s", service_key(item), changes)) : NULL;
}

char *changelog_line(const struct step *step, const struct verdicts *verdicts)
{
    static const char *const done[ACTION_COUNT] = { [ACTION_CREATE] = "created",
                                                    [ACTION_UPDATE] = "updated",
                                                    [ACTION_PATCH] = "patched",
                                                    [ACTION_DELETE] = "deleted" };
    const struct item *item = step->task->item;

    if (quiet || !done[step->action] || item_is_twin(item))
        return NULL;
    if (item_lists_endpoints(item) && step->action != ACTION_PATCH)
        return endpoints_line(step, verdicts);
    return xstrdup(scratch_printf("%s: %s", object_title(&item->id), done[step->action]));
}
