#include "writer.h"

#include "backoff.h"
#include "clock.h"
#include "loop.h"
#include "report.h"
#include "routes.h"
#include "stage.h"

enum {
    TIMEOUT_MS = 15000,
    CONFLICT_WAIT_MS = 250,
    DRAIN_ATTEMPTS = 7,
    DRAIN_REFUSALS = 3,
    FREE_REPAIRS = 5, /* in a row, before a fight with another writer is slowed down */
    REPAIR_MEMORY_MS = 20000,
    REPAIR_CAP_MS = 10000,
};

/* One connection's worth of work. */
struct slot {
    struct kube_call call;
    struct task *task;
    enum action action;
    bool in_part, discovering;
    char *uid; /* of the object as it was known when the request left */
};

static struct agenda *agenda;
static struct slot *slots;
static size_t slot_count;
static enum writer_mode mode;
static struct timer alarm_timer;
static int64_t alarm_ms;
static bool draining;

/* When the server as a whole is away or busy, everything waits, so that a large agenda does not
 * hammer it. */
static int64_t paused_until_ms;
static unsigned pauses;

static void set_alarm(int64_t at_ms)
{
    if (!at_ms || (timer_running(&alarm_timer) && alarm_ms <= at_ms))
        return;
    alarm_ms = at_ms;
    timer_start(&alarm_timer, at_ms - clock_now_ms() + 1);
}

static void alarm_rang(struct timer *timer)
{
    (void)timer;
    set_alarm(agenda_wake_due(agenda, clock_now_ms()));
}

static void rest(struct task *task, int64_t until_ms)
{
    task->due_ms = until_ms;
    agenda_move(agenda, task, TASK_RESTING);
    set_alarm(until_ms);
}

static void pause_all(int64_t least_ms)
{
    const int64_t now_ms = clock_now_ms();

    if (paused_until_ms <= now_ms)
        paused_until_ms = now_ms + backoff_ms(++pauses, BACKOFF_SERVER_MS);
    if (paused_until_ms < now_ms + least_ms)
        paused_until_ms = now_ms + least_ms;
}

static bool is_hopeless(const struct task *task, enum outcome outcome)
{
    return outcome == OUTCOME_REJECTED ||
           task->failures >= (outcome == OUTCOME_FORBIDDEN ? DRAIN_REFUSALS : DRAIN_ATTEMPTS);
}

static void failed(struct task *task, const struct report *report, int64_t retry_after_ms)
{
    const enum outcome outcome = report->outcome;
    const bool general = outcome == OUTCOME_NO_REPLY || outcome == OUTCOME_THROTTLED;
    const char *sort = scratch_printf("%ld", report->code);
    int64_t delay_ms = outcome_delay_ms(outcome, ++task->failures);

    if (outcome != OUTCOME_CONFLICT && (!general || pauses == 0) &&
        text_replace(&task->complaint, sort))
        report_trouble(report, agenda->ledger);
    if (general)
        pause_all(retry_after_ms);
    if (!outcome_is_refusal(outcome) && outcome != OUTCOME_THROTTLED)
        task->item->doubtful = report->action != ACTION_READ || task->item->doubtful;
    task->refused = outcome_is_refusal(outcome);
    task->conflicted = outcome == OUTCOME_CONFLICT;
    if (draining && is_hopeless(task, outcome)) {
        agenda_move(agenda, task, TASK_PARKED);
        return;
    }
    /* After a conflict the watch gets a moment to bring the edit, since the stages before us may
     * want something else once they have seen it. */
    if (task->conflicted && task->item->seen_since_sent && task->failures <= FREE_REPAIRS) {
        task->item->doubtful = false;
        delay_ms = 0;
    } else if (task->conflicted && task->item->watched && !agenda->ledger->once) {
        delay_ms += CONFLICT_WAIT_MS;
    } else if (outcome == OUTCOME_REJECTED && task->want_changed) {
        delay_ms = 0;
    }
    rest(task, clock_now_ms() + (delay_ms > retry_after_ms ? delay_ms : retry_after_ms));
}

/* Takes in what a successful request, or a 404, says about the object. */
static bool learn(const struct slot *slot, enum outcome outcome, struct span body)
{
    struct task *task = slot->task;
    struct item *item = task->item;
    struct live live = { .presence = LIVE_ABSENT };
    bool is_current;

    if (outcome == OUTCOME_OK && slot->action != ACTION_DELETE)
        live = plan_outcome(item, slot->action, span_of(task->sending.text), body);
    else
        live.uid = xstrdup(slot->uid);
    if (live.presence == LIVE_UNKNOWN)
        return false;
    is_current = text_equal(live.resource_version, item->live.resource_version);
    is_current = item_take_reply(item, live) || is_current;
    if (outcome == OUTCOME_OK && slot->action != ACTION_READ && slot->action != ACTION_DELETE)
        item->satisfied = is_current && !slot->in_part && !task->want_changed;
    return true;
}

static enum outcome discovered(const struct slot *slot, const struct kube_reply *reply,
                               struct report *report)
{
    const struct identity *id = &slot->task->item->id;

    if (reply->status != 404 && (!kube_ok(reply) || routes_learn(id, reply->body)))
        return report->outcome;
    report->message =
        scratch_printf("the server has no kind %s in %s", id->kind_name, id->api_version);
    return OUTCOME_FORBIDDEN;
}

static void reply_came(struct kube_call *call, const struct kube_reply *reply)
{
    struct slot *slot = OWNER_OF(call, struct slot, call);
    struct task *task = slot->task;
    struct report report = { .item = task->item,
                             .action = slot->action,
                             .outcome = outcome_of(slot->action, reply),
                             .code = reply->status,
                             .message = kube_ok(reply) ? NULL : kube_explain(reply) };

    if (slot->discovering) {
        report.outcome = discovered(slot, reply, &report);
    } else if ((report.outcome == OUTCOME_OK || report.outcome == OUTCOME_GONE) &&
               !learn(slot, report.outcome, reply->body)) {
        report.outcome = OUTCOME_SERVER_ERROR;
        report.message = "the reply is not an object";
    }
    if (slot->action != ACTION_READ)
        report_result(&report);
    doc_clear(&task->sending);
    if (report.outcome == OUTCOME_TERMINATING)
        task->item->satisfied = !task->want_changed;
    if (report.outcome == OUTCOME_OK || report.outcome == OUTCOME_GONE ||
        report.outcome == OUTCOME_TERMINATING) {
        if (slot->action != ACTION_READ) {
            task->failures = 0;
            task->since = agenda->round;
        }
        agenda_move(agenda, task, TASK_READY);
    } else {
        failed(task, &report, reply->retry_after_ms);
    }
    if (reply->status != 0 && reply->status != 429)
        pauses = 0;
    agenda_wake_dependants(agenda, task);
}

static void send_step(struct slot *slot, const struct step *step)
{
    struct task *task = step->task;
    struct item *item = task->item;
    struct buf path = { 0 }, body = { 0 };

    slot->task = task;
    slot->in_part = step->in_part;
    slot->discovering = !routes_add_path(&path, &item->id, step->action == ACTION_CREATE);
    slot->action = slot->discovering ? ACTION_READ : step->action;
    text_replace(&slot->uid, item->live.uid);
    if (slot->discovering)
        path_add_api(&path, item->id.api_version);
    plan_body(item, slot->action, step->wanted, &body);
    kube_send(
        &slot->call,
        &(struct kube_request){
            .method = action_method(slot->action),
            .path = buf_to_scratch(&path),
            .body = { body.p, body.len },
            .content_type = slot->action == ACTION_PATCH ? "application/merge-patch+json" : NULL,
            .metadata_only = slot->action != ACTION_READ && slot->action != ACTION_DELETE,
            .timeout_ms = TIMEOUT_MS,
        });
    task->sending.text = body.p;
    task->want_changed = item->seen_since_sent = false;
    agenda_move(agenda, task, TASK_SENT);
}

static void print_step(const struct step *step)
{
    struct buf body = { 0 };

    plan_body(step->task->item, step->action, step->wanted, &body);
    report_result(&(struct report){ .item = step->task->item,
                                    .action = step->action,
                                    .outcome = OUTCOME_PLANNED,
                                    .body = buf_span(&body) });
    buf_free(&body);
    stage_flush_if_full();
    agenda_finish(agenda, step->task);
}

/* Two writers that each undo the other would otherwise go as fast as the server lets them. */
static void slow_down_repairs(struct task *task, int64_t now_ms)
{
    struct item *item = task->item;

    if (!item->was_right || task->counted_as_repair)
        return;
    task->counted_as_repair = true;
    item->repairs = now_ms - item->repaired_ms < REPAIR_MEMORY_MS ? item->repairs + 1 : 1;
    item->repaired_ms = now_ms;
    if (item->repairs == FREE_REPAIRS + 1)
        diag_warn("%s: something else keeps changing it; repairing it more slowly",
                  object_title(&item->id));
    if (item->repairs > FREE_REPAIRS)
        task->due_ms = now_ms + backoff_ms(item->repairs - FREE_REPAIRS, REPAIR_CAP_MS);
}

static struct slot *free_slot(void)
{
    for (size_t i = 0; i < slot_count; i++)
        if (!slots[i].call.busy)
            return &slots[i];
    return NULL;
}

static void start(const struct step *step, int64_t now_ms)
{
    struct task *task = step->task;

    if (mode == WRITER_PLANS) {
        print_step(step);
        return;
    }
    if (mode == WRITER_STANDS_BY) {
        agenda_move(agenda, task, TASK_PARKED);
        return;
    }
    if (task->conflicted && !task->item->doubtful && task->failures <= FREE_REPAIRS)
        task->due_ms = 0; /* the watch has brought what the wait was for */
    if (step->action != ACTION_READ)
        slow_down_repairs(task, now_ms);
    if (task->due_ms > now_ms)
        rest(task, task->due_ms);
    else
        send_step(free_slot(), step);
}

void writer_pump(void)
{
    const int64_t now_ms = clock_now_ms();
    const bool writes = mode == WRITER_WRITES;
    struct step step;

    agenda->round++;
    if (writes && paused_until_ms > now_ms) {
        set_alarm(paused_until_ms);
        return;
    }
    for (bool more = true; more && (!writes || free_slot());) {
        const struct scratch_mark mark = scratch_mark();

        more = agenda_next(agenda, !writes, &step);
        if (more)
            start(&step, now_ms);
        scratch_release(mark);
    }
}

void writer_init(struct agenda *given, size_t concurrency)
{
    agenda = given;
    slot_count = concurrency;
    slots = xcalloc(slot_count, sizeof *slots);
    for (size_t i = 0; i < slot_count; i++)
        slots[i].call.done = reply_came;
    timer_init(&alarm_timer, alarm_rang);
}

void writer_set_mode(enum writer_mode new_mode)
{
    mode = new_mode;
    agenda_resume(agenda, TASK_PARKED);
}

void writer_drain(void)
{
    struct task *task, *next;

    draining = true;
    DL_FOREACH_SAFE(agenda->lists[TASK_RESTING], task, next) {
        if (task->refused && task->due_ms - clock_now_ms() > BACKOFF_SERVER_MS)
            agenda_move(agenda, task, TASK_PARKED);
    }
}

bool writer_idle(void)
{
    const size_t *counts = agenda->counts;

    return counts[TASK_SENT] == 0 &&
           (counts[TASK_READY] + counts[TASK_RESTING] == 0 || pauses >= DRAIN_ATTEMPTS);
}

enum exit_status writer_verdict(void)
{
    enum exit_status status = EXIT_DONE;
    const struct task *task;
    size_t left = 0;

    if (mode != WRITER_WRITES)
        return EXIT_DONE;
    for (enum task_state state = TASK_READY; state < TASK_STATES; state++)
        left += agenda->counts[state];
    if (left > 0) {
        diag_warn("%zu %s not written", left, left == 1 ? "object was" : "objects were");
        status = EXIT_TEMPORARY;
    }
    DL_FOREACH(agenda->lists[TASK_PARKED], task) {
        if (task->refused)
            status = EXIT_CONFIG;
    }
    return status;
}
