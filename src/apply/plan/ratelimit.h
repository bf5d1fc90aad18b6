/* When a failed task may be tried again, so that no failure makes the writer spin or flood the
 * server. No I/O. */
#ifndef APPLY_PLAN_RATELIMIT_H
#define APPLY_PLAN_RATELIMIT_H

#include "apply/plan/workqueue.h"

/* Starts as { 0 } with the queue set. */
struct ratelimit {
    struct workqueue *queue;
    int64_t next_retry_ms; /* the earliest due time of a task that backs off, or 0 */

    /* When the whole server is unreachable or busy, every task waits. */
    int64_t paused_until_ms;
    unsigned pauses; /* in a row */

    /* Retries after refusals and server errors share a token bucket, however many objects fail. */
    int64_t tokens, refilled_ms;
    bool draining; /* the run is ending: no tokens are needed, and what keeps failing is given up */
};

/* Makes the task back off until that time. */
void ratelimit_back_off(struct ratelimit *limit, struct write_task *task, int64_t until_ms);

/* Makes ready the tasks whose time has come. */
void ratelimit_release_due(struct ratelimit *limit, int64_t now_ms);

void ratelimit_pause(struct ratelimit *limit, int64_t least_ms, int64_t now_ms);

/* A retry has succeeded. That adds tokens, so that recovery is quick. */
void ratelimit_reward(struct ratelimit *limit);

/* When a task becomes due or the pause ends, or 0 if nothing is awaited. */
int64_t ratelimit_next_ms(const struct ratelimit *limit, int64_t now_ms);

#endif
