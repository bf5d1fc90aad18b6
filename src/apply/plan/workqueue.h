/* The objects that may need a write, and which of them goes next: namespaces take turns, and so do
 * the Services of one. Does no I/O. */
#ifndef APPLY_PLAN_WORKQUEUE_H
#define APPLY_PLAN_WORKQUEUE_H

#include "apply/plan/plan.h"
#include "apply/state/slice_group.h"
#include "apply/state/store.h"
#include "base/fair_queue.h"

enum task_state {
    TASK_READY,      /* to be planned */
    TASK_WAITING,    /* waits for another slice of its Service */
    TASK_BLOCKED,    /* waits for an object that its "after" list names */
    TASK_HELD,       /* waits for a slot in its namespace, the election or a new primary */
    TASK_SUPERSEDED, /* waits for a new basis: see store_is_superseded */
    TASK_SENT,
    TASK_BACKING_OFF, /* waits for its next attempt */
    TASK_STANDBY,     /* needs a write, but this process may not write */
    TASK_STATES
};

/* Writes of the memory Leases must never delay a write that steers traffic. So their tasks have a
 * separate lane, which is served only while no other task is ready, and has its own small limit on
 * requests. */
enum lane { LANE_MAIN, LANE_MEMORY, LANES };

enum { MAX_MEMORY_REQUESTS = 4 };

struct write_task {
    struct object_state *item;
    enum lane lane;
    enum task_state state;
    struct write_task *prev, *next; /* among the tasks in the same state */
    struct fair_share *share;       /* its Service's place in the fair queue */
    struct fair_item turn;          /* while it is ready */
    uint64_t since;                 /* the round in which it was queued, or last wrote */
    int64_t due_ms;                 /* while it backs off */
    int64_t caused_ms;              /* when the cause of the oldest unsent change happened, or 0 */

    struct manifest bridge; /* an intermediate write: see order.h */

    /* The request in flight. */
    struct manifest sending;
    enum action sent_action;
    bool sent_bridge;
    int64_t sent_ms;
    char *sent_uid;         /* of the object as it was known then */
    int64_t sent_caused_ms; /* caused_ms, as it was then */
    char *log_line;         /* to print if it succeeds */

    bool want_changed; /* the desired state has changed since the request was sent */
    /* If the last request wrote a bridge: that bridge, and the resourceVersion that resulted. */
    char *last_bridge, *last_bridge_version;
    unsigned failures;
    bool refused, conflicted, rate_limited; /* what kind the last failure was */
    bool has_hung; /* a request has failed after a long wait, and no write has succeeded since */
    bool counted_as_repair;
    char *last_error; /* the last one reported */
};

/* Starts as { 0 } with the store set. */
struct workqueue {
    struct store *store;
    bool (*admits)(const struct write_task *task); /* if set, a task that it refuses is held */
    struct fair_queue turns[LANES];
    size_t sent[LANES]; /* requests in flight */
    struct write_task *lists[TASK_STATES];
    size_t counts[TASK_STATES];
    struct slice_groups slice_groups;
    int64_t cause_ms; /* of the change that is being committed; set by the owner */
    uint64_t round;   /* raised by the owner after each batch of changes */
};

/* A request that may go now. */
struct write_step {
    struct write_task *task;
    enum action action;
    const struct manifest *wanted; /* the object's desired state, or the task's bridge */
    bool is_bridge;
};

/* Gives the object a task if it needs one. Call it from the store's "touched" callback. */
void workqueue_add_object(struct workqueue *workqueue, struct object_state *item, enum touch touch);

/* Whether some ready task can be planned now, without waiting for a request to end. */
bool workqueue_has_next(const struct workqueue *workqueue);

/* Plans ready tasks until one needs a request, and returns that as a step. The tasks before it are
 * finished or made to wait. The caller must move the step's task to another state.
 *
 * "offline" is for a process that sends nothing: no step is a read, no task waits for another, and
 * tasks go in the order in which they became ready. */
bool workqueue_next(struct workqueue *workqueue, bool offline, struct write_step *step);

/* The Services, as "namespace/name", for which a standby holds a numbered decision that would make
 * an endpoint ready. The list is in scratch, and ends with NULL. */
const char *const *workqueue_failovers(const struct workqueue *workqueue);

/* Whether the step could do no harm if another replica had just begun to lead. That is so for a
 * read, and for a stamped update of an object that alone decides its Service: the resourceVersion
 * and the stamp keep such an update from following a newer write that this replica has not seen. */
bool step_is_fenced(const struct write_step *step);

void workqueue_move(struct workqueue *workqueue, struct write_task *task, enum task_state state);

/* Makes every task in this state ready. */
void workqueue_resume(struct workqueue *workqueue, enum task_state state);

/* Makes ready the tasks that may be waiting for this one. */
void workqueue_wake_dependants(struct workqueue *workqueue, const struct write_task *task);

/* Frees the task, and perhaps its object. */
void workqueue_finish(struct workqueue *workqueue, struct write_task *task);

#endif
