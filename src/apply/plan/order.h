/* Make before break, among the slices of one Service. The order follows from what the slices hold,
 * so it stays right however changes were merged while the server was slow, and for repairs too. */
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
    TURN_IN_PART, /* write the bridge now: it drops and promotes nothing too early */
};

/* Decides whether own may be written, given the Service's other pending slices. */
enum turn order_turn(const struct pending *own, const struct pending *others, size_t count,
                     struct buf *bridge);

#endif
