/* A source of results: recorded VERDICT and DNS records, in place of the network. */
#ifndef HEALTH_RESULTS_RECORDING_H
#define HEALTH_RESULTS_RECORDING_H

#include "health/state/service.h"

struct recording {
    struct result_source source;
    bool has_refusals; /* there is no --allow, so the recording also says what was refused */
    struct recorded *records;
};

struct recording recording_source(bool has_refusals);
void recording_free(struct recording *recording);

/* Takes a VERDICT or DNS record. */
void recording_add(struct recording *recording, struct services *all, const struct record *record);

#endif
