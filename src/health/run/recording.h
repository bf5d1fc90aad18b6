/* Recorded VERDICT and DNS records as observations, in place of the network. */
#ifndef HEALTH_RUN_RECORDING_H
#define HEALTH_RUN_RECORDING_H

#include "health/monitor.h"

struct recorded_results {
    struct recorded_source source;
    bool has_refusals; /* there is no --allow, so the recording also says what was refused */
    struct recorded *records;
};

struct recorded_results recording_source(bool has_refusals);
void recording_free(struct recorded_results *recording);

/* Stores a VERDICT or DNS record, and queues its Service for the next flush. */
void recording_add(struct recorded_results *recording, struct monitor *monitor,
                   const struct record *record);

#endif
