/* What the probes of one address add up to: rise, fall and flapping, and how old each result is. */
#ifndef HEALTH_OBSERVE_OBSERVATION_H
#define HEALTH_OBSERVE_OBSERVATION_H

#include "check/spec.h"

/* Begins as observation_none(), and ends with observation_clear. */
struct observation {
    /* The verdict. Endpipe's own trouble never changes it. */
    bool known;      /* there is a verdict, from a probe or from what was published */
    bool up;         /* the verdict is that the server is healthy */
    bool said_no;    /* since its last pass it has answered no, or refused "fall" connections */
    bool probed;     /* a result has counted, since the start or since its check changed */
    bool passing;    /* the latest result that counted was a pass */
    bool settled;    /* a further probe is not needed to confirm the verdict */
    uint8_t streak;  /* results in a row that contradict the verdict */
    uint8_t penalty; /* grows with each failure that follows a pass, and shrinks with each probe */

    enum reason latest : 8;  /* how the newest probe ended, or REASON_UNPROBED */
    enum reason failing : 8; /* the first failure of a run that is still below fall, or REASON_OK */
    uint8_t misses;          /* probes since the last pass, endpipe's own troubles included */
    uint8_t denials;         /* how many of the misses ended with a no */
    uint8_t local_failures;  /* results in a row with the reason "local" */

    bool needs_consent; /* as in struct result; only an answer from the server clears it */

    /* What came just before its present run of passes. */
    bool was_promoted;  /* it answered no, so the start of the run is known */
    bool has_restarted; /* it passed as another instance */

    /* When the newest probe with each kind of outcome began, or 0. */
    int64_t passed_ms;
    int64_t missed_ms;  /* anything but a pass */
    int64_t counted_ms; /* anything but endpipe's own trouble */
    int64_t denied_ms;  /* a no */

    int64_t report_since_ms;  /* when a database was first seen in its present role and state */
    int64_t passing_since_ms; /* when its present run of passes was first seen, or 0 */

    /* The newest result that agrees with the verdict. It owns its note. */
    struct result_summary cause;
    char *recorded_detail; /* a recording's sentence for that cause, or NULL */
    char *trouble_note;    /* the note of the newest probe, if that was endpipe's own trouble */
    struct self_report *report; /* what a database said at its last answer, or NULL */
    char *master;               /* the server that it voted for at its last answer, or NULL */
};

static inline struct observation observation_none(void)
{
    return (struct observation){ .latest = REASON_UNPROBED, .cause.reason = REASON_UNPROBED };
}

void observation_clear(struct observation *seen);

/* Starts afresh from this verdict, which stands until rise or fall overturns it. */
void observation_assume(struct observation *seen, bool up);

/* For a backend that is not probed. What its pod, Node or Service says counts as a probe that never
 * gets old. */
void observation_take_from_source(struct observation *seen, bool passes, int64_t now_ms);

/* Restarts the run of passes, for a backend whose passes have not counted as a claim until now. */
void observation_begin_claim(struct observation *seen, int64_t now_ms);

void observation_add(struct observation *seen, const struct result *result,
                     const struct check *check, int64_t now_ms);

/* Whether the result is a Sentinel's vote or a server's no, and differs from the last result at
 * most in the position of the log. */
bool observation_is_repeated_by(const struct observation *seen, const struct result *result);

/* Notes that the prober has stopped, so that the newest result no longer describes the present. */
void observation_suspend(struct observation *seen);

/* Keeps copies of what the server said. */
void observation_keep_report(struct observation *seen, const struct self_report *report);

/* What the server said at its last answer, or all 0 if it has said nothing. */
static inline const struct self_report *observation_report(const struct observation *seen)
{
    static const struct self_report none;

    return seen->report ? seen->report : &none;
}

/* Whether the newest probe passed. */
static inline bool observation_passes(const struct observation *seen)
{
    return seen->passing && !reason_is_our_fault(seen->latest);
}

/* Whether the newest probe got a no from the server itself, or its source has withdrawn it. */
static inline bool observation_answers_no(const struct observation *seen)
{
    return !seen->passing && (reason_is_answer(seen->latest) || seen->latest == REASON_UNCHECKED);
}

/* Whether the backend has neither passed nor said no, and has missed fewer than "fall" probes. */
static inline bool observation_is_in_doubt(const struct observation *seen,
                                           const struct check *check)
{
    return !observation_passes(seen) && !seen->said_no && seen->misses < check->fall;
}

/* A backend that flaps becomes unhealthy as quickly as any other, but must pass for longer to
 * become healthy. */
bool observation_is_flapping(const struct observation *seen);

/* The reason of the newest probe if that was endpipe's own trouble, else REASON_OK. A brief run of
 * the reason "local" does not count. */
enum reason observation_trouble(const struct observation *seen);

#endif
