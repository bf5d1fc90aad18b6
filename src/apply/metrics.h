/* The figures of the whole pipeline, as Prometheus text. Counting costs an addition; the text is
 * made only when someone asks. */
#ifndef METRICS_H
#define METRICS_H

#include "agenda.h"
#include "outcome.h"
#include "pulse.h"
#include "verdicts.h"

struct metrics_sources {
    const struct pulse *pulse;
    const struct agenda *agenda;
    const struct verdicts *verdicts;
    bool leads, dry_run;
    size_t ready_endpoints, differences;
    uint64_t mass_removals;
};

void metrics_count_write(enum action action, enum outcome outcome);
void metrics_count_latency(int64_t elapsed_ms);

void metrics_put(struct buf *out, const struct metrics_sources *from, int64_t now_ms);

#endif
