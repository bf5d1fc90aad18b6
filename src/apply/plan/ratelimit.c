#include "apply/plan/ratelimit.h"

#include "base/backoff.h"

enum { RETRIES_A_SECOND = 50, TOKEN_WAIT_MS = 100, FEW_RETRIES = 10, NAMESPACE_BINS = 1024 };

static void expect_retry(struct ratelimit *limit, int64_t at_ms)
{
    if (!limit->next_retry_ms || at_ms < limit->next_retry_ms)
        limit->next_retry_ms = at_ms;
}

void ratelimit_back_off(struct ratelimit *limit, struct write_task *task, int64_t until_ms)
{
    task->due_ms = until_ms;
    workqueue_move(limit->queue, task, TASK_BACKING_OFF);
    expect_retry(limit, until_ms);
}

static void refill(struct ratelimit *limit, int64_t now_ms)
{
    const int64_t earned = (now_ms - limit->refilled_ms) * RETRIES_A_SECOND / 1000;

    if (earned == 0)
        return;
    limit->refilled_ms = now_ms;
    if (limit->tokens < RETRIES_A_SECOND)
        limit->tokens =
            limit->tokens + earned < RETRIES_A_SECOND ? limit->tokens + earned : RETRIES_A_SECOND;
}

static size_t bin_of(const struct write_task *task)
{
    return hash_text(task->lane, task->item->id.namespace) % NAMESPACE_BINS;
}

/* Serves namespaces with few retries first, so that they do not queue behind another's thousands.
 * One token is left over, so that the large namespaces are not starved. */
static void release_small_namespaces(struct ratelimit *limit, int64_t now_ms)
{
    unsigned retries[NAMESPACE_BINS] = { 0 };
    struct write_task *task, *next;

    DL_FOREACH(limit->queue->lists[TASK_BACKING_OFF], task)
        retries[bin_of(task)]++;
    DL_FOREACH_SAFE(limit->queue->lists[TASK_BACKING_OFF], task, next) {
        if (limit->tokens > 1 && task->lane == LANE_MAIN && task->rate_limited &&
            task->due_ms <= now_ms && retries[bin_of(task)] <= FEW_RETRIES) {
            limit->tokens--;
            workqueue_move(limit->queue, task, TASK_READY);
        }
    }
}

static void release_lane(struct ratelimit *limit, enum lane lane, int64_t now_ms)
{
    struct write_task *task, *next;

    DL_FOREACH_SAFE(limit->queue->lists[TASK_BACKING_OFF], task, next) {
        const bool needs_token = task->rate_limited && !limit->draining;
        int64_t due_ms = task->due_ms;

        if (task->lane != lane)
            continue;
        if (needs_token && limit->tokens == 0 && due_ms < now_ms + TOKEN_WAIT_MS)
            due_ms = now_ms + TOKEN_WAIT_MS;
        if (due_ms <= now_ms) {
            limit->tokens -= needs_token;
            workqueue_move(limit->queue, task, TASK_READY);
        } else {
            expect_retry(limit, due_ms);
        }
    }
}

void ratelimit_release_due(struct ratelimit *limit, int64_t now_ms)
{
    if (!limit->next_retry_ms || now_ms < limit->next_retry_ms)
        return;
    limit->next_retry_ms = 0;
    refill(limit, now_ms);
    if ((int64_t)limit->queue->counts[TASK_BACKING_OFF] > limit->tokens && limit->tokens > 1)
        release_small_namespaces(limit, now_ms);
    for (enum lane lane = LANE_MAIN; lane < LANES; lane++)
        release_lane(limit, lane, now_ms);
}

void ratelimit_pause(struct ratelimit *limit, int64_t least_ms, int64_t now_ms)
{
    if (limit->paused_until_ms <= now_ms)
        limit->paused_until_ms = now_ms + backoff_ms(++limit->pauses, BACKOFF_SERVER_MS);
    if (limit->paused_until_ms < now_ms + least_ms)
        limit->paused_until_ms = now_ms + least_ms;
}

void ratelimit_reward(struct ratelimit *limit)
{
    if (limit->tokens < (int64_t)limit->queue->counts[TASK_BACKING_OFF])
        limit->tokens += RETRIES_A_SECOND;
}

int64_t ratelimit_next_ms(const struct ratelimit *limit, int64_t now_ms)
{
    const int64_t pause_end_ms = limit->paused_until_ms > now_ms ? limit->paused_until_ms : 0;

    return pause_end_ms && (!limit->next_retry_ms || pause_end_ms < limit->next_retry_ms)
               ? pause_end_ms
               : limit->next_retry_ms;
}
