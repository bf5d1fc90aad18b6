/* Which servers may not be the primary, since they lack acknowledged writes or may do so.
 *
 * A bar (enum bar) is worked out anew at each decision, from what the server reports and from the
 * facts that are remembered of it (enum past).
 *
 *   BAR_            The server                          The bar lifts when
 *   OTHER_CLUSTER   holds another cluster               no listed server holds the remembered one
 *   LOWER_TIMELINE  is on an earlier timeline           it reaches the last primary's timeline
 *   LOST_WRITES     is the primary, back with less      it has the writes, or nobody has more
 *   FORMER_PRIMARY  was replaced                        its history reaches its successor's
 *   HISTORY_UNREAD  lacked writes, and tells no history it tells one, or restarts
 *   RIVAL           claimed beside a passing primary    it wins under "two-primaries: newest"
 *   NOT_NAMED       is not the authority's choice       the authority names it
 *
 * The remembered facts are cleared when the server is seen following the primary. An authority's
 * majority lifts every bar of the server that it names. All but NOT_NAMED also lift when the last
 * primary, or a replica of it, follows the server. */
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
