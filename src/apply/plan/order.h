/* Orders the writes of one Service's slices, so that an endpoint joins its new slice before it
 * leaves the old one. The order follows from what the slices list. So it is also right for repairs,
 * and for changes that were merged while the server was slow.
 *
 * A slice that must wait may first get a "bridge": an intermediate write with all of its changes
 * but those that must wait. */
#ifndef APPLY_PLAN_ORDER_H
#define APPLY_PLAN_ORDER_H

#include "apply/state/object_state.h"

/* A slice that may still need a write. */
struct pending {
    struct object_state *item;
    const struct manifest *sending; /* the body of a write in flight, or NULL */
    uint64_t since;                 /* earlier work has a lower number */
    bool failing;
    bool waiting; /* it got TURN_LATER, and nothing has changed since */
};

enum turn {
    TURN_NOW,
    TURN_LATER,
    TURN_BRIDGE, /* write the bridge now, and the desired state later */
};

/* Decides whether the slice "own" may be written, given the Service's other pending slices. Fills
 * in the bridge if it returns TURN_BRIDGE. */
enum turn order_turn(const struct pending *own, const struct pending *others, size_t count,
                     struct buf *bridge);

#endif
