/* The state that the metrics and the shadow read, and the observer that looks for mass removals. */
#ifndef APPLY_OBSERVE_STATS_H
#define APPLY_OBSERVE_STATS_H

#include "apply/observe/mass_removal.h"
#include "apply/report/observer.h"
#include "apply/state/liveness.h"
#include "apply/state/verdicts.h"

struct stats {
    const struct workqueue *queue;
    const struct liveness *liveness;
    const struct verdicts *verdicts;
    struct mass_removal mass_removal;
};

/* Keeps the pointer. */
const struct observer *stats_observer(struct stats *stats);

#endif
