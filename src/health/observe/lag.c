#include "health/observe/lag.h"

#include "base/hash.h"
#include "base/mem.h"

/* Two poolers in front of one database count as one primary. */
void lag_peers_add(struct lag_peers *peers, const struct observation *other)
{
    if (!other->report)
        return;
    if (other->latest == REASON_OK && other->report->replicating == TRI_TRUE && !peers->follower)
        peers->follower = other;
    if (other->latest != REASON_PRIMARY)
        return;
    if (!peers->primary)
        peers->primary = other;
    else if (!other->report->instance ||
             other->report->instance != peers->primary->report->instance)
        peers->has_two_primaries = true;
}

/* The primary to compare the replica with, or NULL. With two primaries there is none, since one may
 * be a drill's copy, with writes that no replica will ever get. */
static const struct observation *primary_of(const struct lag_input *input,
                                            const struct self_report *replica)
{
    const struct observation *primary = input->peers.primary;

    return primary && !input->peers.has_two_primaries &&
                   !lineage_is_of_other_cluster(&primary->report->lineage, &replica->lineage)
               ? primary
               : NULL;
}

/* A primary that is lost, restarted or replaced may take writes with it, so measuring starts again.
 * A replica that lagged before still has to catch up. */
static void compare_with(struct lag *lag, const struct observation *upstream)
{
    const uint64_t hash =
        upstream ? hash_number(hash_number(upstream->report->instance, upstream->report->role),
                               (uint64_t)upstream->report_since_ms)
                 : 0;

    if (hash != lag->upstream)
        *lag = (struct lag){ .upstream = hash,
                             .written = lag->written,
                             .took_ms = lag->lag_ms,
                             .detached_ms = lag->detached_ms,
                             .is_known = lag->is_known,
                             .lag_ms = lag->lag_ms };
}

/* The furthest position that the replica should reach. What it has received counts only if it
 * reports a lag: otherwise that may be half a record, whose rest never arrives. */
static uint64_t furthest_position(const struct self_report *replica, uint64_t written)
{
    const uint64_t received = replica->has_lag ? replica->lineage.position : 0;

    return written > received ? written : received;
}

/* A goal that was reached between two probes counts as reached just after the first. */
static void measure(struct lag *lag, uint64_t offset, uint64_t furthest, int64_t now_ms)
{
    if (offset >= furthest || (lag->goal_ms && offset >= lag->goal)) {
        lag->took_ms = offset >= furthest ? 0 : lag->missed_ms - lag->goal_ms;
        lag->goal_ms = 0;
        lag->has_caught_up = true;
    }
    if (offset < furthest && !lag->goal_ms) {
        lag->goal = furthest;
        lag->goal_ms = now_ms;
    }
    lag->missed_ms = now_ms;
    lag->lag_ms =
        lag->goal_ms && now_ms - lag->goal_ms > lag->took_ms ? now_ms - lag->goal_ms : lag->took_ms;
}

/* Whether a replica that follows a primary lags. The lag that endpipe measures is never too high,
 * so that decides when a replica leaves. The lag that a replica reports beside an offset is never
 * too low, so that can let a new replica in. Any other replica that is out stays out until it has
 * reached a goal. */
static bool following_lags(struct lag *lag, const struct self_report *replica, bool is_in,
                           const struct lag_input *input)
{
    const struct observation *primary = primary_of(input, replica);

    compare_with(lag, primary);
    lag->has_followed = primary != NULL;
    if (primary)
        lag->written =
            primary->report->offset ? primary->report->offset : primary->report->lineage.position;
    if (lag->detached_ms)
        lag->detached_ms = lag->goal_ms = 0;
    lag->is_known = replica->has_lag || (replica->offset && primary);
    if (!replica->offset) {
        lag->lag_ms = replica->lag_ms;
        return lag->lag_ms > input->check->max_lag;
    }
    if (!primary && lag->lag_ms > input->check->max_lag && replica->offset < lag->written)
        return true;
    if (!lag->is_known)
        return false;
    measure(lag, replica->offset, furthest_position(replica, primary ? lag->written : 0),
            input->now_ms);
    if (is_in || lag->has_caught_up)
        return lag->lag_ms > input->check->max_lag;
    if (replica->lag_ms > lag->lag_ms)
        lag->lag_ms = replica->lag_ms;
    return input->seen->known || lag->lag_ms > input->check->max_lag;
}

/* Timelines are left out, since a replica tells none. */
static bool holds_all_of(const struct self_report *replica, const struct self_report *upstream)
{
    struct lineage goal = upstream->lineage;

    goal.timeline = 0;
    return lineage_reaches(&replica->lineage, &goal);
}

/* A replica that follows no primary leaves at once if its primary is still there. If its primary
 * was lost, the replica stays, and has max-lag to follow a new primary once that gets ahead of it.
 * If no primary is listed, the replica is compared with another replica that follows one. */
static bool detached_must_leave(struct lag *lag, const struct self_report *replica,
                                const struct lag_input *input)
{
    const struct observation *upstream =
        input->peers.primary ? primary_of(input, replica) : input->peers.follower;

    compare_with(lag, upstream);
    if (!lag->detached_ms)
        lag->detached_ms = input->now_ms;
    if (!upstream || upstream->counted_ms <= lag->detached_ms)
        return false;
    if (lag->has_followed)
        return true;
    if (holds_all_of(replica, upstream->report)) {
        lag->goal_ms = 0;
        return false;
    }
    if (!lag->goal_ms)
        lag->goal_ms = upstream->counted_ms;
    lag->lag_ms = upstream->counted_ms - lag->goal_ms;
    lag->is_known = true;
    return lag->lag_ms > input->check->max_lag;
}

/* A replica that has restarted may have less data. Redis reports no instance, but refuses
 * connections while it restarts. */
static bool has_restarted(const struct observation *seen, const struct self_report *replica)
{
    return replica->instance ? seen->report && seen->report->instance != replica->instance
                             : seen->denials > 0;
}

static struct result failure(struct result result, enum reason reason, const char *note)
{
    result.passed = result.lacks_grant = false;
    result.reason = reason;
    result.note = note;
    return result;
}

struct result lag_judge(struct lag *lag, struct result result, const struct lag_input *input)
{
    const struct self_report *replica = &result.server;
    const bool is_in = input->is_ready || input->seen->up;

    if (!result.passed) {
        lag->is_known = false;
        return result;
    }
    if (replica->replicating != TRI_FALSE)
        return following_lags(lag, replica, is_in, input)
                   ? failure(result, REASON_LAG,
                             scratch_printf("it is not within %gs of its primary",
                                            (double)input->check->max_lag / 1000))
                   : result;
    if (is_in && !has_restarted(input->seen, replica) && !detached_must_leave(lag, replica, input))
        return result;
    lag->is_known = false;
    return failure(result, REASON_NOT_SYNCED, "it follows no primary");
}

int64_t lag_recheck_ms(const struct lag *lag, const struct check *check, int64_t now_ms)
{
    const int64_t exceeds_ms = lag->goal_ms + check->max_lag + 1;
    const int64_t left_ms = exceeds_ms - lag->missed_ms;
    const bool is_stuck = lag->is_known && lag->goal_ms && lag->missed_ms > lag->goal_ms;

    if (!is_stuck || now_ms >= exceeds_ms || left_ms >= check->interval_ms)
        return 0;
    return left_ms < MIN_INTERVAL_MS ? MIN_INTERVAL_MS : left_ms;
}

int64_t lag_seconds(const struct lag *lag)
{
    int64_t seconds = lag && lag->is_known ? lag->lag_ms / 1000 : -1, step = 1;

    while (seconds / step >= 16)
        step *= 2;
    return seconds / step * step;
}
