/* What the stream tells of the whole pipeline, kept for the metrics, the log and the health
 * endpoints. */
#ifndef APPLY_OBSERVE_STATS_H
#define APPLY_OBSERVE_STATS_H

#include "apply/observe/gaps.h"
#include "apply/observe/liveness.h"
#include "apply/observe/mass_removal.h"
#include "apply/observe/verdicts.h"
#include "apply/observer.h"

struct stats {
    const struct workqueue *queue;
    struct liveness liveness;
    struct gaps gaps;
    struct verdicts verdicts;
    struct mass_removal mass_removal;
};

/* Keeps the stats up to date from now on. */
const struct observer *stats_observer(struct stats *stats);

#endif
