#include "writer.h"

#include "backoff.h"
#include "changelog.h"
#include "clock.h"
#include "lease.h"
#include "metrics.h"
#include "pace.h"
#include "report.h"
#include "routes.h"

enum { TIMEOUT_MS = 15000, CONFLICT_WAIT_MS = 250, DRAIN_ATTEMPTS = 7, DRAIN_REFUSALS = 5 };

/* One connection's worth of work. */
struct slot {
    struct kube_call call;
    struct task *task;
    enum action action;
    bool in_part, discovering;
    char *uid;  /* of the object as it was known when the request left */
    char *line; /* for the log, if the request succeeds */
    int64_t caused_ms;
};

static struct agenda *agenda;
static const struct verdicts *verdicts;
static struct slot *slots;
static size_t slot_count;
static enum writer_mode mode;
static bool writing, draining;

static bool is_hopeless(const struct task *task, enum outcome outcome)
{
    return (outcome == OUTCOME_REJECTED && !task->want_changed) ||
           task->failures >= (outcome == OUTCOME_FORBIDDEN ? DRAIN_REFUSALS : DRAIN_ATTEMPTS);
}

/* Each run of like failures is reported once. The words of a refusal tell one cause from the next;
 * those of other failures vary by chance. */
static void complain(struct task *task, const struct report *report)
{
    const char *sort = scratch_printf("%ld %s", report->code,
                                      outcome_is_refusal(report->outcome) ? report->message : "");

    if (text_replace(&task->complaint, sort))
        report_trouble(report, agenda->ledger);
}

static int64_t delay_after(struct task *task, enum outcome outcome)
{
    const int64_t delay_ms = outcome_delay_ms(outcome, task->failures);

    if (outcome == OUTCOME_REJECTED && task->want_changed)
        return 0;
    if (outcome != OUTCOME_CONFLICT)
        return delay_ms;
    if (task->item->seen_since_sent && task->failures <= FREE_REPAIRS) {
        task->item->doubtful = false;
        return 0;
    }
    /* The watch gets a moment to bring the edit, since the stages before us may want something else
     * once they have seen it. */
    return task->item->watched && !agenda->ledger->once ? delay_ms + CONFLICT_WAIT_MS : delay_ms;
}

static void failed(struct task *task, const struct report *report, const struct kube_reply *reply)
{
    const enum outcome outcome = report->outcome;
    const bool general = outcome == OUTCOME_NO_REPLY || outcome == OUTCOME_THROTTLED;
    const bool refusal = outcome_is_refusal(outcome);
    int64_t delay_ms;

    if (outcome != OUTCOME_CONFLICT && (!general || pace_pauses() == 0))
        complain(task, report);
    if (general)
        pace_pause(reply->retry_after_ms);
    if (!refusal && outcome != OUTCOME_THROTTLED && report->action != ACTION_READ)
        task->item->doubtful = true;
    task->failures++;
    task->refused = refusal || reply->misconfigured;
    task->conflicted = outcome == OUTCOME_CONFLICT;
    task->rationed = !task->want_changed && (refusal || outcome == OUTCOME_SERVER_ERROR);
    if (draining && is_hopeless(task, outcome)) {
        agenda_move(agenda, task, TASK_PARKED);
        return;
    }
    delay_ms = delay_after(task, outcome);
    pace_rest(task, clock_now_ms() +
                        (delay_ms > reply->retry_after_ms ? delay_ms : reply->retry_after_ms));
}

/* Takes in what a successful request, or a 404, says about the object. */
static bool learn(const struct slot *slot, enum outcome outcome, struct span body)
{
    struct task *task = slot->task;
    struct item *item = task->item;
    struct live live = { .presence = LIVE_ABSENT };
    bool is_current;

    if (outcome == OUTCOME_OK && slot->action != ACTION_DELETE)
        live = plan_outcome(item, slot->action, &task->sending, body);
    else
        live.uid = xstrdup(slot->uid);
    if (live.presence == LIVE_UNKNOWN)
        return false;
    is_current = text_equal(live.resource_version, item->live.resource_version);
    is_current = item_take_reply(item, live) || is_current;
    if (outcome != OUTCOME_OK || slot->action == ACTION_READ || slot->action == ACTION_DELETE)
        return true;
    item->satisfied = is_current && !slot->in_part && !task->want_changed;
    if (is_current && slot->in_part)
        text_replace(&task->part_version, item->live.resource_version);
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

static void succeeded(struct slot *slot, enum outcome outcome)
{
    struct task *task = slot->task;

    if (outcome == OUTCOME_TERMINATING)
        task->item->satisfied = !task->want_changed;
    if (outcome == OUTCOME_OK && slot->line)
        diag_warn("%s", slot->line);
    if (slot->action != ACTION_READ) {
        if (task->rationed)
            pace_note_recovery();
        if (outcome == OUTCOME_OK && slot->caused_ms && !slot->in_part) {
            metrics_count_latency(clock_now_ms() - slot->caused_ms);
            slot->caused_ms = 0;
        }
        task->failures = 0;
        task->refused = task->conflicted = task->rationed = false;
        task->since = agenda->round;
    }
    agenda_move(agenda, task, TASK_READY);
}

static void vacate(struct slot *slot)
{
    if (slot->caused_ms)
        slot->task->caused_ms = slot->caused_ms;
    doc_clear(&slot->task->sending);
    text_replace(&slot->line, NULL);
    agenda_wake_dependants(agenda, slot->task);
}

static void reply_came(struct kube_call *call, const struct kube_reply *reply)
{
    struct slot *slot = OWNER_OF(call, struct slot, call);
    struct report report = { .item = slot->task->item,
                             .action = slot->action,
                             .outcome = outcome_of(slot->action, reply),
                             .code = reply->status,
                             .message = kube_ok(reply) ? NULL : kube_explain(reply) };
    bool settled;

    if (slot->discovering) {
        report.outcome = discovered(slot, reply, &report);
    } else if ((report.outcome == OUTCOME_OK || report.outcome == OUTCOME_GONE) &&
               !learn(slot, report.outcome, reply->body)) {
        report.outcome = OUTCOME_SERVER_ERROR;
        report.message = "the reply is not an object";
    }
    settled = report.outcome == OUTCOME_OK || report.outcome == OUTCOME_GONE ||
              report.outcome == OUTCOME_TERMINATING;
    if (slot->action != ACTION_READ || !settled)
        report_result(&report);
    if (settled)
        succeeded(slot, report.outcome);
    else
        failed(slot->task, &report, reply);
    if (reply->status != 0 && reply->status != 429)
        pace_note_answer();
    vacate(slot);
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
    slot->line = slot->discovering ? NULL : changelog_line(step, verdicts);
    slot->caused_ms = task->caused_ms;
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
            .metadata_only = action_sends_whole(slot->action),
            .timeout_ms = lease_limit_ms(TIMEOUT_MS),
        });
    task->sending = item_doc(item, (struct span){ body.p, body.len });
    buf_free(&body);
    text_replace(&task->part, step->in_part ? doc_text(step->wanted).p : NULL);
    text_replace(&task->part_version, NULL);
    task->caused_ms = 0;
    task->want_changed = item->seen_since_sent = false;
    agenda_move(agenda, task, TASK_SENT);
}

void writer_cancel(void)
{
    for (struct slot *slot = slots; slot < slots + slot_count; slot++) {
        if (!slot->call.busy)
            continue;
        kube_cancel(&slot->call);
        if (slot->action != ACTION_READ) {
            slot->task->item->doubtful = true;
            report_result(&(struct report){ .item = slot->task->item,
                                            .action = slot->action,
                                            .outcome = OUTCOME_NO_REPLY,
                                            .message = "abandoned on ceasing to write" });
        }
        agenda_move(agenda, slot->task, TASK_READY);
        vacate(slot);
    }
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
        report_plan(task->item);
        agenda_finish(agenda, task);
        return;
    }
    if (!writing) {
        agenda_move(agenda, task, TASK_PARKED);
        return;
    }
    if (task->conflicted && !task->item->doubtful && task->failures <= FREE_REPAIRS)
        task->due_ms = 0; /* the watch has brought what the wait was for */
    if (step->action != ACTION_READ)
        pace_note_write(task, now_ms);
    if (task->due_ms > now_ms)
        pace_rest(task, task->due_ms);
    else
        send_step(free_slot(), step);
}

/* Asked before every request, since the process may have been stopped since the last. */
static void follow_lease(void)
{
    const bool may = mode == WRITER_WRITES && lease_is_held();

    if (may && !writing)
        agenda_resume(agenda, TASK_PARKED);
    if (!may && writing)
        writer_cancel();
    writing = may;
}

void writer_pump(void)
{
    const int64_t now_ms = clock_now_ms();
    struct step step;

    agenda->round++;
    for (bool more = true; more;) {
        const struct scratch_mark mark = scratch_mark();

        follow_lease();
        more = (!writing || (!pace_is_paused(now_ms) && free_slot())) &&
               agenda_next(agenda, !writing, &step);
        if (more)
            start(&step, now_ms);
        scratch_release(mark);
    }
}

void writer_init(const struct writer_settings *settings)
{
    agenda = settings->agenda;
    verdicts = settings->verdicts;
    mode = settings->mode;
    slot_count = settings->concurrency;
    slots = xcalloc(slot_count, sizeof *slots);
    for (size_t i = 0; i < slot_count; i++)
        slots[i].call.done = reply_came;
    pace_init(agenda);
}

void writer_drain(void)
{
    struct task *task, *next;

    draining = true;
    pace_end_rationing();
    DL_FOREACH_SAFE(agenda->lists[TASK_RESTING], task, next) {
        if (task->refused && task->due_ms - clock_now_ms() > BACKOFF_SERVER_MS)
            agenda_move(agenda, task, TASK_PARKED);
    }
}

static size_t tasks_left(void)
{
    size_t left = 0;

    for (enum task_state state = TASK_READY; state < TASK_STATES; state++)
        left += agenda->counts[state];
    return left;
}

bool writer_idle(void)
{
    const size_t *counts = agenda->counts;

    if (mode == WRITER_WRITES && !writing)
        return tasks_left() == 0 || lease_outlook() != EXIT_DONE;
    return counts[TASK_SENT] == 0 &&
           (counts[TASK_READY] + counts[TASK_RESTING] == 0 || pace_pauses() >= DRAIN_ATTEMPTS);
}

enum exit_status writer_verdict(void)
{
    const size_t left = tasks_left();
    const struct task *task;

    if (mode != WRITER_WRITES || left == 0)
        return EXIT_DONE;
    diag_warn("%zu %s not written%s", left, left == 1 ? "object was" : "objects were",
              writing ? "" : ": the Lease is not held");
    for (enum task_state state = TASK_READY; state < TASK_STATES; state++) {
        DL_FOREACH(agenda->lists[state], task) {
            if (task->refused)
                return EXIT_CONFIG;
        }
    }
    return !writing && lease_outlook() == EXIT_CONFIG ? EXIT_CONFIG : EXIT_TEMPORARY;
}
