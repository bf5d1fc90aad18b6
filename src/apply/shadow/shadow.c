#include "apply/shadow/shadow.h"

#include "apply/report/result.h"
#include "apply/shadow/diff.h"
#include "base/clock.h"
#include "stage/loop.h"
#include "stage/stage.h"

enum { LOOKS_A_SETTLE = 10, MIN_LOOK_MS = 20, MAX_LOGGED = 10 };

/* Something that is true only of what is wanted, or only of the cluster. */
struct diff_line {
    char *text;
    int64_t since_ms;
};

struct diff_lines {
    struct diff_line *items; /* sorted */
    size_t count;
};

/* A Service's slices, or another object, that would need a write. */
struct difference {
    UT_hash_handle hh;
    uint64_t version; /* of the slice group, when these lines were made */
    struct diff_lines wanted, live;
    uint64_t reported; /* a hash of the lines last reported, or 0 */
    char *title, *reference;
    char key[];
};

static bool asked, once;
static const char *manager;
static int64_t settle_ms;

static const struct workqueue *workqueue;
static const struct liveness *liveness;
static struct difference *open_differences;
static size_t differences;
static struct timer look_timer;
static int64_t clear_since_ms; /* from when the view has been whole and current, or 0 */
static bool answered, concluded;

const struct opt shadow_options[] = {
    { "shadow", NULL, "write nothing, and report lasting differences in meaning", .flag = &asked },
    { "manager", "NAME", "if it is upstream, --dry-run means --shadow", .text = &manager },
    { "settle", "TIME", "how long a difference must last for a shadow to report it", "5s",
      .duration_ms = &settle_ms, .max = 3600000 },
    { "shadow-once", NULL, "shadow until the first view has settled, then exit", .flag = &once },
    { 0 }
};

bool shadow_is_asked_for(bool dry_run)
{
    return asked || once || (dry_run && text_equal(manager, "upstream"));
}

/* Replaces the lines. A sentence that was there before keeps its age. */
static void renew(struct diff_lines *lines, struct sentences sentences, int64_t now_ms)
{
    struct diff_line *items = sentences.count ? xcalloc(sentences.count, sizeof *items) : NULL;
    size_t old = 0;

    for (size_t i = 0; i < sentences.count; i++) {
        while (old < lines->count && strcmp(lines->items[old].text, sentences.items[i]) < 0)
            old++;
        items[i].text = xstrdup(sentences.items[i]);
        items[i].since_ms =
            old < lines->count && text_equal(lines->items[old].text, sentences.items[i])
                ? lines->items[old].since_ms
                : now_ms;
    }
    for (size_t i = 0; i < lines->count; i++)
        free(lines->items[i].text);
    free(lines->items);
    *lines = (struct diff_lines){ items, sentences.count };
}

static void open_difference(const struct slice_group *group)
{
    const struct identity *own = &group->items->id;
    const struct identity id =
        group->service ? object_named(KIND_SERVICE, own->namespace, group->service, NULL) : *own;
    struct buf reference = { 0 };
    struct difference *difference;

    HASH_FIND_STR(open_differences, group->key, difference);
    if (difference)
        return;
    difference = xcalloc(1, sizeof *difference + strlen(group->key) + 1);
    stpcpy(difference->key, group->key);
    difference->title = xstrdup(group->service ? group->key : object_title(own));
    object_put_reference(&reference, NULL, &id);
    difference->reference = buf_take(&reference);
    TABLE_ADD(open_differences, difference->key, difference);
}

static void close_difference(struct difference *difference)
{
    HASH_DEL(open_differences, difference);
    free(difference->title);
    free(difference->reference);
    free(difference);
}

static uint64_t hash_settled(uint64_t hash, const struct diff_lines *lines, int64_t before_ms)
{
    for (size_t i = 0; i < lines->count; i++)
        if (lines->items[i].since_ms <= before_ms)
            hash = hash_text(hash + 1, lines->items[i].text) | 1;
    return hash;
}

static void put_settled(const struct difference *difference, bool wanted, int64_t before_ms)
{
    const struct diff_lines *lines = wanted ? &difference->wanted : &difference->live;
    const char *side = wanted ? "only wanted" : "only in the cluster";
    size_t count = 0;

    json_open(stage_out(), wanted ? "wanted" : "live", '[');
    for (size_t i = 0; i < lines->count; i++) {
        if (lines->items[i].since_ms > before_ms)
            continue;
        json_add_string(stage_out(), lines->items[i].text);
        if (count++ < MAX_LOGGED)
            diag_warn("%s: %s: %s", difference->title, side, lines->items[i].text);
    }
    json_close(stage_out(), ']');
    if (count > MAX_LOGGED)
        diag_warn("%s: %s: %zu more", difference->title, side, count - MAX_LOGGED);
}

static void report(struct difference *difference, const struct slice_group *group,
                   int64_t before_ms)
{
    const uint64_t hash = hash_settled(2 * hash_settled(0, &difference->wanted, before_ms),
                                       &difference->live, before_ms);

    if (hash == difference->reported)
        return;
    differences = differences - (difference->reported != 0) + (hash != 0);
    difference->reported = hash;
    record_open_now(stage_out(), RECORD_DIFFERENCE);
    json_put_raw(stage_out(), "object", span_of(difference->reference));
    put_settled(difference, true, before_ms);
    put_settled(difference, false, before_ms);
    record_close(stage_out());
    if (hash == 0)
        diag_warn("%s: agrees again", difference->title);
    for (struct object_state *item = hash && group ? group->items : NULL; item;
         item = item->next_in_group)
        report_plan(item);
    stage_flush_if_full();
}

static bool needs_a_write(const struct slice_group *group)
{
    for (const struct object_state *item = group ? group->items : NULL; item;
         item = item->next_in_group)
        if (item->task)
            return true;
    return false;
}

/* Reports whether there is any difference, settled or not. */
static bool look_at(struct difference *difference, int64_t now_ms, int64_t before_ms)
{
    const struct slice_group *group = slice_group_find(&workqueue->slice_groups, difference->key);
    const bool open = needs_a_write(group);
    bool differs;

    if (!open || difference->version != group->version) {
        const struct group_diff found = open ? diff_group(group) : (struct group_diff){ 0 };

        renew(&difference->wanted, found.wanted, now_ms);
        renew(&difference->live, found.live, now_ms);
        difference->version = open ? group->version : 0;
    }
    report(difference, group, before_ms);
    differs = difference->wanted.count + difference->live.count > 0;
    if (!open)
        close_difference(difference);
    return differs;
}

static bool look_at_all(int64_t now_ms, int64_t before_ms)
{
    struct difference *difference, *next;
    const struct write_task *task;
    bool differs = false;

    DL_FOREACH(workqueue->lists[TASK_STANDBY], task)
        if (task->lane == LANE_MAIN)
            open_difference(task->item->group);
    HASH_ITER(hh, open_differences, difference, next) {
        const struct scratch_mark mark = scratch_mark();

        differs = look_at(difference, now_ms, before_ms) || differs;
        scratch_release(mark);
    }
    return differs;
}

/* While a watch is down the view does not change, so a brief difference would seem to last. */
static bool view_is_clear(void)
{
    const size_t *gaps = workqueue->store->sight.view.gaps;

    return workqueue->store->stream.synced && !workqueue->store->stream.listing &&
           gaps[VIEW_STALE] + gaps[VIEW_PENDING] == 0;
}

/* A difference counts as lasting only up to the last record from k8s-watch, since k8s-watch may be
 * stuck. */
static void look(int64_t now_ms)
{
    const int64_t before_ms = now_ms - liveness_silence_ms(liveness, now_ms) - settle_ms;

    if (clear_since_ms == 0)
        clear_since_ms = now_ms;
    if (before_ms < clear_since_ms && differences > 0)
        return;
    answered = !look_at_all(now_ms, before_ms < clear_since_ms ? INT64_MIN : before_ms) ||
               before_ms >= clear_since_ms;
}

static void shadow_turn(void)
{
    const int64_t period_ms = settle_ms / LOOKS_A_SETTLE;

    if (concluded)
        return;
    if (!view_is_clear()) {
        clear_since_ms = 0;
    } else if (!timer_running(&look_timer)) {
        look(clock_now_ms());
        timer_start(&look_timer, period_ms > MIN_LOOK_MS ? period_ms : MIN_LOOK_MS);
    }
}

/* Logs how much was compared, since silence could mean either agreement or a mistyped namespace. */
static void say_what_was_compared(const struct ending *ending)
{
    size_t services = 0, others = 0;

    if ((!once && !workqueue->store->stream.once) || ending->signal ||
        ending->status > EXIT_DIFFERS)
        return;
    for (const struct slice_group *group = workqueue->slice_groups.table; group;
         group = group->hh.next) {
        const struct identity *id = &group->items->id;

        if (object_is_memory(group->items))
            continue;
        if (group->service || id->kind != KIND_ENDPOINTS)
            *(group->service ? &services : &others) += 1;
        else if (!slice_group_find(&workqueue->slice_groups, table_key(id->namespace, id->name)))
            services++;
    }
    diag_warn("compared %zu Service%s%s: %s", services, services == 1 ? "" : "s",
              others ? scratch_printf(" and %zu other object%s", others, others == 1 ? "" : "s")
                     : "",
              differences ? scratch_printf("%zu differ%s", differences, differences == 1 ? "s" : "")
              : services + others ? "no difference"
                                  : "nothing was found; check --namespace and --manager");
}

const struct observer *shadow_observer(const struct stats *stats)
{
    static const struct observer observer = { .on_turn = shadow_turn,
                                              .on_exit = say_what_was_compared };

    workqueue = stats->queue;
    liveness = stats->liveness;
    timer_init(&look_timer, NULL);
    return &observer;
}

bool shadow_is_done(void)
{
    return once && answered;
}

void shadow_conclude(void)
{
    concluded = true;
    look_at_all(clock_now_ms(), INT64_MAX);
}

size_t shadow_differences(void)
{
    return differences;
}
