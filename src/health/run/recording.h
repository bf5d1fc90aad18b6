/* Recorded VERDICT and DNS records as observations, in place of the network. */
#ifndef HEALTH_RUN_RECORDING_H
#define HEALTH_RUN_RECORDING_H

#include "health/monitor.h"

struct recording {
    struct recorded_source source;
    bool has_refusals; /* there is no --allow, so the recording also says what was refused */
    struct recorded *records;
};

struct recording recording_source(bool has_refusals);
void recording_free(struct recording *recording);

/* Takes a VERDICT or DNS record. */
void recording_add(struct recording *recording, struct monitor *monitor,
                   const struct record *record);

#endif
