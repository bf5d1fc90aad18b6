#include "health/decide/haste.h"

#include "health/decide/bars.h"

enum {
    SPEED_UP = 10,
    MIN_SPACING_MS = 10, /* between any two hurried probes of one Service, on average */
    MAX_DEBT_MS = MAX_HASTE_MS * RECOVERY_MS_PER_HASTE_MS,
};

/* A passing primary is in doubt for as long as another's claim could be a handover, and from when a
 * replica loses its link until the primary's next pass. */
static int64_t doubt_until_ms(const struct observations *all, const struct choice *choices)
{
    int64_t passed_ms = 0, detached_ms = 0, until_ms = 0;

    for (size_t i = 0; i < all->count; i++) {
        const struct observation *seen = all->items[i].seen;

        if (!observation_passes(seen)) {
            if (observation_report(seen)->replicating == TRI_FALSE &&
                seen->report_since_ms > detached_ms)
                detached_ms = seen->report_since_ms;
        } else if (choices[i].ready) {
            passed_ms = seen->passed_ms > passed_ms ? seen->passed_ms : passed_ms;
        } else if (choices[i].contends && seen->passing_since_ms + HANDOVER_MS > until_ms) {
            until_ms = seen->passing_since_ms + HANDOVER_MS;
        }
    }
    return !passed_ms || detached_ms > passed_ms ? INT64_MAX : until_ms;
}

static int64_t debt_ms_at(const struct haste *haste, int64_t now_ms)
{
    const int64_t doubt_ended_ms = haste->doubt_until_ms < haste->updated_ms ? haste->updated_ms
                                   : haste->doubt_until_ms < now_ms          ? haste->doubt_until_ms
                                                                             : now_ms;
    int64_t debt_ms =
        haste->debt_ms + (doubt_ended_ms - haste->updated_ms) * RECOVERY_MS_PER_HASTE_MS;

    debt_ms = (debt_ms < MAX_DEBT_MS ? debt_ms : MAX_DEBT_MS) - (now_ms - doubt_ended_ms);
    return debt_ms > 0 ? debt_ms : 0;
}

void haste_update(struct haste *haste, const struct check *settings, const struct observations *all,
                  const struct choice *choices, size_t probe_count, int64_t now_ms)
{
    int64_t interval_ms = settings->interval_ms / SPEED_UP;

    if (interval_ms < MIN_INTERVAL_MS)
        interval_ms = MIN_INTERVAL_MS;
    if (interval_ms < (int64_t)probe_count * MIN_SPACING_MS)
        interval_ms = (int64_t)probe_count * MIN_SPACING_MS;
    *haste = (struct haste){ now_ms, doubt_until_ms(all, choices), debt_ms_at(haste, now_ms),
                             interval_ms < settings->interval_ms ? interval_ms : 0 };
}

/* A ready primary that fails keeps its usual interval, so that it is not withdrawn sooner than
 * "fall" promises. More probes would harm a server that is full or refuses the login, and would
 * shorten the wait of a server that flaps. */
int64_t haste_interval_ms(const struct haste *haste, const struct observation *seen, bool is_ready,
                          int64_t now_ms)
{
    if (now_ms >= haste->doubt_until_ms || debt_ms_at(haste, now_ms) == MAX_DEBT_MS)
        return 0;
    if ((is_ready && !seen->passing) || !reason_ends_a_probe(seen->latest) ||
        reason_is_our_fault(seen->latest) || seen->latest == REASON_FULL ||
        observation_is_flapping(seen))
        return 0;
    return haste->interval_ms;
}
