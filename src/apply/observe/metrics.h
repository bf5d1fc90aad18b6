/* The metrics of the whole pipeline, in Prometheus's text format. The text is built only for a
 * scrape. */
#ifndef APPLY_OBSERVE_METRICS_H
#define APPLY_OBSERVE_METRICS_H

#include "apply/observe/stats.h"

extern const struct opt metrics_options[];
extern const struct observer metrics_observer;

struct metrics_sources {
    const struct stats *stats;
    bool leads, dry_run;
    size_t differences;
    uint64_t dropped_events;
};

void metrics_put(struct buf *out, const struct metrics_sources *from, int64_t now_ms);

#endif
