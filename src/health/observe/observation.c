#include "health/observe/observation.h"

#include "base/mem.h"

enum {
    FLAP_PENALTY = 20,
    FLAPPING_ABOVE = 80, /* five failures within twenty probes */
    MAX_PENALTY = 120,
    FLAPPING_RISE = 20,          /* passes that a flapping backend needs */
    FLAPPING_RISE_MS = 30000,    /* or fewer, if those would take longer than this */
    LASTING_LOCAL_FAILURES = 20, /* results in a row */
};

static void forget_report(struct observation *seen)
{
    if (!seen->report)
        return;
    lineage_free(&seen->report->lineage);
    free((char *)seen->report->source);
    free((char *)seen->report->member);
    free(seen->report);
    seen->report = NULL;
}

void observation_keep_report(struct observation *seen, const struct self_report *report)
{
    forget_report(seen);
    seen->report = xmalloc(sizeof *seen->report);
    *seen->report = *report;
    seen->report->lineage.gtids = xstrdup(report->lineage.gtids);
    seen->report->source = xstrdup(report->source);
    seen->report->member = xstrdup(report->member);
}

void observation_clear(struct observation *seen)
{
    forget_report(seen);
    free((char *)seen->cause.note);
    free(seen->recorded_detail);
    free(seen->trouble_note);
    free(seen->master);
    *seen = observation_none();
}

void observation_assume(struct observation *seen, bool up)
{
    observation_clear(seen);
    seen->known = true;
    seen->up = up;
}

void observation_take_from_source(struct observation *seen, bool passes, int64_t now_ms)
{
    if (seen->latest == REASON_UNCHECKED && seen->passing == passes)
        return;
    observation_assume(seen, passes);
    seen->probed = seen->settled = true;
    seen->passing = passes;
    seen->said_no = !passes;
    seen->latest = seen->cause.reason = REASON_UNCHECKED;
    seen->passing_since_ms = passes ? now_ms : 0;
    seen->counted_ms = *(passes ? &seen->passed_ms : &seen->denied_ms) = INT64_MAX;
}

void observation_begin_claim(struct observation *seen, int64_t now_ms)
{
    if (seen->passing_since_ms)
        seen->passing_since_ms = now_ms;
}

bool observation_is_flapping(const struct observation *seen)
{
    return seen->penalty > FLAPPING_ABOVE;
}

enum reason observation_trouble(const struct observation *seen)
{
    if (seen->latest == REASON_LOCAL && seen->local_failures < LASTING_LOCAL_FAILURES)
        return REASON_OK;
    return reason_is_our_fault(seen->latest) ? seen->latest : REASON_OK;
}

static int64_t rise_of(const struct observation *seen, const struct check *check)
{
    const int64_t fitting = check->interval_ms > FLAPPING_RISE_MS / FLAPPING_RISE
                                ? FLAPPING_RISE_MS / check->interval_ms
                                : FLAPPING_RISE;

    return observation_is_flapping(seen) && fitting > check->rise ? fitting : check->rise;
}

/* While a flapping backend is unhealthy, its passes do not lower its penalty, so it must complete
 * the longer rise. */
static uint8_t penalty_after(const struct observation *seen, bool passed)
{
    if (seen->passing && !passed)
        return seen->penalty + FLAP_PENALTY > MAX_PENALTY ? MAX_PENALTY
                                                          : seen->penalty + FLAP_PENALTY;
    return seen->penalty -
           (seen->penalty > 0 && !(passed && !seen->up && observation_is_flapping(seen)));
}

static void count_up(uint8_t *count)
{
    *count += *count < UINT8_MAX;
}

/* Under a role, a no from the server itself counts at once, without waiting for "fall" probes. */
static void judge(struct observation *seen, const struct result *result, const struct check *check)
{
    const bool passed = result->passed;
    const bool is_final = !passed && check->role != ROLE_NONE && reason_is_answer(result->reason);
    const int64_t needed = passed ? rise_of(seen, check) : check->fall;

    seen->said_no = !passed && (seen->said_no || is_final || seen->denials >= check->fall ||
                                (!seen->known && seen->denials > 0));
    seen->penalty = penalty_after(seen, passed);
    if (!seen->known || is_final || passed == seen->up || ++seen->streak >= needed) {
        seen->up = passed;
        seen->streak = 0;
        seen->settled = true;
    }
    seen->known = seen->probed = true;
    seen->passing = passed;
}

static void set_cause(struct observation *seen, const struct result *result)
{
    char *note = (char *)seen->cause.note;

    text_replace(&note, result->note);
    seen->cause = result_summarize(result);
    seen->cause.note = note;
}

/* While a backend flaps, its cause stays "flapping" and its single failures are not reported, to
 * keep the logs short. */
static void explain(struct observation *seen, const struct result *result, bool is_first)
{
    const bool flaps = observation_is_flapping(seen);

    if (!seen->up && flaps && (result->passed || seen->cause.reason == REASON_FLAPPING))
        set_cause(seen, &(struct result){ .reason = REASON_FLAPPING });
    else if (result->passed == seen->up)
        set_cause(seen, result);
    else if (is_first)
        set_cause(seen,
                  &(struct result){ .reason = result->passed ? REASON_RISING : REASON_FALLING });
    if (!seen->up || seen->passing)
        seen->failing = REASON_OK;
    else if (seen->failing == REASON_OK && !flaps)
        seen->failing = result->reason;
}

/* A server that has restarted between two probes begins a new run of passes. */
static void note_pass(struct observation *seen, uint64_t instance, int64_t began_ms, int64_t now_ms)
{
    if (!seen->passing_since_ms || (seen->report && seen->report->instance != instance)) {
        seen->has_restarted = seen->passing_since_ms != 0;
        seen->passing_since_ms = now_ms;
        seen->was_promoted = observation_answers_no(seen);
    }
    seen->passed_ms = began_ms;
    seen->misses = seen->denials = 0;
}

/* The query for the instance is optional, and the server may cancel it. A server that has not
 * missed a probe is then taken to be the same instance as before. */
static struct self_report report_in(const struct result *result, const struct observation *seen)
{
    struct self_report report = result->server;

    if (!report.instance && seen->report && reason_is_answer(seen->latest))
        report.instance = seen->report->instance;
    return report;
}

static void note_report(struct observation *seen, const struct self_report *report,
                        bool was_answering, int64_t now_ms)
{
    if (!was_answering || !seen->report || seen->report->role != report->role ||
        seen->report->replicating != report->replicating)
        seen->report_since_ms = now_ms;
    observation_keep_report(seen, report);
}

void observation_add(struct observation *seen, const struct result *result,
                     const struct check *check, int64_t now_ms)
{
    const int64_t began_ms = now_ms - result->latency_us / 1000;
    const bool is_trouble = reason_is_our_fault(result->reason), is_first = !seen->probed;
    const bool was_answering = reason_is_answer(seen->latest);
    const struct self_report report = report_in(result, seen);

    if (result->reason != REASON_LOCAL)
        seen->local_failures = 0;
    else
        count_up(&seen->local_failures);
    if (result->reason == REASON_LOCAL && seen->local_failures < LASTING_LOCAL_FAILURES)
        return;
    if (result->passed && !is_trouble) {
        note_pass(seen, report.instance, began_ms, now_ms);
    } else {
        count_up(&seen->misses);
        seen->missed_ms = began_ms;
    }
    if ((result->passed && !is_trouble) || result->server.role != ROLE_NONE)
        text_replace(&seen->master, result->master);
    seen->latest = result->reason;
    if (result->needs_consent || reason_is_answer(result->reason) || result->reason == REASON_AUTH)
        seen->needs_consent = result->needs_consent;
    text_replace(&seen->trouble_note, is_trouble ? result->note : NULL);
    if (!result->passed && reason_says(result->reason) == SAYS_NO) {
        count_up(&seen->denials);
        seen->denied_ms = began_ms;
    }
    if (!is_trouble) {
        seen->counted_ms = began_ms;
        judge(seen, result, check);
        explain(seen, result, is_first);
    } else if (result->reason != REASON_LOCAL) {
        seen->settled = true;
        if (is_first)
            set_cause(seen, result);
    }
    if (seen->said_no || seen->misses >= check->fall)
        seen->passing_since_ms = 0;
    if (check->role != ROLE_NONE && (result->passed || result->server.role != ROLE_NONE))
        note_report(seen, &report, was_answering, now_ms);
}

bool observation_is_repeated_by(const struct observation *seen, const struct result *result)
{
    const struct self_report *before = seen->report, *now = &result->server;

    if (result->reason != seen->latest || !reason_is_answer(result->reason) ||
        !text_equal(result->master, seen->master))
        return false;
    if (result->passed)
        return result->master && now->role == ROLE_NONE;
    return now->role == ROLE_NONE ||
           (before && before->instance == now->instance &&
            before->replicating == now->replicating && text_equal(before->source, now->source));
}

void observation_suspend(struct observation *seen)
{
    if (!reason_ends_a_probe(seen->latest))
        return;
    seen->latest = REASON_LOCAL;
    seen->local_failures = 0;
}
