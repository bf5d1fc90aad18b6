/* Which servers are known to lack acknowledged writes, and so may not be the primary. */
#ifndef HEALTH_DECIDE_BARS_H
#define HEALTH_DECIDE_BARS_H

#include "health/decide/servers.h"

/* For this long, two servers may both claim the role because a switchover is under way. */
enum { HANDOVER_MS = 10000 };

/* The working state of one decision about the primary. It has its own copies of the servers and the
 * memory. */
struct contest {
    const struct check *settings;
    const struct observations *all;
    bool is_first_round; /* the first round of probes is not over */
    struct servers servers;
    struct memory memory;
    struct server *named; /* the listed server that the authority's majority names, or NULL */
    bool has_majority;
};

/* Learns from each database replica's answer which server it follows, and lifts the bars that this
 * ends. Also notes which servers hold the remembered cluster. */
void bars_learn_from_replicas(struct contest *contest);

/* Marks as a rival each server that has claimed the role beside the primary, which may be NULL.
 * Then sets the bar of each server that passes. */
void bars_judge_claims(struct contest *contest, const struct server *primary);

/* Whether "two-primaries: newest" is set, and the server is on a higher timeline of the remembered
 * cluster. */
bool claim_wins_by_timeline(const struct contest *contest, const struct server *server);

#endif
