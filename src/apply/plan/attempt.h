/* One request for a task: whether it may go now, and what its reply means for the object and for
 * the next attempt. No I/O: the writer sends, and the fuzzer and the unit tests play the server. */
#ifndef APPLY_PLAN_ATTEMPT_H
#define APPLY_PLAN_ATTEMPT_H

#include "apply/plan/outcome.h"
#include "apply/plan/ratelimit.h"

enum {
    FREE_REPAIRS = 5,   /* in a row, before a fight with another writer is slowed down */
    HUNG_MS = 1000,     /* with no reply, before a request counts as hanging */
    DRAIN_ATTEMPTS = 7, /* before a run that is ending gives up */
};

/* What became of one request. */
struct report {
    const struct object_state *item;
    enum action action;
    enum outcome outcome;
    long code;            /* the HTTP status, or 0 */
    const char *message;  /* NULL if all went well */
    struct span warnings; /* the server's Warning headers, a line each */
    struct span body;     /* for a dry run, what would be sent */
    bool is_new_trouble;  /* the first of a run of like failures */
    int64_t caused_ms;    /* when the change that it completes came about, or 0 */
    struct span record;   /* the RESULT, once it has been printed */
};

/* Whether the step may be sent now. If not, its task backs off. Sets *fights when the object is
 * first found to be contested by another writer. */
bool attempt_is_due(struct ratelimit *limit, const struct step *step, int64_t now_ms, bool *fights);

/* Appends the request's body, if it has one, and takes the task as sent. */
void attempt_begin(struct ratelimit *limit, const struct step *step, struct buf *body);

/* The reply, as a report that attempt_end completes. */
struct report attempt_read_reply(const struct task *task, const struct client_reply *reply);

/* Reads what the reply says of the object. */
void attempt_learn(struct task *task, struct report *report, struct span body);

/* Queues the task again: at once, or after a wait. */
void attempt_end(struct ratelimit *limit, struct task *task, struct report *report,
                 const struct client_reply *reply, int64_t now_ms);

/* The request was cancelled, so a write may or may not have happened. */
void attempt_abandon(struct ratelimit *limit, struct task *task);

/* The run is ending. */
void attempts_drain(struct ratelimit *limit, int64_t now_ms);

#endif
