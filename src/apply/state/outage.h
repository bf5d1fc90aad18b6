/* A period in which a target, a Service or the prober gives this replica no usable answer. No I/O.
 *
 * Replicas probe at different moments, so one may notice the start or the end of a shared outage up
 * to a probe's interval after another. That difference is the "skew". Only an outage that outlasts
 * the skew can show that one replica does better than another. */
#ifndef APPLY_STATE_OUTAGE_H
#define APPLY_STATE_OUTAGE_H

#include <stdbool.h>
#include <stdint.h>

/* Starts as { 0 }, which means that there has never been one. */
struct outage {
    int64_t began_ms;
    int64_t ended_ms; /* 0 while it lasts */
};

static inline bool outage_is_open(struct outage outage)
{
    return outage.began_ms && !outage.ended_ms;
}

/* Whether the outage is still going on, or ended less than within_ms ago. */
static inline bool outage_is_recent(struct outage outage, int64_t within_ms, int64_t now_ms)
{
    return outage.began_ms && (!outage.ended_ms || now_ms - outage.ended_ms < within_ms);
}

/* The outage after one more observation. One that begins within the skew of the last continues it,
 * so that a flaky network path counts as a lost one. */
static inline struct outage outage_after(struct outage outage, bool is_out, int64_t skew_ms,
                                         int64_t now_ms)
{
    if (is_out)
        return (struct outage){ outage_is_recent(outage, skew_ms, now_ms) ? outage.began_ms
                                                                          : now_ms };
    return outage_is_open(outage) ? (struct outage){ outage.began_ms, now_ms } : outage;
}

/* Whether the outage has outlasted the skew, and is still going on or may yet be continued. */
static inline bool outage_is_confirmed(struct outage outage, int64_t skew_ms, int64_t now_ms)
{
    return outage_is_recent(outage, skew_ms, now_ms) &&
           (outage.ended_ms ? outage.ended_ms : now_ms) - outage.began_ms >= skew_ms;
}

#endif
