/* How well this replica could lead, and whether that is better than the leader does. No I/O.
 *
 * A replica that sees the cluster is better than a blind one. Of two that see, the one that gets
 * usable answers from more targets is better. A leader writes its troubles into the Lease, and only
 * a standby that does strictly better volunteers, so a tie changes nothing. */
#ifndef APPLY_LEASE_FITNESS_H
#define APPLY_LEASE_FITNESS_H

#include "apply/lease/restraint.h"
#include "apply/state/sight.h"
#include "apply/state/verdicts.h"

struct fitness {
    const struct sight *sight;
    const struct verdicts *verdicts;
    int64_t retry_ms;       /* the Lease's retry period, which sets the scale of every wait here */
    int64_t blind_after_ms; /* how long a leader puts up with a gap */
    bool is_running;        /* it has synced, and is neither stalled nor stopping */

    /* The Services, as "namespace/name", for which this standby has decided on a failover that
     * nobody has written. The list is borrowed and ends with NULL. An empty list may be NULL. */
    const char *const *failovers;
};

/* Whether its view is current. */
bool fitness_sees(const struct fitness *fitness, int64_t now_ms);

/* What is wrong with it, as a JSON object in scratch. NULL if nothing is. */
cJSON *fitness_troubles(const struct fitness *fitness, int64_t now_ms);

/* A number that changes with each trouble that should not wait for the next renewal, and is 0
 * while there is none. */
uint64_t fitness_alarm(const struct fitness *fitness, int64_t now_ms);

/* Its troubles as a clause for the log, in scratch. */
const char *fitness_describe(const struct fitness *fitness, int64_t now_ms);

/* Why a standby would do better than the leader. */
struct advantage {
    bool exists;
    const char
        *tenant; /* the namespace that it rests on, in scratch; NULL if no tenant has a say */
};

struct advantage fitness_advantage(const struct fitness *fitness, const cJSON *troubles,
                                   const struct restraint *restraint, int64_t now_ms);

/* The namespace of a failover that justifies taking the Lease early, in scratch, or NULL. The
 * leader had these troubles, or none, at its last renewal. A failover does not count if this
 * replica's own lack of answers may have caused it, or if its namespace is restrained. */
const char *fitness_failover_tenant(const struct fitness *fitness, const cJSON *troubles,
                                    int64_t renewed_ms, const struct restraint *restraint,
                                    int64_t now_ms);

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
