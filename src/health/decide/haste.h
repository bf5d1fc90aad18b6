/* Decides when a Service's servers are probed more often than its interval says, as with HAProxy's
 * fastinter. That is while it has no primary or its primary is in doubt, and for a bounded time. */
#ifndef HEALTH_DECIDE_HASTE_H
#define HEALTH_DECIDE_HASTE_H

#include "health/decide/decide.h"

/* A Service can be probed faster for MAX_HASTE_MS. It earns that time back, more slowly, while its
 * primary is not in doubt. */
enum { MAX_HASTE_MS = 60000, RECOVERY_MS_PER_HASTE_MS = 10 };

/* Starts as { 0 }. */
struct haste {
    int64_t updated_ms;
    int64_t doubt_until_ms; /* the primary is in doubt before this time */
    int64_t debt_ms;        /* time without doubt that it needs to earn all of MAX_HASTE_MS back */
    int64_t interval_ms;
};

/* Call after each decision under the role primary. The count of probes includes those of the
 * Sentinels. */
void haste_update(struct haste *haste, const struct check *settings, const struct observations *all,
                  const struct choice *choices, size_t probe_count, int64_t now_ms);

/* The time from this address's last probe to its next, or 0 if that is the usual interval. */
int64_t haste_interval_ms(const struct haste *haste, const struct observation *seen, bool is_ready,
                          int64_t now_ms);

#endif
