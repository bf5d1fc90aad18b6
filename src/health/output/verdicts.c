#include "health/output/verdicts.h"

#include <inttypes.h>

#include "base/clock.h"
#include "health/state/backends.h"

/* The changes of one flush that deserve an Event: good ones, then bad. */
struct event_counts {
    size_t counts[2];
};

static const size_t most_events[2] = { 5, 10 }; /* of good and of bad news, in one change */

static const char *const state_names[] = {
    [STATE_READY] = "ready",
    [STATE_NOT_READY] = "not-ready",
    [STATE_REFUSED] = "refused",
    [STATE_GONE] = "gone",
};

static enum reason why_not_ready(const struct origin *origin)
{
    if (origin->terminating)
        return REASON_TERMINATING;
    if (origin->kind == ORIGIN_SERVICE)
        return REASON_NOT_READY_AT_SOURCE;
    return origin->kind == ORIGIN_NODE ? REASON_NODE_NOT_READY : REASON_POD_NOT_READY;
}

struct status backend_status(const struct backend *backend)
{
    const struct candidate *candidate = &backend->candidate;
    struct status status = { candidate->ready ? STATE_READY : STATE_NOT_READY,
                             backend->cause.reason, candidate->health.up };

    if (backend->refusal != REASON_OK)
        return (struct status){ STATE_REFUSED, backend->refusal, false };
    if (backend->origin && !backend->origin->ready)
        status.reason = why_not_ready(backend->origin);
    else if (backend->drained && (status.healthy || status.reason == REASON_RISING))
        status.reason = REASON_DRAINED;
    else if (candidate->rule != REASON_OK)
        status.reason = candidate->rule;
    return status;
}

const char *verdict_detail(const struct backend *backend, enum reason reason)
{
    const struct checked_service *service = backend->service;
    const struct result_source *source = service->all->source;
    const char *recorded = source->detail ? source->detail(backend, reason) : NULL;

    if (recorded)
        return recorded;
    if (backend->refusal != REASON_OK)
        return allow_explain(&backend->addr);
    if (reason == REASON_ALL_DOWN)
        return scratch_printf("%s (%s)", reason_sentence(reason),
                              result_describe(&backend->cause, service->check.max_lag));
    return reason_ends_a_probe(reason) ||
                   (reason == backend->cause.reason && backend->cause.note) ||
                   reason == REASON_SUPERSEDED
               ? result_describe(&backend->cause, service->check.max_lag)
               : reason_sentence(reason);
}

static const char *verdict_target(const struct backend *backend)
{
    return target_format(
        &(struct target){ backend->name, backend->addr, backend->port, backend->hostname });
}

void service_event(struct checked_service *service, struct event_text event)
{
    const struct identity id =
        object_named(KIND_SERVICE, service->namespace, service->name, service->uid);

    emit_event(&service->all->emitter, &id, &event);
}

struct buf *service_record_begin(struct checked_service *service, enum record_type type)
{
    struct buf *out = emit_begin(&service->all->emitter, type);

    json_put_string(out, "time", service->all->wall_ms ? time_format(service->all->wall_ms) : NULL);
    json_put_string(out, "namespace", service->namespace);
    json_put_string(out, "service", service->name);
    return out;
}

static bool awaits_result(enum reason reason)
{
    return reason == REASON_UNPROBED || reason_is_our_fault(reason);
}

static void put_verdict(const struct backend *backend, struct status status, const char *detail)
{
    const bool is_judged = backend->candidate.health.known && status.state != STATE_GONE;
    struct buf *out = service_record_begin(backend->service, RECORD_VERDICT);

    json_put_string(out, "address", ip_format(&backend->addr).text);
    if (backend->port)
        json_put_int(out, "port", backend->port);
    json_put_string(out, "target", verdict_target(backend));
    if (backend->origin) {
        json_put_string(out, "pod", backend->origin->is_pod ? backend->name : NULL);
        json_put_string(out, "node", backend->origin->kind == ORIGIN_NODE ? backend->name : NULL);
        json_put_string(out, "from", backend->origin->from);
        json_put_string(out, "uid", backend->origin->uid);
    }
    if (backend->candidate.backup)
        json_put_bool(out, "backup", true);
    if (is_judged || !awaits_result(status.reason))
        json_put_bool(out, "healthy", status.healthy);
    json_put_string(out, "state", state_names[status.state]);
    json_put_string(out, "reason", reason_name(status.reason));
    if (status.state <= STATE_NOT_READY && status.reason != backend->cause.reason)
        json_put_string(out, "cause", reason_name(backend->cause.reason));
    json_put_string(out, "detail", detail);
    if (is_judged && backend->cause.has_height)
        json_put_int(out, "height", backend->cause.height);
    if (is_judged && backend->cause.server.lineage.timeline) {
        json_put_string(out, "cluster",
                        scratch_printf("%" PRIu64, backend->cause.server.lineage.cluster));
        json_put_int(out, "timeline", backend->cause.server.lineage.timeline);
    }
    if (is_judged && backend->failing != REASON_OK)
        json_put_string(out, "failing", reason_name(backend->failing));
    emit_end(&backend->service->all->emitter);
}

/* Kubernetes itself reports what pods do, and a restart that finds all as it was has no news. */
static bool deserves_event(const struct backend *backend, struct status now)
{
    if (awaits_result(now.reason) || now.reason == REASON_WAITING)
        return false;
    if (now.reason == REASON_DRAINED)
        return backend->announced.reason != REASON_DRAINED &&
               (backend->announced.state != STATE_NOT_READY ||
                backend->announced.reason != REASON_OK);
    if (backend->origin && (now.reason == REASON_UNCHECKED ||
                            (backend->origin->kind != ORIGIN_NODE && !backend->origin->ready)))
        return false;
    return now.state != backend->announced.state ||
           (now.healthy != backend->announced.healthy && backend->emitted.state != STATE_NONE &&
            backend->emitted_cause != REASON_RISING && backend->emitted_cause != REASON_UNPROBED);
}

static void emit_change(const struct backend *backend, struct status now, const char *detail,
                        struct event_counts *events)
{
    const char *place = backend_place(backend),
               *name = backend->hostname ? backend->hostname : backend->name;
    const char *who = name ? scratch_printf("%s (%s)", place, name) : place;
    struct event_text event = { .warning = !now.healthy && now.reason != REASON_DRAINED };

    if (events->counts[event.warning]++ >= most_events[event.warning])
        return;
    if (now.state == STATE_REFUSED) {
        event.reason = "TargetRefused";
        event.message = scratch_printf("%s is %s", who, detail);
    } else if (now.reason == REASON_DRAINED) {
        event.reason = "TargetDrained";
        event.message =
            scratch_printf("%s is drained: it is still probed, and gets no new connections", who);
    } else if (now.reason == REASON_ALL_DOWN) {
        event.reason = "AllTargetsDown";
        event.message = scratch_printf("%s is %s", who, detail);
    } else {
        event.reason = now.state == STATE_READY ? "TargetReady" : "TargetNotReady";
        event.message = scratch_printf("%s is %s: %s", who,
                                       now.state == STATE_READY ? "ready" : "not ready", detail);
    }
    service_event(backend->service, event);
}

static void emit_verdict(struct backend *backend, struct event_counts *events)
{
    const struct status now = backend_status(backend);
    const char *detail;

    if (now.state == backend->emitted.state && now.reason == backend->emitted.reason &&
        now.healthy == backend->emitted.healthy &&
        backend->cause.reason == backend->emitted_cause &&
        backend->failing == backend->emitted_failing &&
        backend->cause.server.lineage.timeline == backend->emitted_timeline)
        return;
    detail = verdict_detail(backend, now.reason);
    put_verdict(backend, now, detail);
    if (backend->service->slice_set)
        slice_set_explain(backend->service->slice_set, backend->id,
                          now.state == STATE_READY || now.reason == REASON_UNPROBED
                              ? NULL
                              : scratch_printf("%s: %s", reason_name(now.reason), detail));
    if (deserves_event(backend, now))
        emit_change(backend, now, detail, events);
    if (!awaits_result(now.reason) && now.reason != REASON_WAITING)
        backend->announced = now;
    backend->emitted = now;
    backend->emitted_cause = backend->cause.reason;
    backend->emitted_failing = backend->failing;
    backend->emitted_timeline = backend->cause.server.lineage.timeline;
}

void verdict_emit_gone(const struct backend *backend, const char *why)
{
    if (backend->emitted.state != STATE_NONE)
        put_verdict(backend, (struct status){ STATE_GONE, REASON_REMOVED, false }, why);
}

static void emit_summary(struct checked_service *service, const struct event_counts *events)
{
    for (size_t bad = 0; bad < COUNT_OF(most_events); bad++) {
        if (events->counts[bad] <= most_events[bad])
            continue;
        service_event(service, (struct event_text){
                                   bad, "MoreTargets",
                                   scratch_printf("%zu more targets are %s",
                                                  events->counts[bad] - most_events[bad],
                                                  bad ? "unhealthy or refused" : "healthy") });
    }
}

void verdicts_emit(struct checked_service *service, struct backend_list backends)
{
    const struct scratch_mark mark = scratch_mark();
    struct event_counts events = { 0 };

    for (size_t i = 0; i < backends.count; i++, scratch_release(mark))
        emit_verdict(backends.items[i], &events);
    emit_summary(service, &events);
}
