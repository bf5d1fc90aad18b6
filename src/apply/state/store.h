/* Every object that is wanted or might be. Records gather in an open change, and take effect
 * together at its COMMIT. Memory follows the number of objects, since only the newest counts. */
#ifndef APPLY_STATE_STORE_H
#define APPLY_STATE_STORE_H

#include "apply/state/object_state.h"
#include "stream/state.h"

/* Starts as { 0 } with the callback set. */
struct store {
    /* An object may need a write, or be fit to forget. The callback must forget no object itself.
     */
    void (*touched)(struct object_state *item, bool want_changed);

    struct object_state *items;
    struct object_state *staged, *last_staged;
    size_t only_read_count; /* items of the kinds that are kept only while wanted, such as Pods */
    char *resources;        /* from START, as JSON */
    struct stream_state stream;
    bool relisted; /* since the last commit */
    bool has_staged_want;
};

/* Reads any record. Fails on one that is malformed. */
bool store_update(struct store *store, const struct record *record, struct error *err);

/* Commits the open change if it holds only seen objects: see stream_state_end_quiet_change. */
void store_end_quiet_change(struct store *store);

struct object_state *store_find(const struct store *store, const struct identity *id);

/* Frees the object if nothing is wanted of it and nothing known of it is worth keeping. */
void store_drop_if_unused(struct store *store, struct object_state *item);

/* Gives up every want, but has ephemeral objects withdrawn if asked. Reports whether any will be.
 */
bool store_wind_down(struct store *store, bool withdraw);

void store_free(struct store *store);

#endif
