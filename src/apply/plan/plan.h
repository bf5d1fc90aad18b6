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

/* "wanted" is the desired object or a bridge (see order.h). Without can_read, as in a dry run, the
 * result is never ACTION_READ: the known state is trusted, and an unknown object is assumed to need
 * the write. */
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
