#include "health/state/probe_results.h"

#include "health/state/backends.h"

static void count(struct backend *backend, const struct result *result)
{
    struct health *health = &backend->candidate.health;
    const struct health before = *health;
    const enum reason reason_before = backend->cause.reason;

    backend->service->all->outcomes[result->reason]++;
    *health = health_after(before, result->passed, &backend->service->check);
    if (result->passed == health->up)
        backend_set_cause(backend, result);
    else if (!before.probed)
        backend->cause.reason = result->passed ? REASON_RISING : REASON_FALLING;
    if (!backend->settled && health->streak == 0)
        service_enqueue(backend->service);
    backend->settled |= health->streak == 0;
    if (before.up != health->up || before.passing != health->passing ||
        reason_before != backend->cause.reason)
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

void backend_add_result(struct backend *backend, const struct probe_report *report)
{
    if (report->result.reason == REASON_LOCAL) {
        backend->service->all->outcomes[REASON_LOCAL]++;
        return;
    }
    if (backend->service->check.type->reads_height)
        add_to_round(backend, report);
    if (!backend->round || !backend->round->pending)
        count(backend, &report->result);
}
