/* The one request that would bring an object closer to what is wanted. */
#ifndef APPLY_PLAN_PLAN_H
#define APPLY_PLAN_PLAN_H

#include "apply/state/object_state.h"

enum action {
    ACTION_NONE,
    ACTION_READ,
    ACTION_CREATE,
    ACTION_UPDATE,
    ACTION_PATCH,
    ACTION_DELETE,
    ACTION_COUNT
};

const char *action_name(enum action action);
const char *action_method(enum action action);

/* Whether the reply may be cut to metadata, since the rest of the object is what was sent. */
bool action_sends_whole(enum action action);

/* Wanted is the desired object, or a step on the way to it. A planner that cannot read takes
 * what is known at face value, and an object of which nothing is known as needing the write. */
enum action plan_action(const struct object_state *item, const struct manifest *wanted,
                        bool can_read);

struct planned_write {
    enum action action;
    const struct manifest *wanted;
    struct stamp basis; /* if there is one, a create or an update is stamped */
};

/* Adds the request's body, if the action has one. */
void plan_body(const struct object_state *item, struct planned_write write, struct buf *body);

/* The object that the server now holds, given what was sent and the metadata of its reply. */
struct observed plan_outcome(const struct object_state *item, enum action action,
                             const struct manifest *sent, struct span reply);

#endif
