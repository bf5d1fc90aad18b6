/* How well this replica could lead, and whether that is better than the leader does. No I/O.
 *
 * A leader writes its troubles into the Lease. A standby that does strictly better volunteers, so
 * replicas with the same trouble never trade the Lease. */
#ifndef APPLY_LEASE_FITNESS_H
#define APPLY_LEASE_FITNESS_H

#include "apply/observe/gaps.h"
#include "apply/observe/verdicts.h"

struct fitness {
    const struct gaps *gaps;
    const struct verdicts *verdicts;
    int64_t retry_ms;       /* the Lease's retry period, which sets the scale of every wait here */
    int64_t blind_after_ms; /* how long a leader puts up with a gap */
    bool is_running;        /* it has synced, and is neither stalled nor stopping */
};

/* Whether its view is current. */
bool fitness_sees(const struct fitness *fitness, int64_t now_ms);

/* What is wrong with it, as a JSON object in scratch. NULL if nothing is. */
cJSON *fitness_troubles(const struct fitness *fitness, int64_t now_ms);

/* A number that changes whenever the troubles do, and is 0 while there are none. */
uint64_t fitness_troubles_version(const struct fitness *fitness, int64_t now_ms);

/* The troubles as a clause for the log, in scratch. */
const char *troubles_describe(const cJSON *troubles);

/* Whether they go beyond some Services: it is blind, has no prober, or reaches nothing. */
bool troubles_affect_all(const cJSON *troubles);

/* Whether it would do better than a leader with these troubles. */
bool fitness_is_better(const struct fitness *fitness, const cJSON *troubles, int64_t now_ms);

/* How long a standby needs to see a new trouble, and the leader to see that standby volunteer. */
int64_t fitness_offer_ms(const struct fitness *fitness);

struct tenure {
    int64_t took_over_ms; /* when this replica followed another, or first led */
    int64_t leading_ms;   /* since when it has led without a break */
};

/* Whether a leader must not yet write for the Service "namespace/name". */
bool fitness_holds_back(const struct fitness *fitness, const char *service, struct tenure tenure,
                        int64_t now_ms);

#endif
