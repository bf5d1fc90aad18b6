#include "apply/observe/changelog.h"

#include "apply/report/log.h"
#include "base/ip.h"

enum { MAX_NAMED = 10 /* addresses gained, and addresses lost, on one line */ };

static bool quiet;
static const struct verdicts *latest_verdicts;

const struct opt changelog_options[] = {
    { "quiet", NULL, "do not log each change on stderr", .flag = &quiet },
    { 0 },
};

struct diff {
    const struct object_state *item;
    const struct endpoint_set *before, *after;
    const struct verdicts *verdicts;
    struct buf text;
};

/* Whether another slice of the Service lists the endpoint as ready, and, if "must_stay_ready" is
 * set, is also wanted to. An endpoint that only moves between slices is not logged. */
static bool is_ready_elsewhere(const struct object_state *item, uint64_t id, bool must_stay_ready)
{
    for (struct object_state *other = item->group->items; other; other = other->next_in_group)
        if (other != item &&
            endpoint_set_is_ready(object_desired_endpoints(other), id) >= must_stay_ready &&
            endpoint_set_is_ready(object_live_endpoints(other), id))
            return true;
    return false;
}

static const char *service_key(const struct object_state *item)
{
    return table_key(item->id.namespace, object_service_name(item));
}

struct address_change {
    struct ip order;
    const char *address;
    bool still_listed;
};

static int by_address(const void *left, const void *right)
{
    const struct address_change *a = left, *b = right;

    return memcmp(&a->order, &b->order, sizeof a->order);
}

static void add_change(struct diff *diff, const struct address_change *change, bool gained)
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
    const struct endpoint_set *with = gained ? diff->after : diff->before;
    const struct endpoint_set *without = gained ? diff->before : diff->after;
    struct address_change *changes = scratch_alloc((with->ready + 1) * sizeof *changes);
    size_t count = 0;

    for (const struct set_member *one = with->items; one < with->items + with->count; one++) {
        if (!one->ready || endpoint_set_is_ready(without, one->id) ||
            is_ready_elsewhere(diff->item, one->id, !gained))
            continue;
        changes[count] =
            (struct address_change){ .address = set_member_address(one, with->text),
                                     .still_listed = endpoint_set_find(without, one->id) != NULL };
        ip_parse(changes[count].address, &changes[count].order);
        count++;
    }
    qsort(changes, count, sizeof *changes, by_address);
    for (size_t i = 0; i < count && i < MAX_NAMED; i++)
        add_change(diff, &changes[i], gained);
    if (count > MAX_NAMED)
        buf_printf(&diff->text, ", %c%zu more", gained ? '+' : '-', count - MAX_NAMED);
}

static char *endpoints_line(const struct write_step *step, const struct verdicts *verdicts)
{
    struct object_state *item = step->task->item;
    struct diff diff = { .item = item,
                         .before = object_live_endpoints(item),
                         .after = step->is_bridge ? manifest_endpoints(step->wanted)
                                                  : object_desired_endpoints(item),
                         .verdicts = verdicts };
    const char *changes;

    add_changes(&diff, true);
    add_changes(&diff, false);
    changes = buf_to_scratch(&diff.text);
    return *changes ? xstrdup(scratch_printf("%s: %s", service_key(item), changes)) : NULL;
}

static char *changelog_line(const struct write_step *step, const struct verdicts *verdicts)
{
    static const char *const done[ACTION_COUNT] = { [ACTION_CREATE] = "created",
                                                    [ACTION_UPDATE] = "updated",
                                                    [ACTION_PATCH] = "patched",
                                                    [ACTION_DELETE] = "deleted" };
    const struct object_state *item = step->task->item;

    if (quiet || !done[step->action] || step->task->lane == LANE_MEMORY ||
        object_is_legacy_copy(item))
        return NULL;
    if (object_lists_endpoints(item) && step->action != ACTION_PATCH)
        return endpoints_line(step, verdicts);
    return xstrdup(scratch_printf("%s: %s", object_title(&item->id), done[step->action]));
}

/* The line is made before the request is sent, because the watch may replace the live object before
 * the reply comes. */
static void prepare_line(const struct write_step *step)
{
    free(step->task->log_line);
    step->task->log_line = changelog_line(step, latest_verdicts);
}

static void print_line(const struct write_report *report)
{
    if (report->outcome == OUTCOME_OK && report->item->task->log_line)
        log_about(report->item->id.namespace, object_service_name(report->item),
                  report->item->task->log_line);
}

const struct observer *changelog_observer(const struct verdicts *verdicts)
{
    static const struct observer observer = { .on_send = prepare_line, .on_result = print_line };

    latest_verdicts = verdicts;
    return &observer;
}
