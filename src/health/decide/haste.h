/* When a Service's servers are probed more often than its interval says: while it has no primary,
 * or its primary is in doubt, and for a bounded time. */
#ifndef HEALTH_DECIDE_HASTE_H
#define HEALTH_DECIDE_HASTE_H

#include "health/decide/decide.h"

/* A Service can hurry for this long. It earns that time back, more slowly, while all is well. */
enum { MAX_HASTE_MS = 60000, CALM_MS_A_HASTE_MS = 10 };

/* Starts as { 0 }. */
struct haste {
    int64_t updated_ms;
    int64_t doubt_until_ms; /* the primary is in doubt before this time */
    int64_t debt_ms;        /* of calm, before it has all of MAX_HASTE_MS again */
    int64_t interval_ms;
};

/* Takes each decision under the role primary. The count of probes includes the Sentinels'. */
void haste_update(struct haste *haste, const struct check *settings, const struct observations *all,
                  const struct choice *choices, size_t probe_count, int64_t now_ms);

/* The time from this address's last probe to its next, or 0 if that is the usual interval. */
int64_t haste_interval_ms(const struct haste *haste, const struct observation *seen, bool is_ready,
                          int64_t now_ms);

#endif
