#include "apply/plan/attempt.h"

#include "base/backoff.h"

enum {
    CONFLICT_WAIT_MS = 250,
    DRAIN_REFUSALS = 5,
    REPAIR_MEMORY_MS = 20000,
    REPAIR_CAP_MS = 10000
};

/* Delays repeated repairs of one object, since two writers that undo each other would otherwise go
 * as fast as the server allows. Returns true when the delays begin. */
static bool slow_down_repairs(struct write_task *task, int64_t now_ms)
{
    struct object_state *item = task->item;

    if (!item->sync.has_matched || task->counted_as_repair)
        return false;
    task->counted_as_repair = true;
    item->repairs = now_ms - item->repaired_ms < REPAIR_MEMORY_MS ? item->repairs + 1 : 1;
    item->repaired_ms = now_ms;
    if (item->repairs > FREE_REPAIRS)
        task->due_ms = now_ms + backoff_ms(item->repairs - FREE_REPAIRS, REPAIR_CAP_MS);
    return item->repairs == FREE_REPAIRS + 1;
}

bool attempt_is_due(struct ratelimit *limit, const struct write_step *step, int64_t now_ms,
                    bool *fights)
{
    struct write_task *task = step->task;

    if (task->conflicted && !task->item->sync.needs_get && task->failures <= FREE_REPAIRS)
        task->due_ms = 0; /* the watch has brought the edit that caused the conflict */
    *fights = step->action != ACTION_READ && slow_down_repairs(task, now_ms);
    if (task->due_ms > now_ms)
        ratelimit_back_off(limit, task, task->due_ms);
    task->sent_ms = now_ms;
    return task->due_ms <= now_ms;
}

void attempt_begin(struct ratelimit *limit, const struct write_step *step, struct buf *body)
{
    struct write_task *task = step->task;

    plan_body(task->item,
              (struct planned_write){ step->action, step->wanted, task->item->want.basis }, body);
    task->sending = object_manifest(task->item, (struct span){ body->p, body->len });
    task->sent_action = step->action;
    task->sent_bridge = step->is_bridge;
    task->sent_caused_ms = task->caused_ms;
    text_replace(&task->sent_uid, task->item->live.uid);
    text_replace(&task->last_bridge, step->is_bridge ? manifest_text(step->wanted).p : NULL);
    text_replace(&task->last_bridge_version, NULL);
    task->caused_ms = 0;
    task->want_changed = false;
    object_on_send(task->item);
    workqueue_move(limit->queue, task, TASK_SENT);
}

struct write_report attempt_read_reply(const struct write_task *task,
                                       const struct client_reply *reply)
{
    return (struct write_report){ .item = task->item,
                                  .action = task->sent_action,
                                  .outcome = outcome_of(task->sent_action, reply),
                                  .code = reply->status,
                                  .warnings = reply->warnings,
                                  .message = client_ok(reply) ? NULL : client_explain(reply) };
}

void attempt_learn(struct write_task *task, struct write_report *report, struct span body)
{
    const bool has_object = report->outcome == OUTCOME_OK && report->action != ACTION_DELETE;
    struct observed live;
    bool is_live;

    if (report->outcome == OUTCOME_TERMINATING)
        object_on_written(task->item, !task->want_changed);
    if (report->outcome != OUTCOME_OK && report->outcome != OUTCOME_GONE)
        return;
    live = has_object
               ? plan_outcome(task->item, report->action, &task->sending, body)
               : (struct observed){ .presence = LIVE_ABSENT, .uid = xstrdup(task->sent_uid) };
    if (live.presence == LIVE_UNKNOWN) {
        report->outcome = OUTCOME_SERVER_ERROR;
        report->message = "the reply is not an object";
        return;
    }
    is_live = object_on_reply(task->item, live);
    if (!has_object || report->action == ACTION_READ)
        return;
    object_on_written(task->item, is_live && !task->sent_bridge && !task->want_changed);
    if (is_live && task->sent_bridge)
        text_replace(&task->last_bridge_version, task->item->live.resource_version);
}

static void succeed(struct ratelimit *limit, struct write_task *task, struct write_report *report)
{
    if (report->action != ACTION_READ) {
        if (task->rate_limited)
            ratelimit_reward(limit);
        if (report->outcome == OUTCOME_OK && !task->sent_bridge) {
            report->caused_ms = task->sent_caused_ms;
            task->sent_caused_ms = 0;
        }
        task->failures = 0;
        task->refused = task->conflicted = task->rate_limited = task->has_hung = false;
        task->since = limit->queue->round;
    }
    workqueue_move(limit->queue, task, TASK_READY);
}

static bool is_hopeless(const struct write_task *task, enum write_outcome outcome)
{
    return (outcome == OUTCOME_REJECTED && !task->want_changed) ||
           task->failures >= (outcome == OUTCOME_FORBIDDEN ? DRAIN_REFUSALS : DRAIN_ATTEMPTS);
}

static int64_t delay_after(const struct ratelimit *limit, struct write_task *task,
                           enum write_outcome outcome)
{
    const int64_t delay_ms = outcome_delay_ms(outcome, task->failures);

    if (outcome == OUTCOME_REJECTED && task->want_changed)
        return 0;
    if (outcome != OUTCOME_CONFLICT)
        return delay_ms;
    if (task->failures <= FREE_REPAIRS && object_on_conflict(task->item))
        return 0;
    /* Wait for the watch to bring the conflicting edit, since the earlier stages may want something
     * else once they have seen it. */
    return task->item->watched && !limit->queue->store->stream.once ? delay_ms + CONFLICT_WAIT_MS
                                                                    : delay_ms;
}

/* A failure is reported if it differs from the task's last one. Refusals are compared by status and
 * message. Other failures are compared by status alone, since their messages vary. */
static void fail(struct ratelimit *limit, struct write_task *task, struct write_report *report,
                 const struct client_reply *reply, int64_t now_ms)
{
    const enum write_outcome outcome = report->outcome;
    const bool hung = now_ms - task->sent_ms >= HUNG_MS;
    /* A request that hung does not pause all others: it may have met a webhook that only its
     * namespace has. */
    const bool whole_server =
        outcome == OUTCOME_THROTTLED || (outcome == OUTCOME_NO_REPLY && (!hung || limit->draining));
    const bool refusal = outcome_is_refusal(outcome);
    int64_t delay_ms;

    if (outcome != OUTCOME_CONFLICT && (!whole_server || limit->pauses == 0))
        report->is_new_failure =
            text_replace(&task->last_error,
                         scratch_printf("%ld %s", report->code, refusal ? report->message : ""));
    if (whole_server && (task->lane == LANE_MAIN || limit->draining))
        ratelimit_pause(limit, reply->retry_after_ms, now_ms);
    if (!refusal && outcome != OUTCOME_THROTTLED && report->action != ACTION_READ)
        object_on_unknown_result(task->item);
    task->failures++;
    task->has_hung = task->has_hung || hung;
    task->refused = refusal || reply->misconfigured;
    task->conflicted = outcome == OUTCOME_CONFLICT;
    task->rate_limited = !task->want_changed && (refusal || outcome == OUTCOME_SERVER_ERROR);
    if (limit->draining && is_hopeless(task, outcome)) {
        workqueue_move(limit->queue, task, TASK_STANDBY);
        return;
    }
    delay_ms = delay_after(limit, task, outcome);
    ratelimit_back_off(limit, task,
                       now_ms +
                           (delay_ms > reply->retry_after_ms ? delay_ms : reply->retry_after_ms));
}

static void forget_request(struct ratelimit *limit, struct write_task *task)
{
    if (task->sent_caused_ms)
        task->caused_ms = task->sent_caused_ms;
    manifest_clear(&task->sending);
    workqueue_wake_dependants(limit->queue, task);
}

void attempt_end(struct ratelimit *limit, struct write_task *task, struct write_report *report,
                 const struct client_reply *reply, int64_t now_ms)
{
    if (outcome_is_final(report->outcome))
        succeed(limit, task, report);
    else
        fail(limit, task, report, reply, now_ms);
    if (reply->status != 0 && reply->status != 429)
        limit->pauses = 0;
    forget_request(limit, task);
}

void attempt_abandon(struct ratelimit *limit, struct write_task *task)
{
    if (task->sent_action != ACTION_READ)
        object_on_unknown_result(task->item);
    workqueue_move(limit->queue, task, TASK_READY);
    forget_request(limit, task);
}

void attempts_drain(struct ratelimit *limit, int64_t now_ms)
{
    struct write_task *task, *next;

    limit->draining = true;
    DL_FOREACH_SAFE(limit->queue->lists[TASK_BACKING_OFF], task, next) {
        if (task->refused && task->due_ms - now_ms > BACKOFF_SERVER_MS)
            workqueue_move(limit->queue, task, TASK_STANDBY);
    }
}
