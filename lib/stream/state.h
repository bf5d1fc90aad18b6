/* The framing rule of a stream, for every program that reads or writes one.
 *
 * Listing: from START or RELIST until SYNCED. The view is not whole, so nothing is decided.
 * Change:  from a record that opens one until COMMIT. Its records take effect together.
 *
 * SYNCED opens a change, and so do APPLY, PATCH, REMOVE, RELEASE, CHECK and EVENT. So does a seen
 * object other than a Pod or Node, since records that it causes may follow. If none has followed by
 * the next heartbeat of k8s-watch, that heartbeat ends the change. In a stream without START, each
 * record is a change of its own. */
#ifndef STREAM_STATE_H
#define STREAM_STATE_H

#include "stream/record.h"

enum change_state {
    CHANGE_NONE,
    CHANGE_ONLY_SEEN, /* it holds seen objects, and nothing that follows from them */
    CHANGE_OPEN,
};

/* Starts as { 0 }. */
struct stream_state {
    bool started, once, dump; /* START was read, and what it said */
    bool listing;
    bool listed; /* the first listing is complete */
    bool synced; /* the changes from the first listing have been committed */
    enum change_state change;
};

/* Returns whether the record completes a change. */
bool stream_state_update(struct stream_state *state, const struct record *record);

/* Ends a change that holds only seen objects, and returns whether there was one. A reader calls
 * this after a timeout, since a user's own stage may send no COMMIT when it has nothing to emit. */
bool stream_state_end_quiet_change(struct stream_state *state);

/* Whether a stage may put in a change of its own, and a recorder may begin a new file. */
static inline bool stream_is_between_changes(const struct stream_state *state)
{
    return !state->listing && state->change == CHANGE_NONE;
}

#endif
