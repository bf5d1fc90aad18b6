/* Which targets give a replica no usable answer, and whether a standby gets more answers than the
 * leader. No I/O.
 *
 * The replicas' totals cannot be compared, since they differ for a moment whenever a target is
 * added, removed or fails. So the leader lists each answer that it has lacked for some time, called
 * a "lack". A standby counts the steady answers that it gets from those targets, and subtracts the
 * answers that only the standby lacks. A lack is named in one of three ways:
 *
 *     shop/db 192.0.2.7 5432   one target, by the key of its verdict
 *     shop/db                  a Service that is unchecked, or has no prober
 *     Pod:shop, Node:          the objects of a watch that has never been listed */
#ifndef APPLY_LEASE_SHORTFALL_H
#define APPLY_LEASE_SHORTFALL_H

#include "apply/state/sight.h"
#include "apply/state/verdicts.h"

/* What one replica knows at one moment. */
struct knowledge {
    const struct replica_sight *sight;
    const struct verdicts *verdicts;
    int64_t retry_ms; /* of the Lease */
    int64_t now_ms;
};

/* If this replica has any lacks, adds "lacking" (their count) and "lacks" (as many names as fit) to
 * the troubles. Namespaces get equal shares of the names, and the newest lacks go first. */
void shortfall_put(cJSON *troubles, struct knowledge own);

/* What the replica lacks, as a clause for the log, in scratch. */
const char *shortfall_describe(const cJSON *troubles, const struct verdicts *verdicts);

/* Whether a namespace's answers may count towards a handover now. */
struct tenant_filter {
    bool (*admits)(const void *context, const char *namespace, int64_t now_ms);
    const void *context;
};

/* Returns a namespace in which this replica does better, in scratch, if it gets usable answers from
 * more targets than a leader with these troubles. Otherwise returns NULL. */
const char *shortfall_find_advantage(const cJSON *troubles, struct knowledge own,
                                     struct tenant_filter filter);

/* Whether this replica lacks an answer for the Service "namespace/name" that the leader evidently
 * got. We know that if the lack is old enough for the leader to have named it at its last renewal,
 * and the leader did not. The troubles may be NULL. */
bool shortfall_is_only_ours(const cJSON *troubles, int64_t renewed_ms, struct knowledge own,
                            const char *service);

#endif
