#include "apply/observe/mass_removal.h"

#include <inttypes.h>

static int64_t percent, minimum;

const struct opt mass_removal_options[] = {
    { "mass-removal-percent", "N", "warn when this share of all endpoints goes within 30s", "50",
      .number = &percent, .min = 1, .max = 100 },
    { "mass-removal-minimum", "N", "but only if they are at least this many", "10",
      .number = &minimum, .min = 1, .max = INT32_MAX },
    { 0 }
};

void mass_removal_count_want(struct mass_removal *mass_removal, struct object_state *item)
{
    const bool decides = item->want.kind == DESIRED_APPLY || item->want.kind == DESIRED_REMOVE;
    const bool counts = decides && object_lists_endpoints(item) && !object_is_legacy_copy(item);
    const size_t ready = counts ? object_desired_endpoints(item)->ready : 0;

    /* An object from the first listing is compared with its live endpoints, which were published
     * before we began. A slice that appears later starts from zero, since its endpoints are counted
     * when they become wanted. */
    if (counts)
        mass_removal->readiness.height +=
            (int64_t)ready -
            (int64_t)(item->inherited ? object_live_endpoints(item)->ready : item->counted_ready);
    mass_removal->ready = mass_removal->ready - item->counted_ready + ready;
    item->counted_ready = ready;
    item->inherited = item->inherited && !counts;
}

static int64_t drop_from_peak(struct drop_tracker *tracker, int64_t now_ms)
{
    const int64_t second = now_ms / 1000 + LOSS_WINDOW_S;
    const size_t slot = (size_t)(second % LOSS_WINDOW_S);
    int64_t peak = tracker->checked_height;

    if (tracker->peaks[slot].second != second || tracker->peaks[slot].height < peak) {
        tracker->peaks[slot].second = second;
        tracker->peaks[slot].height = peak;
    }
    for (size_t i = 0; i < LOSS_WINDOW_S; i++)
        if (tracker->peaks[i].second > second - LOSS_WINDOW_S && tracker->peaks[i].height > peak)
            peak = tracker->peaks[i].height;
    return peak - tracker->height;
}

static bool warn_if_dropped(struct drop_tracker *tracker, size_t left, const char *what,
                            int64_t now_ms)
{
    const int64_t lost =
        tracker->height < tracker->checked_height ? drop_from_peak(tracker, now_ms) : 0;
    const int64_t all = lost + (int64_t)left;

    tracker->checked_height = tracker->height;
    if (lost < minimum || lost * 100 < all * percent || now_ms < tracker->quiet_until_ms)
        return false;
    tracker->quiet_until_ms = now_ms + (int64_t)LOSS_WINDOW_S * 1000;
    diag_warn("WARNING: MASS REMOVAL: within %d s, %" PRId64 " of all %" PRId64 " %s",
              LOSS_WINDOW_S, lost, all, what);
    return true;
}

void mass_removal_check(struct mass_removal *mass_removal, size_t healthy, int64_t health_balance,
                        int64_t now_ms)
{
    mass_removal->health.height = health_balance;
    mass_removal->warnings +=
        warn_if_dropped(&mass_removal->health, healthy,
                        "healthy endpoints have failed their checks; see whether this "
                        "host's own network is at fault",
                        now_ms);
    mass_removal->warnings +=
        warn_if_dropped(&mass_removal->readiness, mass_removal->ready,
                        "ready endpoints are being withdrawn; if nobody meant that, see what "
                        "the API server lists and whether probes can get out",
                        now_ms);
}
