#include "apply/write/writer.h"

#include "apply/lease/lease.h"
#include "apply/plan/slots.h"
#include "apply/report/log.h"
#include "apply/report/result.h"
#include "apply/write/routes.h"
#include "base/clock.h"
#include "stage/loop.h"

enum { TIMEOUT_MS = 15000, HELD_LOOK_MS = 50 };

/* A request that may be in flight, and its task. */
struct write_slot {
    struct client_call call;
    struct write_task *task;
    bool discovering; /* the request asks for the path of the object's kind */
    bool is_fenced;   /* see step_is_fenced */
};

static struct workqueue *workqueue;
static const struct verdicts *verdicts;
static struct ratelimit limit;
static struct timer retry_timer;
static struct write_slot *slots[MAX_REQUESTS + MAX_MEMORY_REQUESTS]; /* made as they are needed */
static size_t slot_count, concurrency;
static int64_t held_look_ms; /* when the held tasks are next looked at */
/* while draining: when the election's temporary holds will have ended */
static int64_t holds_end_ms;
static enum writer_mode mode;
static bool writing;

static void learn_kind(const struct identity *id, const struct client_reply *reply,
                       struct write_report *report)
{
    if (reply->status != 404 && (!client_ok(reply) || routes_learn(id, reply->body)))
        return;
    report->message =
        scratch_printf("the server has no kind %s in %s", id->kind_name, id->api_version);
    report->outcome = OUTCOME_FORBIDDEN;
}

static void handle_reply(struct client_call *call, const struct client_reply *reply)
{
    const struct write_slot *slot = OWNER_OF(call, struct write_slot, call);
    struct write_report report = attempt_read_reply(slot->task, reply);

    if (slot->discovering)
        learn_kind(&slot->task->item->id, reply, &report);
    else
        attempt_learn(slot->task, &report, reply->body);
    attempt_end(&limit, slot->task, &report, reply, clock_now_ms());
    if (report.action != ACTION_READ || !outcome_is_final(report.outcome))
        report_result(&report);
    held_look_ms = 0;
}

static void send_step(struct write_slot *slot, struct write_step step)
{
    const struct identity *id = &step.task->item->id;
    struct buf path = { 0 }, body = { 0 };

    slot->task = step.task;
    slot->discovering = !routes_add_path(&path, id, step.action == ACTION_CREATE);
    if (slot->discovering) {
        step.action = ACTION_READ;
        path_add_api(&path, id->api_version);
    }
    slot->is_fenced = step_is_fenced(&step);
    observe_send(&step);
    attempt_begin(&limit, &step, &body);
    client_send(
        &slot->call,
        &(struct client_request){
            .method = action_method(step.action),
            .path = buf_to_scratch(&path),
            .body = { body.p, body.len },
            .content_type = step.action == ACTION_PATCH ? "application/merge-patch+json" : NULL,
            .metadata_only = action_sends_whole(step.action),
            .timeout_ms = lease_limit_ms(TIMEOUT_MS),
        });
    buf_free(&body);
}

static void abandon(struct write_slot *slot, const char *message)
{
    client_cancel(&slot->call);
    attempt_abandon(&limit, slot->task);
    if (slot->task->sent_action != ACTION_READ)
        report_result(&(struct write_report){ .item = slot->task->item,
                                              .action = slot->task->sent_action,
                                              .outcome = OUTCOME_NO_REPLY,
                                              .message = message });
}

void writer_cancel(void)
{
    for (size_t i = 0; i < slot_count; i++)
        if (slots[i]->call.busy)
            abandon(slots[i], "abandoned on ceasing to write");
}

static void cancel_unfenced(void)
{
    for (size_t i = 0; i < slot_count; i++)
        if (slots[i]->call.busy && !slots[i]->is_fenced)
            abandon(slots[i], "abandoned because the renewal of the Lease is late");
}

static struct write_slot *free_slot(void)
{
    for (size_t i = 0; i < slot_count; i++)
        if (!slots[i]->call.busy)
            return slots[i];
    slots[slot_count] = xcalloc(1, sizeof(struct write_slot));
    slots[slot_count]->call.done = handle_reply;
    return slots[slot_count++];
}

static bool has_room_for(const struct write_task *task)
{
    return slots_admit(workqueue, concurrency, task, clock_now_ms());
}

static bool is_held_back(const struct write_step *step, int64_t now_ms)
{
    const struct object_state *item = step->task->item;
    const char *service;

    if (lease_is_in_doubt() && !step_is_fenced(step))
        return true;
    if (!object_lists_endpoints(item) || workqueue->store->stream.once)
        return false;
    service = table_key(item->id.namespace, object_service_name(item));
    return lease_holds_back(service) ||
           (!limit.draining && verdicts_await_successor(verdicts_find(verdicts, service), now_ms));
}

static void start(const struct write_step *step, int64_t now_ms)
{
    const struct object_state *item = step->task->item;
    bool fights = false;

    if (mode == WRITER_PLANS) {
        report_plan(step->task->item);
        workqueue_finish(workqueue, step->task);
    } else if (!writing) {
        workqueue_move(workqueue, step->task, TASK_STANDBY);
    } else if (is_held_back(step, now_ms)) {
        workqueue_move(workqueue, step->task, TASK_HELD);
    } else if (attempt_is_due(&limit, step, now_ms, &fights)) {
        send_step(free_slot(), *step);
    }
    if (fights)
        log_about(item->id.namespace, object_service_name(item),
                  scratch_printf("%s: something else keeps changing it; repairing it more slowly",
                                 object_title(&item->id)));
}

/* Called before every request, since the process may have been suspended, and lost the Lease, since
 * the last one. */
static void follow_lease(void)
{
    const bool may = mode == WRITER_WRITES && lease_is_held();

    if (may && !writing)
        workqueue_resume(workqueue, TASK_STANDBY);
    if (!may && writing)
        writer_cancel();
    if (may && lease_is_in_doubt())
        cancel_unfenced();
    writing = may;
}

static void wake_in_time(int64_t now_ms)
{
    const int64_t retry_ms = ratelimit_next_ms(&limit, now_ms);
    int64_t next_ms = retry_ms ? retry_ms : INT64_MAX;
    const int64_t doubt_ms = lease_doubt_begins_ms();

    if (workqueue->counts[TASK_SENT] > 0 && doubt_ms >= now_ms && doubt_ms < next_ms)
        next_ms = doubt_ms;
    if (workqueue->counts[TASK_HELD] > 0 && held_look_ms < next_ms)
        next_ms = held_look_ms;
    if (workqueue_has_next(workqueue) && limit.paused_until_ms <= now_ms) {
        const int64_t free_ms = slots_free_at_ms(workqueue, concurrency, now_ms);

        next_ms = free_ms < next_ms ? free_ms : next_ms;
    }
    if (next_ms != INT64_MAX)
        timer_start(&retry_timer, next_ms - now_ms + 1);
}

void writer_pump(void)
{
    const int64_t now_ms = clock_now_ms();
    struct write_step step;

    workqueue->round++;
    ratelimit_release_due(&limit, now_ms);
    if (held_look_ms <= now_ms) {
        workqueue_resume(workqueue, TASK_HELD);
        held_look_ms = now_ms + HELD_LOOK_MS;
    }
    for (bool more = true; more;) {
        const struct scratch_mark mark = scratch_mark();

        follow_lease();
        more = (!writing || (limit.paused_until_ms <= now_ms &&
                             slots_free_at_ms(workqueue, concurrency, now_ms) <= now_ms)) &&
               workqueue_next(workqueue, !writing, &step);
        if (more)
            start(&step, now_ms);
        scratch_release(mark);
    }
    wake_in_time(now_ms);
}

void writer_init(const struct writer_settings *settings)
{
    workqueue = limit.queue = settings->workqueue;
    verdicts = settings->verdicts;
    mode = settings->mode;
    concurrency = settings->concurrency;
    workqueue->admits = has_room_for;
    timer_init(&retry_timer, NULL);
}

void writer_drain(void)
{
    attempts_drain(&limit, clock_now_ms());
    holds_end_ms = clock_now_ms() + lease_hold_ms() + HELD_LOOK_MS;
}

static size_t tasks_left(void)
{
    size_t left = 0;

    for (enum task_state state = TASK_READY; state < TASK_STATES; state++)
        left += workqueue->counts[state];
    return left;
}

bool writer_idle(void)
{
    const size_t *counts = workqueue->counts;

    if (mode == WRITER_WRITES && !writing)
        return tasks_left() == 0 || lease_wait_status() != EXIT_DONE;
    /* Wait for held tasks only so long: once the input has ended, a hold for a dead prober never
     * ends. */
    if (counts[TASK_HELD] > 0 && (clock_now_ms() <= holds_end_ms || lease_is_in_doubt()))
        return false;
    return counts[TASK_SENT] == 0 &&
           (counts[TASK_READY] + counts[TASK_BACKING_OFF] == 0 || limit.pauses >= DRAIN_ATTEMPTS);
}

enum exit_status writer_exit_status(void)
{
    const size_t left = tasks_left();
    const struct write_task *task;

    if (mode != WRITER_WRITES || left == 0)
        return EXIT_DONE;
    diag_warn("%zu %s not written%s", left, left == 1 ? "object was" : "objects were",
              writing ? "" : ": the Lease is not held");
    for (enum task_state state = TASK_READY; state < TASK_STATES; state++) {
        DL_FOREACH(workqueue->lists[state], task) {
            if (task->refused)
                return EXIT_CONFIG;
        }
    }
    return !writing && lease_wait_status() == EXIT_CONFIG ? EXIT_CONFIG : EXIT_TEMPORARY;
}
