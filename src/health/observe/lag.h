/* Whether a database's replica keeps up with its primary. */
#ifndef HEALTH_OBSERVE_LAG_H
#define HEALTH_OBSERVE_LAG_H

#include "health/observe/observation.h"

/* What is known of one replica's lag. Starts as { 0 }.
 *
 * A position in the log that the replica has yet to apply becomes its goal, and its lag is the time
 * that it takes to reach that goal. So an idle primary causes no lag, and no server's clock is
 * used. */
struct lag {
    uint64_t written; /* the position of the last primary that was seen */
    uint64_t goal;
    int64_t goal_ms;   /* since when it has been behind, or 0 */
    int64_t missed_ms; /* when it was last seen short of the goal */
    int64_t took_ms;   /* for how long it was seen short of its last goal */
    uint64_t upstream; /* a hash of the server that it is compared with, and of that one's state */
    int64_t detached_ms; /* since when it has followed no primary, or 0 */
    bool has_followed;   /* it has followed a primary since "upstream" last changed */
    bool has_caught_up;  /* it has reached a goal since then */

    bool is_known;
    int64_t lag_ms;
};

/* The other servers of the Service. Starts as { 0 }, and is filled by lag_peers_add. */
struct lag_peers {
    const struct observation *primary;
    bool has_two_primaries;
    const struct observation *follower; /* a replica that follows some primary now */
};

void lag_peers_add(struct lag_peers *peers, const struct observation *other);

/* The state around a replica's result, before that is added to the replica's observation. */
struct lag_input {
    const struct check *check;
    const struct observation *seen;
    bool is_ready;
    struct lag_peers peers;
    int64_t now_ms;
};

/* Returns the result, turned into a failure if the replica lags, or follows no primary although
 * there is one. The note of such a failure is in scratch. */
struct result lag_judge(struct lag *lag, struct result result, const struct lag_input *input);

/* How long after its last probe a replica that is stuck behind its goal will exceed max-lag, so
 * that it can be probed at that moment. 0 if it is not stuck, or its usual probe comes first. */
int64_t lag_recheck_ms(const struct lag *lag, const struct check *check, int64_t now_ms);

/* The lag in seconds, rounded down by less than an eighth so that it seldom changes; or -1 if it is
 * not known. Takes NULL. */
int64_t lag_seconds(const struct lag *lag);

#endif
