/* Which servers are known to lack acknowledged writes, and so may not be the primary. */
#ifndef HEALTH_DECIDE_BARS_H
#define HEALTH_DECIDE_BARS_H

#include "health/decide/servers.h"

/* For this long, two servers may both claim the role because one is handing it to the other. */
enum { HANDOVER_MS = 10000 };

/* All that a decision about the primary works on. The servers and the memory are its own copies. */
struct contest {
    const struct check *settings;
    const struct observations *all;
    bool is_first_round; /* the first round of probes is not over */
    struct servers servers;
    struct memory memory;
    struct server *named; /* by a majority of the authority; NULL if none, or if it is not listed */
    bool has_majority;
};

/* Learns from each replica's answer whom it follows, and lifts the bars that this ends. */
void bars_learn_from_replicas(struct contest *contest);

/* Remembers as a rival each server that has claimed the role beside this primary, which may be
 * NULL. Then sets the bar of each server that passes. */
void bars_judge_claims(struct contest *contest, const struct server *primary);

/* Under "two-primaries: newest": whether it is on a higher timeline of the remembered cluster. */
bool claim_wins_by_timeline(const struct contest *contest, const struct server *server);

#endif
