/* The objects that may need a write, and which of them goes next. Does no I/O. */
#ifndef AGENDA_H
#define AGENDA_H

#include "kin.h"
#include "ledger.h"
#include "plan.h"

enum task_state {
    TASK_READY,     /* to be looked at */
    TASK_WAITING,   /* for another slice of its Service */
    TASK_FOLLOWING, /* an object that its "after" names */
    TASK_SENT,
    TASK_RESTING, /* until its next attempt */
    TASK_PARKED,  /* it needs a write, but this process is not to write */
    TASK_STATES
};

struct task {
    struct item *item;
    enum task_state state;
    struct task *prev, *next; /* among those in its state */
    uint64_t since;
    int64_t due_ms;    /* while resting */
    int64_t caused_ms; /* when the oldest change that is still unsent came about, or 0 */

    struct doc bridge; /* the part of the want that was last thought of */
    struct doc sending;
    bool want_changed; /* since it was sent */
    /* If the last request was for a part of the want: that part, and the version that it gave. */
    char *part, *part_version;
    unsigned failures;
    bool refused, conflicted, rationed; /* the last failure */
    bool counted_as_repair;
    char *complaint; /* the last one reported */
};

/* Starts as { 0 } with the ledger set. */
struct agenda {
    struct ledger *ledger;
    struct task *lists[TASK_STATES];
    size_t counts[TASK_STATES];
    struct kins kins;
    int64_t cause_ms; /* of the change that is being committed; set by the owner */
    uint64_t round;   /* raised by the owner after each batch of changes */
};

/* A request that may go now. */
struct step {
    struct task *task;
    enum action action;
    const struct doc *wanted; /* the item's, or the task's bridge */
    bool in_part;
};

/* The ledger's callback. */
void agenda_touch(struct agenda *agenda, struct item *item, bool want_changed);

/* Looks at ready tasks until one has a request to make, finishing or putting aside the others. The
 * caller moves that task to another state. Offline, nothing is read and nothing waits. */
bool agenda_next(struct agenda *agenda, bool offline, struct step *step);

void agenda_move(struct agenda *agenda, struct task *task, enum task_state state);

/* Makes every task in this state ready. */
void agenda_resume(struct agenda *agenda, enum task_state state);

/* Something happened to this task that those waiting for it should look at. */
void agenda_wake_dependants(struct agenda *agenda, const struct task *task);

/* Frees the task, and perhaps its item. */
void agenda_finish(struct agenda *agenda, struct task *task);

#endif
