/* Every object that has a desired state, or may get one. Records are staged until the COMMIT of
 * their change, and then take effect together. Only the newest state of an object is kept, so a
 * slow server builds no backlog. */
#ifndef APPLY_STATE_STORE_H
#define APPLY_STATE_STORE_H

#include "apply/state/object_state.h"
#include "apply/state/sight.h"
#include "stream/state.h"

/* Why the store calls back about an object. */
enum touch {
    TOUCH_LIVE,  /* what is known of the live object has changed */
    TOUCH_WANT,  /* its desired state has changed */
    TOUCH_BASIS, /* its desired state is the same, but has a new basis */
};

/* Starts as { 0 } with the callback set. */
struct store {
    /* Called when an object may need a write, or may no longer be needed. It must not free any
     * object. */
    void (*touched)(struct object_state *item, enum touch touch);

    struct object_state *items;
    struct object_state *staged, *last_staged;
    size_t only_read_count; /* items of the kinds that are kept only while wanted, such as Pods */
    struct replica_sight sight;
    struct stream_state stream;
    bool relisted; /* since the last commit */
    bool has_staged_want;

    /* When the watch last showed a decision that the object's desired state does not take into
     * account, or 0. */
    int64_t newer_decision_ms;
};

/* Reads any record. Fails on one that is malformed. */
bool store_update(struct store *store, const struct record *record, int64_t now_ms,
                  struct error *err);

/* Commits the open change if it holds only seen objects: see stream_state_end_quiet_change. */
void store_end_quiet_change(struct store *store);

struct object_state *store_find(const struct store *store, const struct identity *id);

/* Whether the live object holds a decision that its desired state does not take into account.
 * ep-health will see that decision too, and then state again what it wants. This is never true of
 * an object that is not watched, since ep-health would not see it. */
bool store_is_superseded(const struct store *store, const struct object_state *item);

/* Frees the object if it has no desired state, and its live state is not worth keeping. */
void store_drop_if_unused(struct store *store, struct object_state *item);

/* Drops every desired state. With "withdraw", ephemeral objects are deleted instead, and the result
 * is whether there are any. */
bool store_wind_down(struct store *store, bool withdraw);

void store_free(struct store *store);

#endif
