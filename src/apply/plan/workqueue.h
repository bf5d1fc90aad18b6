/* The objects that may need a write, and which of them goes next: namespaces take turns, and so do
 * the Services of one. Does no I/O. */
#ifndef APPLY_PLAN_WORKQUEUE_H
#define APPLY_PLAN_WORKQUEUE_H

#include "apply/plan/plan.h"
#include "apply/state/slice_group.h"
#include "apply/state/store.h"
#include "base/fair_queue.h"

enum task_state {
    TASK_READY,      /* to be looked at */
    TASK_WAITING,    /* for another slice of its Service */
    TASK_BLOCKED,    /* an object that its "after" names */
    TASK_HELD,       /* for a slot of its namespace, or by the election */
    TASK_SUPERSEDED, /* until its desired state is restated: see store_is_superseded */
    TASK_SENT,
    TASK_BACKING_OFF, /* until its next attempt */
    TASK_STANDBY,     /* it needs a write, but this process is not to write */
    TASK_STATES
};

/* Traffic never waits for the Leases that hold the pipeline's memory. They take their turns only
 * while no other task is ready, and have a few requests in flight that count against nobody. */
enum lane { LANE_MAIN, LANE_MEMORY, LANES };

enum { MAX_MEMORY_REQUESTS = 4 };

struct task {
    struct object_state *item;
    enum lane lane;
    enum task_state state;
    struct task *prev, *next; /* among those in its state */
    struct fair_share *share; /* its Service's */
    struct fair_item turn;    /* while it is ready */
    uint64_t since;
    int64_t due_ms;    /* while it backs off */
    int64_t caused_ms; /* when the oldest change that is still unsent came about, or 0 */

    struct manifest bridge; /* an intermediate write: see order.h */

    /* The request in flight. */
    struct manifest sending;
    enum action sent_action;
    bool sent_in_part;
    int64_t sent_ms;
    char *sent_uid;         /* of the object as it was known then */
    int64_t sent_caused_ms; /* caused_ms, as it was then */
    char *log_line;         /* to print if it succeeds */

    bool want_changed; /* since it was sent */
    /* If the last request was for a part of the desired state: that part, and the version that it
     * gave. */
    char *part, *part_version;
    unsigned failures;
    bool refused, conflicted, rate_limited; /* the last failure */
    bool has_hung; /* a request has failed after a long wait, and no write has succeeded since */
    bool counted_as_repair;
    char *last_error; /* the last one reported */
};

/* Starts as { 0 } with the store set. */
struct workqueue {
    struct store *store;
    bool (*admits)(const struct task *task); /* if set, a task that it refuses is held */
    struct fair_queue turns[LANES];
    size_t sent[LANES]; /* requests in flight */
    struct task *lists[TASK_STATES];
    size_t counts[TASK_STATES];
    struct slice_groups slice_groups;
    int64_t cause_ms; /* of the change that is being committed; set by the owner */
    uint64_t round;   /* raised by the owner after each batch of changes */
};

/* A request that may go now. */
struct step {
    struct task *task;
    enum action action;
    const struct manifest *wanted; /* the object's, or the task's bridge */
    bool in_part;
};

/* The store's callback. */
void workqueue_add_object(struct workqueue *workqueue, struct object_state *item, enum touch touch);

/* Whether a ready task can be looked at before a request ends. */
bool workqueue_has_next(const struct workqueue *workqueue);

/* Looks at ready tasks until one has a request to make, finishing or putting aside the others. The
 * caller moves that task to another state. Offline, nothing is read, nothing waits, and tasks go in
 * the order in which they came. */
bool workqueue_next(struct workqueue *workqueue, bool offline, struct step *step);

/* The Services, as "namespace/name", for which a standby holds a numbered decision that would make
 * an endpoint ready. The list is in scratch, and ends with NULL. */
const char *const *workqueue_failovers(const struct workqueue *workqueue);

/* Whether the step could do no harm if another replica had just begun to lead. That is so for a
 * read, and for a stamped update of an object that alone decides its Service: the resourceVersion
 * and the stamp keep such an update from following a newer write that this replica has not seen. */
bool step_is_fenced(const struct step *step);

void workqueue_move(struct workqueue *workqueue, struct task *task, enum task_state state);

/* Makes every task in this state ready. */
void workqueue_resume(struct workqueue *workqueue, enum task_state state);

/* Something happened to this task that those waiting for it should look at. */
void workqueue_wake_dependants(struct workqueue *workqueue, const struct task *task);

/* Frees the task, and perhaps its object. */
void workqueue_finish(struct workqueue *workqueue, struct task *task);

#endif
