/* One request for a task: whether it may go now, and what its reply means for the object and for
 * the next attempt. No I/O: the writer sends, and the fuzzer and the unit tests play the server. */
#ifndef APPLY_PLAN_ATTEMPT_H
#define APPLY_PLAN_ATTEMPT_H

#include "apply/plan/outcome.h"
#include "apply/plan/ratelimit.h"

enum {
    FREE_REPAIRS = 5,   /* repairs in a row, before those of a contested object are slowed down */
    HUNG_MS = 1000,     /* with no reply, before a request counts as hanging */
    DRAIN_ATTEMPTS = 7, /* failures, before a run that is ending gives up on an object */
};

/* What became of one request. */
struct write_report {
    const struct object_state *item;
    enum action action;
    enum write_outcome outcome;
    long code;            /* the HTTP status, or 0 */
    const char *message;  /* NULL if all went well */
    struct span warnings; /* the server's Warning headers, a line each */
    struct span body;     /* for a dry run, what would be sent */
    bool is_new_failure;  /* the task's last failure was different, or it had none */
    int64_t caused_ms;    /* when the cause of the written change happened, or 0 */
    struct span record;   /* the RESULT, once it has been printed */
};

/* Whether the step may be sent now. If not, its task backs off. Sets *fights when the object is
 * first found to be contested by another writer. */
bool attempt_is_due(struct ratelimit *limit, const struct write_step *step, int64_t now_ms,
                    bool *fights);

/* Appends the request's body, if it has one, and marks the task as sent. */
void attempt_begin(struct ratelimit *limit, const struct write_step *step, struct buf *body);

/* The reply, as a report that attempt_end completes. */
struct write_report attempt_read_reply(const struct write_task *task,
                                       const struct client_reply *reply);

/* Updates the object's state from the reply. */
void attempt_learn(struct write_task *task, struct write_report *report, struct span body);

/* Queues the task again: at once, or after a wait. */
void attempt_end(struct ratelimit *limit, struct write_task *task, struct write_report *report,
                 const struct client_reply *reply, int64_t now_ms);

/* The request was cancelled, so a write may or may not have happened. */
void attempt_abandon(struct ratelimit *limit, struct write_task *task);

/* The run is ending: from now on, tasks that keep failing are given up. */
void attempts_drain(struct ratelimit *limit, int64_t now_ms);

#endif
