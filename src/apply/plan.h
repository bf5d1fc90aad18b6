/* The one request that would bring an object closer to what is wanted. */
#ifndef PLAN_H
#define PLAN_H

#include "item.h"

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

/* Wanted is the item's wanted object, or a step on the way to it. A planner that cannot read takes
 * what is known at face value, and an object of which nothing is known as needing the write. */
enum action plan_action(const struct item *item, const struct doc *wanted, bool can_read);

/* Adds the request's body, if the action has one. */
void plan_body(const struct item *item, enum action action, const struct doc *wanted,
               struct buf *body);

/* The object that the server now holds, given what was sent and the metadata of its reply. */
struct live plan_outcome(const struct item *item, enum action action, const struct doc *sent,
                         struct span reply);

#endif
