/* How well this replica could lead, and whether it would do better than the leader. No I/O.
 *
 * A replica whose watches are running is better than a blind one (see sight.h). If both replicas
 * see the cluster, the one that gets usable answers from more targets is better. The leader writes
 * its troubles into the Lease. A standby volunteers only if it does strictly better, so a tie
 * changes nothing. */
#ifndef APPLY_LEASE_FITNESS_H
#define APPLY_LEASE_FITNESS_H

#include "apply/lease/restraint.h"
#include "apply/state/sight.h"
#include "apply/state/verdicts.h"

struct fitness {
    const struct replica_sight *sight;
    const struct verdicts *verdicts;
    int64_t retry_ms;       /* the Lease's retry period, which sets the scale of every wait here */
    int64_t blind_after_ms; /* how long a watch must be down to count as a trouble */
    bool is_running;        /* the pipeline has synced, and is neither stalled nor stopping */

    /* The Services, as "namespace/name", for which this standby has decided on a failover that
     * nobody has written. The list is borrowed and ends with NULL. An empty list may be NULL. */
    const char *const *failovers;
};

/* Whether this replica's view of the cluster is current. */
bool fitness_sees(const struct fitness *fitness, int64_t now_ms);

/* This replica's troubles, as a JSON object in scratch. NULL if it has none. */
cJSON *fitness_troubles(const struct fitness *fitness, int64_t now_ms);

/* A fingerprint of the urgent troubles, which the leader publishes without waiting for its next
 * renewal. It changes with each new one, and is 0 while there is none. */
uint64_t fitness_alarm(const struct fitness *fitness, int64_t now_ms);

/* This replica's troubles as a clause for the log, in scratch. */
const char *fitness_describe(const struct fitness *fitness, int64_t now_ms);

/* Why a standby would do better than the leader. */
struct advantage {
    bool exists;
    /* The namespace whose targets give the advantage, in scratch. NULL if the advantage concerns
     * the whole replica, so that no tenant can have caused it. */
    const char *tenant;
};

struct advantage fitness_advantage(const struct fitness *fitness, const cJSON *troubles,
                                   const struct restraint *restraint, int64_t now_ms);

/* The namespace of a failover that justifies taking the Lease early, in scratch, or NULL. The
 * troubles, which may be NULL, are those of the leader's last renewal, seen at renewed_ms. A
 * failover does not count if this replica's own lack of answers may have caused it, or if its
 * namespace is restrained. */
const char *fitness_failover_tenant(const struct fitness *fitness, const cJSON *troubles,
                                    int64_t renewed_ms, const struct restraint *restraint,
                                    int64_t now_ms);

/* How long a standby needs to see a new trouble, and the leader to see that standby volunteer. */
int64_t fitness_offer_ms(const struct fitness *fitness);

struct tenure {
    int64_t took_over_ms; /* when this replica first led, or last took over from another */
    int64_t leading_ms;   /* since when it has led without a break */
};

/* Whether a leader must not yet write for the Service "namespace/name". */
bool fitness_holds_back(const struct fitness *fitness, const char *service, struct tenure tenure,
                        int64_t now_ms);

#endif
