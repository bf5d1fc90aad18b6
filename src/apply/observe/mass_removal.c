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

    /* What a first want takes away is measured against what was published before we began. A later
     * slice of another writer's lists endpoints that are counted here as they come to be wanted. */
    if (counts)
        mass_removal->readiness.height +=
            (int64_t)ready -
            (int64_t)(item->inherited ? object_live_endpoints(item)->ready : item->counted_ready);
    mass_removal->ready = mass_removal->ready - item->counted_ready + ready;
    item->counted_ready = ready;
    item->inherited = item->inherited && !counts;
}

static int64_t depth_of(struct drop_tracker *fall, int64_t now_ms)
{
    const int64_t second = now_ms / 1000 + LOSS_WINDOW_S;
    const size_t slot = (size_t)(second % LOSS_WINDOW_S);
    int64_t peak = fall->checked_height;

    if (fall->peaks[slot].second != second || fall->peaks[slot].height < peak) {
        fall->peaks[slot].second = second;
        fall->peaks[slot].height = peak;
    }
    for (size_t i = 0; i < LOSS_WINDOW_S; i++)
        if (fall->peaks[i].second > second - LOSS_WINDOW_S && fall->peaks[i].height > peak)
            peak = fall->peaks[i].height;
    return peak - fall->height;
}

static bool warns(struct drop_tracker *fall, size_t left, const char *what, int64_t now_ms)
{
    const int64_t lost = fall->height < fall->checked_height ? depth_of(fall, now_ms) : 0;
    const int64_t all = lost + (int64_t)left;

    fall->checked_height = fall->height;
    if (lost < minimum || lost * 100 < all * percent || now_ms < fall->quiet_until_ms)
        return false;
    fall->quiet_until_ms = now_ms + (int64_t)LOSS_WINDOW_S * 1000;
    diag_warn("WARNING: MASS REMOVAL: within %d s, %" PRId64 " of all %" PRId64 " %s",
              LOSS_WINDOW_S, lost, all, what);
    return true;
}

void mass_removal_check(struct mass_removal *mass_removal, size_t healthy, int64_t health_balance,
                        int64_t now_ms)
{
    mass_removal->health.height = health_balance;
    mass_removal->warnings += warns(&mass_removal->health, healthy,
                                    "healthy endpoints have failed their checks; see whether this "
                                    "host's own network is at fault",
                                    now_ms);
    mass_removal->warnings +=
        warns(&mass_removal->readiness, mass_removal->ready,
              "ready endpoints are being withdrawn; if nobody meant that, see what "
              "the API server lists and whether probes can get out",
              now_ms);
}
