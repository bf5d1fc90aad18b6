/* The policies for a Service with the role primary. endpipe never forks a database's history: it
 * would rather have no primary than the wrong one. But routine work needs no human.
 *
 * A server claims the role when it passes its probe and is not drained. Its lineage is the cluster,
 * timeline and position that it reports. An authority is the Sentinels or a replication group, and
 * the seats are its voting members. A drill is the promotion of a replica that is not meant to take
 * over. */
#ifndef HEALTH_DECIDE_PRIMARY_H
#define HEALTH_DECIDE_PRIMARY_H

#include "health/decide/decide.h"

/* The caller passes a decision with empty choices and the present memory. The first round lasts
 * until every target has been probed once. */
void primary_decide(const struct check *settings, const struct observations *all,
                    bool is_first_round, struct decision *decision);

/* Whether one more missed probe could let a claimant replace a silent server. That needs a miss
 * which began after the claim, and a first probe seldom did. So a run that decides only once must
 * wait for it, whatever "fall" is. */
bool primary_awaits_miss(const struct observations *all);

#endif
