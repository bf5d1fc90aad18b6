#include "shadow.h"

#include "clock.h"
#include "loop.h"
#include "meaning.h"
#include "report.h"
#include "stage.h"

enum { LOOKS_A_SETTLE = 10, MIN_LOOK_MS = 20, MAX_LOGGED = 10 };

/* Something that is true only of what is wanted, or only of the cluster. */
struct claim {
    char *text;
    int64_t since_ms;
};

struct claims {
    struct claim *items; /* sorted */
    size_t count;
};

/* A Service's slices, or another object, that would need a write. */
struct dispute {
    UT_hash_handle hh;
    uint64_t version; /* of the kin, when the claims were made */
    struct claims wanted, live;
    uint64_t reported; /* a hash of the claims last reported, or 0 */
    char *title, *reference;
    char key[];
};

static bool asked, once;
static const char *manager;
static int64_t settle_ms;

static const struct agenda *agenda;
static const struct pulse *pulse;
static struct dispute *disputes;
static size_t differences;
static struct timer look_timer;
static int64_t clear_since_ms; /* from when the view has been whole and current, or 0 */
static bool answered;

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

/* A fact that was claimed before keeps its age. */
static void renew(struct claims *claims, struct facts facts, int64_t now_ms)
{
    struct claim *items = facts.count ? xcalloc(facts.count, sizeof *items) : NULL;
    size_t old = 0;

    for (size_t i = 0; i < facts.count; i++) {
        while (old < claims->count && strcmp(claims->items[old].text, facts.items[i]) < 0)
            old++;
        items[i].text = xstrdup(facts.items[i]);
        items[i].since_ms =
            old < claims->count && text_equal(claims->items[old].text, facts.items[i])
                ? claims->items[old].since_ms
                : now_ms;
    }
    for (size_t i = 0; i < claims->count; i++)
        free(claims->items[i].text);
    free(claims->items);
    *claims = (struct claims){ items, facts.count };
}

static void open_dispute(const struct kin *kin)
{
    const struct identity *own = &kin->items->id;
    const struct identity id =
        kin->service ? object_named(KIND_SERVICE, own->namespace, kin->service, NULL) : *own;
    struct buf reference = { 0 };
    struct dispute *dispute;

    HASH_FIND_STR(disputes, kin->key, dispute);
    if (dispute)
        return;
    dispute = xcalloc(1, sizeof *dispute + strlen(kin->key) + 1);
    stpcpy(dispute->key, kin->key);
    dispute->title = xstrdup(kin->service ? kin->key : object_title(own));
    object_put_reference(&reference, NULL, &id);
    dispute->reference = buf_take(&reference);
    TABLE_ADD(disputes, dispute->key, dispute);
}

static void close_dispute(struct dispute *dispute)
{
    HASH_DEL(disputes, dispute);
    free(dispute->title);
    free(dispute->reference);
    free(dispute);
}

static uint64_t hash_settled(uint64_t hash, const struct claims *claims, int64_t before_ms)
{
    for (size_t i = 0; i < claims->count; i++)
        if (claims->items[i].since_ms <= before_ms)
            hash = hash_text(hash + 1, claims->items[i].text) | 1;
    return hash;
}

static void put_settled(const struct dispute *dispute, bool wanted, int64_t before_ms)
{
    const struct claims *claims = wanted ? &dispute->wanted : &dispute->live;
    const char *side = wanted ? "only wanted" : "only in the cluster";
    size_t count = 0;

    json_open(stage_out(), wanted ? "wanted" : "live", '[');
    for (size_t i = 0; i < claims->count; i++) {
        if (claims->items[i].since_ms > before_ms)
            continue;
        json_add_string(stage_out(), claims->items[i].text);
        if (count++ < MAX_LOGGED)
            diag_warn("%s: %s: %s", dispute->title, side, claims->items[i].text);
    }
    json_close(stage_out(), ']');
    if (count > MAX_LOGGED)
        diag_warn("%s: %s: %zu more", dispute->title, side, count - MAX_LOGGED);
}

static void report(struct dispute *dispute, const struct kin *kin, int64_t before_ms)
{
    const uint64_t hash =
        hash_settled(2 * hash_settled(0, &dispute->wanted, before_ms), &dispute->live, before_ms);

    if (hash == dispute->reported)
        return;
    differences = differences - (dispute->reported != 0) + (hash != 0);
    dispute->reported = hash;
    buf_add(stage_out(), "{\"type\":\"DIFFERENCE\"");
    json_put_string(stage_out(), "time", time_format(clock_wall_ms()));
    json_put_raw(stage_out(), "object", span_of(dispute->reference));
    put_settled(dispute, true, before_ms);
    put_settled(dispute, false, before_ms);
    record_close(stage_out());
    if (hash == 0)
        diag_warn("%s: agrees again", dispute->title);
    for (struct item *item = hash && kin ? kin->items : NULL; item; item = item->next_kin)
        report_plan(item);
    stage_flush_if_full();
}

static bool needs_a_write(const struct kin *kin)
{
    for (const struct item *item = kin ? kin->items : NULL; item; item = item->next_kin)
        if (item->task)
            return true;
    return false;
}

/* Reports whether there is any difference, settled or not. */
static bool look_at(struct dispute *dispute, int64_t now_ms, int64_t before_ms)
{
    const struct kin *kin = kin_find(&agenda->kins, dispute->key);
    const bool open = needs_a_write(kin);
    bool differs;

    if (!open || dispute->version != kin->version) {
        const struct disagreement found = open ? meaning_compare(kin) : (struct disagreement){ 0 };

        renew(&dispute->wanted, found.wanted, now_ms);
        renew(&dispute->live, found.live, now_ms);
        dispute->version = open ? kin->version : 0;
    }
    report(dispute, kin, before_ms);
    differs = dispute->wanted.count + dispute->live.count > 0;
    if (!open)
        close_dispute(dispute);
    return differs;
}

static bool look_at_all(int64_t now_ms, int64_t before_ms)
{
    struct dispute *dispute, *next;
    const struct task *task;
    bool differs = false;

    DL_FOREACH(agenda->lists[TASK_PARKED], task)
        open_dispute(task->item->kin);
    HASH_ITER(hh, disputes, dispute, next) {
        const struct scratch_mark mark = scratch_mark();

        differs = look_at(dispute, now_ms, before_ms) || differs;
        scratch_release(mark);
    }
    return differs;
}

/* Without contact the view stands still, and a passing difference would seem to last. */
static bool view_is_clear(void)
{
    return pulse->synced && (agenda->ledger->whole || !agenda->ledger->started) &&
           pulse->records[RECORD_GAP] <= pulse->records[RECORD_RESUMED];
}

/* A difference is known to have lasted only until k8s-watch was last heard: it may be stuck. */
static void look(int64_t now_ms)
{
    const int64_t before_ms = now_ms - pulse_silence_ms(pulse, now_ms) - settle_ms;

    if (clear_since_ms == 0)
        clear_since_ms = now_ms;
    if (before_ms < clear_since_ms && differences > 0)
        return;
    answered = !look_at_all(now_ms, before_ms < clear_since_ms ? INT64_MIN : before_ms) ||
               before_ms >= clear_since_ms;
}

static void look_is_due(struct timer *timer)
{
    (void)timer; /* the turn that follows looks, once the writer has sorted out the new records */
}

void shadow_start(const struct agenda *given_agenda, const struct pulse *given_pulse)
{
    agenda = given_agenda;
    pulse = given_pulse;
    timer_init(&look_timer, look_is_due);
}

bool shadow_turn(void)
{
    const int64_t period_ms = settle_ms / LOOKS_A_SETTLE;

    if (!view_is_clear()) {
        clear_since_ms = 0;
    } else if (!timer_running(&look_timer)) {
        look(clock_now_ms());
        timer_start(&look_timer, period_ms > MIN_LOOK_MS ? period_ms : MIN_LOOK_MS);
    }
    return once && answered;
}

void shadow_conclude(void)
{
    look_at_all(clock_now_ms(), INT64_MAX);
}

size_t shadow_differences(void)
{
    return differences;
}
