/* The usable answers that a replica lacks, and whether a standby gets more than the leader. No I/O.
 *
 * Totals cannot be compared: they differ for a moment whenever a target comes, goes or fails. So
 * the leader names what it has lastingly lacked, and a standby weighs the steady answers that it
 * gets there against what only the standby lacks. A name is one of these:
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
    const struct sight *sight;
    const struct verdicts *verdicts;
    int64_t retry_ms; /* of the Lease */
    int64_t now_ms;
};

/* Adds "lacking", a count, and "lacks", some of the names, to the object, unless there are none.
 * Namespaces get equal shares of the names, and the newest go first. */
void shortfall_put(cJSON *troubles, struct knowledge own);

/* What the replica lacks, as a clause for the log, in scratch. */
const char *shortfall_describe(const cJSON *troubles, const struct verdicts *verdicts);

/* Whether a namespace's answers may count towards a handover now. */
struct tenant_filter {
    bool (*admits)(const void *context, const char *namespace, int64_t now_ms);
    const void *context;
};

/* If this replica gets usable answers from more targets than a leader with these troubles: one
 * namespace in which it does better, in scratch. Otherwise NULL. */
const char *shortfall_find_advantage(const cJSON *troubles, struct knowledge own,
                                     struct tenant_filter filter);

/* Whether this replica lacks an answer for the Service "namespace/name" that the leader evidently
 * got. That is so if the lack is so old that the leader would have named it among the troubles of
 * its last renewal, and the leader did not. The troubles may be NULL. */
bool shortfall_is_only_ours(const cJSON *troubles, int64_t renewed_ms, struct knowledge own,
                            const char *service);

#endif
