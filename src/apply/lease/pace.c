#include "apply/lease/pace.h"

/* Divisors of the retry period. */
enum {
    QUICK_PART = 8, /* between rounds, while a handover may be near */
    CLOSE_PART = 5, /* between reads, while a promised renewal is awaited */
    GRACE_PART = 4, /* by which a renewal or a read may be late */
};

void pace_begin_round(struct lease_pace *pace, int64_t now_ms)
{
    pace->earlier_round_ms = pace->round_ms;
    pace->round_ms = now_ms;
}

int64_t pace_next_quick_ms(const struct lease_pace *pace)
{
    return pace->round_ms + pace->retry_ms / QUICK_PART;
}

int64_t pace_next_renewal_ms(const struct lease_pace *pace, int64_t now_ms)
{
    return now_ms < pace->quick_until_ms ? pace_next_quick_ms(pace)
                                         : pace->round_ms + pace->retry_ms;
}

/* A promise runs from when the standby saw the renewal, so the standby should see each renewal soon
 * after it happens. It reads the Lease often until it catches a fresh renewal, and then rests until
 * the next one is nearly due. */
static bool awaits_renewal(const struct lease_pace *pace, const struct election *election)
{
    const bool is_in_step = election->changed_ms >= pace->round_ms &&
                            pace->round_ms - pace->earlier_round_ms < pace->retry_ms / 2;

    return election_overdue_ms(election) != INT64_MAX && !is_in_step;
}

static int64_t sooner(int64_t next_ms, int64_t deadline_ms, int64_t after_ms)
{
    return deadline_ms > after_ms && deadline_ms < next_ms ? deadline_ms + 1 : next_ms;
}

/* A standby reads the Lease a little more often than once a period, so that it can take a released
 * Lease and write within one period. It also reads it when the holder's promise or term ends. */
int64_t pace_next_look_ms(const struct lease_pace *pace, const struct election *election,
                          bool is_failing, int64_t now_ms)
{
    const int64_t close_ms = pace->retry_ms / CLOSE_PART;
    int64_t next_ms = pace->round_ms + pace->retry_ms - close_ms;

    if (now_ms < pace->quick_until_ms)
        next_ms = pace_next_quick_ms(pace);
    else if (!is_failing && now_ms < election->expires_ms && awaits_renewal(pace, election))
        next_ms = pace->round_ms + close_ms;
    next_ms = sooner(next_ms, election_overdue_ms(election), pace->round_ms);
    return sooner(next_ms, election->expires_ms, now_ms);
}

int64_t pace_promise_ms(const struct lease_pace *pace)
{
    return pace->retry_ms + pace->retry_ms / GRACE_PART + 2 * pace->latency_ms;
}

bool pace_proves_overdue(const struct lease_pace *pace, int64_t overdue_ms, int64_t now_ms)
{
    return pace->round_ms >= overdue_ms && now_ms - pace->round_ms <= pace->retry_ms / GRACE_PART;
}
