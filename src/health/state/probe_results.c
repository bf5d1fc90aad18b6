#include "health/state/probe_results.h"

#include "health/state/backends.h"
#include "health/state/primary.h"

enum { LOCAL_FAILURES = 20 }; /* in a row, before they are more than a passing shortage */

/* The server has said that it is not the one that is wanted, so there is no doubt to wait out. */
static bool is_denial(const struct check *check, enum reason reason)
{
    return reason == REASON_REPLICA || reason == REASON_PRIMARY || reason == REASON_STALE_PRIMARY ||
           reason == REASON_NOT_MASTER || reason == REASON_SUPERSEDED ||
           (reason == REASON_STATUS && check->role == ROLE_PRIMARY);
}

/* While it flaps, its cause stays "flapping" and its failures go unreported, to spare the logs. */
static void explain(struct backend *backend, struct health before, const struct result *result)
{
    const struct health health = backend->candidate.health;

    if (!health.up && health_is_flapping(health) &&
        (result->passed || backend->cause.reason == REASON_FLAPPING))
        backend_set_cause(backend, &(struct result){ .reason = REASON_FLAPPING });
    else if (result->passed == health.up)
        backend_set_cause(backend, result);
    else if (!before.probed)
        backend_set_cause(
            backend, &(struct result){ .reason = result->passed ? REASON_RISING : REASON_FALLING });
    if (!health.up || health.passing)
        backend->failing = REASON_OK;
    else if (backend->failing == REASON_OK && !health_is_flapping(health))
        backend->failing = result->reason;
}

static void set_fault(struct backend *backend, enum reason fault, const char *note)
{
    if (text_replace(&backend->fault_note, note) || fault != backend->fault) {
        backend->service->status_stale = true;
        backend_touch(backend);
    }
    backend->fault = fault;
}

/* What is published stands, and nobody waits for a verdict that will not come. */
static void add_fault(struct backend *backend, const struct result *result)
{
    backend->service->all->outcomes[result->reason]++;
    if (result->reason == REASON_LOCAL && backend->request.local_failures < LOCAL_FAILURES)
        return;
    set_fault(backend, result->reason, result->note);
    backend->candidate.excused = true;
    backend->settled |= result->reason != REASON_LOCAL;
    if (!backend->candidate.health.probed && result->reason != REASON_LOCAL)
        backend_set_cause(backend, result);
}

static void count(struct backend *backend, const struct result *result)
{
    struct checked_service *service = backend->service;
    struct health *health = &backend->candidate.health;
    const struct health before = *health;
    const struct result cause_before = backend->cause;

    if (result->reason != REASON_SUPERSEDED) {
        service->all->outcomes[result->reason]++;
        set_fault(backend, REASON_OK, NULL);
    }
    *health = !result->passed && is_denial(&service->check, result->reason)
                  ? health_after_denial(before, &service->check)
                  : health_after(before, result->passed, &service->check);
    explain(backend, before, result);
    if (!backend->settled && health->streak == 0)
        service_enqueue(service);
    backend->settled |= health->streak == 0;
    if (before.probed && before.up != health->up)
        service->held_until_ms = 0; /* failover waits for no edit */
    if (cause_before.reason != backend->cause.reason &&
        (cause_before.reason == REASON_FLAPPING || backend->cause.reason == REASON_FLAPPING))
        service->status_stale = true;
    if (before.up != health->up || before.passing != health->passing ||
        cause_before.reason != backend->cause.reason ||
        cause_before.server.lineage.timeline != backend->cause.server.lineage.timeline)
        backend_touch(backend);
}

/* A node that failed last time is not waited for, so that a dead one delays nobody. */
static bool is_awaited(const struct backend *backend, int64_t round_ms)
{
    const struct height_round *round = backend->round;

    if (!round)
        return backend->request.id != 0;
    return !round->pending && round->latest.result.passed && round->latest.next_ms > 0 &&
           round->latest.next_ms <= round_ms;
}

void backend_expect_result(struct backend *backend)
{
    if (backend->round && backend->round->latest.next_ms)
        backend->round->latest.next_ms = 1;
}

static void judge_round(struct checked_service *service)
{
    int64_t *heights = scratch_array(HASH_COUNT(service->backends), sizeof *heights), reference;
    size_t known = 0;
    struct backend *backend;

    for (backend = service->backends; backend; backend = backend->hh.next)
        if (backend->round && backend->round->latest.result.has_height)
            heights[known++] = backend->round->latest.result.height;
    reference = known ? policy_reference(&service->check, heights, known) : 0;
    for (backend = service->backends; backend; backend = backend->hh.next) {
        struct result result;

        if (!backend->round || !backend->round->pending)
            continue;
        backend->round->pending = false;
        result = backend->round->latest.result;
        result.reference = reference;
        if (result.has_height && policy_lags(&service->check, result.height, reference)) {
            result.reason = REASON_LAG;
            result.passed = false;
        }
        count(backend, &result);
    }
}

void service_compare_heights(struct checked_service *service)
{
    const struct backend *backend;
    int64_t round_ms = -1;

    for (backend = service->backends; backend; backend = backend->hh.next)
        if (backend->round && backend->round->pending && backend->round->latest.due_ms > round_ms)
            round_ms = backend->round->latest.due_ms;
    for (backend = service->backends; backend; backend = backend->hh.next)
        if (is_awaited(backend, round_ms))
            return;
    if (round_ms >= 0)
        judge_round(service);
}

/* A lenient check judges failures with their round too: if all fail together, all stay. */
static void add_to_round(struct backend *backend, const struct probe_report *report)
{
    char *note;

    if (backend->round && backend->round->pending) /* a whole interval has passed: wait no longer */
        judge_round(backend->service);
    if (!backend->round)
        backend->round = xcalloc(1, sizeof *backend->round);
    note = (char *)backend->round->latest.result.note;
    text_replace(&note, report->result.note);
    backend->round->latest = *report;
    backend->round->latest.result.note = note;
    backend->round->latest.due_ms = report->due_ms > 0 ? report->due_ms : 0;
    backend->round->pending = report->result.has_height || backend->service->check.lenient;
    service_enqueue(backend->service);
}

/* A pass is judged at the next flush, beside the other claims. */
static void add_claim(struct backend *backend, const struct result *result)
{
    struct checked_service *service = backend->service;
    struct claim *claim;

    if (!backend->claim)
        backend->claim = xcalloc(1, sizeof *backend->claim);
    claim = backend->claim;
    if (result->passed) {
        claim->last = ++service->claims;
        if (!claim->latest.passed && (!backend->candidate.health.up || !claim->since))
            claim->since = claim->last;
    }
    if (result->passed || result->server.lineage.cluster)
        claim->timeline =
            (struct timeline){ result->server.lineage.cluster, result->server.lineage.timeline };
    claim->latest = *result;
    claim->latest.note = claim->latest.master = NULL;
    claim->pending = result->passed;
    service_review_status(service);
    if (!result->passed)
        count(backend, result);
}

static void judge_claim(struct backend *backend, const struct ballot *ballot)
{
    const struct result result = primary_judge(backend, ballot);
    const enum reason objection = result.passed ? REASON_OK : result.reason;
    struct claim *claim = backend->claim;

    if (objection == REASON_UNPROBED || (!claim->pending && objection == claim->objection))
        return;
    if (objection == REASON_OK && claim->objection != REASON_OK)
        claim->since = claim->last = ++backend->service->claims;
    claim->pending = false;
    claim->objection = objection;
    if (reason_is_our_fault(objection))
        add_fault(backend, &result);
    else
        count(backend, &result);
}

void service_judge_claims(struct checked_service *service)
{
    const struct ballot ballot = primary_ballot(service);
    const struct scratch_mark mark = scratch_mark();
    struct backend *backend;

    for (backend = service->backends; backend; backend = backend->hh.next, scratch_release(mark))
        if (backend_claims_role(backend))
            judge_claim(backend, &ballot);
    for (backend = service->backends; backend; backend = backend->hh.next) {
        const struct health health = backend->candidate.health;
        const bool is_silent = backend->fault != REASON_OK || (health.probed && !health.passing);

        if (health.up && is_silent && primary_is_superseded(backend))
            count(backend, &(struct result){ .reason = REASON_SUPERSEDED });
    }
}

void backend_add_result(struct backend *backend, const struct probe_report *report)
{
    struct checked_service *service = backend->service;
    const struct result *result = &report->result;

    if (report->throttled)
        service_slow_down(service);
    if (reason_is_our_fault(result->reason)) {
        add_fault(backend, result);
        if (backend->claim && backend->fault != REASON_OK)
            backend->claim->latest.passed = false;
        return;
    }
    if (service->voted_on && result->passed && text_replace(&backend->vote, result->master))
        backend_touch(backend);
    if (service->check.type->reads_height)
        add_to_round(backend, report);
    if (service->check.role == ROLE_PRIMARY)
        add_claim(backend, result);
    else if (!backend->round || !backend->round->pending)
        count(backend, result);
}
