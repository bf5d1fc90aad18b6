/* When a replica next renews or reads the Lease. The requests of one such attempt are a "round". No
 * I/O. */
#ifndef APPLY_LEASE_PACE_H
#define APPLY_LEASE_PACE_H

#include "apply/lease/election.h"

/* Starts as { 0 } with retry_ms set. */
struct lease_pace {
    int64_t retry_ms;
    /* Rounds are frequent until then, since a handover may be near. */
    int64_t quick_until_ms;
    int64_t latency_ms;                 /* of the last renewal */
    int64_t round_ms, earlier_round_ms; /* when this round began, and the one before */
};

void pace_begin_round(struct lease_pace *pace, int64_t now_ms);

/* When the next round may begin at the earliest. */
int64_t pace_next_quick_ms(const struct lease_pace *pace);

int64_t pace_next_renewal_ms(const struct lease_pace *pace, int64_t now_ms);
int64_t pace_next_look_ms(const struct lease_pace *pace, const struct election *election,
                          bool is_failing, int64_t now_ms);

/* How soon after one renewal a leader can promise the next. A slow server lengthens it. */
int64_t pace_promise_ms(const struct lease_pace *pace);

/* Whether this round's read shows that the holder is late: the read began after that time, and the
 * server answered it so promptly that it cannot be holding up the renewal. */
bool pace_proves_overdue(const struct lease_pace *pace, int64_t overdue_ms, int64_t now_ms);

#endif
