/* The latest VERDICT on each endpoint of each checked Service, for the log and the metrics. */
#ifndef APPLY_OBSERVE_VERDICTS_H
#define APPLY_OBSERVE_VERDICTS_H

#include "base/hash.h"
#include "stream/record.h"

enum tally { TALLY_LISTED, TALLY_READY, TALLY_HEALTHY, TALLIES };

struct checked_service {
    UT_hash_handle hh;
    struct verdict *verdicts;
    size_t counts[TALLIES];
    char key[]; /* namespace/name */
};

/* Starts as { 0 }. */
struct verdicts {
    struct checked_service *services;
    size_t healthy; /* in all of them */
};

/* Reads any record. Returns by how much the number of passing endpoints changed through a probe:
 * one that comes or goes while failing, or goes while passing, counts as 0. */
int verdicts_update(struct verdicts *verdicts, const struct record *record);

/* Why an address of the Service "namespace/name" has just become ready, or stopped being so. NULL
 * if that is not known, or is simply that it passes its check. */
const char *verdicts_reason(const struct verdicts *verdicts, const char *service,
                            const char *address, bool ready);

#endif
