/* Every object that is wanted or might be. Records gather in an open change, and take effect
 * together at its COMMIT. Memory follows the number of objects, since only the newest counts. */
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
    /* An object may need a write, or be fit to forget. The callback must forget no object. */
    void (*touched)(struct object_state *item, enum touch touch);

    struct object_state *items;
    struct object_state *staged, *last_staged;
    size_t only_read_count; /* items of the kinds that are kept only while wanted, such as Pods */
    struct sight sight;
    struct stream_state stream;
    bool relisted; /* since the last commit */
    bool has_staged_want;

    /* When the watch last showed a decision that the object's desired state was made without, or 0.
     */
    int64_t newer_decision_ms;
};

/* Reads any record. Fails on one that is malformed. */
bool store_update(struct store *store, const struct record *record, int64_t now_ms,
                  struct error *err);

/* Commits the open change if it holds only seen objects: see stream_state_end_quiet_change. */
void store_end_quiet_change(struct store *store);

struct object_state *store_find(const struct store *store, const struct identity *id);

/* Whether the live object holds a decision that its desired state was made without. The stage that
 * decides will see it too, and then restate what it wants. Never so for an object that is not
 * watched, since nothing would be restated. */
bool store_is_superseded(const struct store *store, const struct object_state *item);

/* Frees the object if nothing is wanted of it and nothing known of it is worth keeping. */
void store_drop_if_unused(struct store *store, struct object_state *item);

/* Gives up every want, but withdraws ephemeral objects if asked. Reports whether there are any. */
bool store_wind_down(struct store *store, bool withdraw);

void store_free(struct store *store);

#endif
