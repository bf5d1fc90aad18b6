#include "health/service/flush.h"

#include "health/emit/names.h"
#include "health/emit/slices.h"
#include "health/service/authority.h"
#include "health/service/deciding.h"

enum {
    GATHER_MS = 300,         /* how long a start or an edit waits for its first results */
    FIRST_PROBES_PER_MS = 5, /* the pace at which ep-probe begins */
    SLOWED_MS = 60000,       /* ProbesSlowed ends after this long without a late result */
};

/* One flush of one Service. */
struct flush {
    struct monitored_service *service;
    struct context *context;
    struct ballot ballot;
    bool is_recalled; /* a recording has what the first decision needs */
    int64_t next_ms;
};

static void remind(struct flush *flush, int64_t at_ms)
{
    if (at_ms > flush->context->now_ms && at_ms < flush->next_ms)
        flush->next_ms = at_ms;
}

static struct coverage memory_coverage(const struct context *context)
{
    return context->rules.memory_namespace
               ? view_of(&context->view, KIND_LEASE, context->rules.memory_namespace)
               : (struct coverage){ VIEW_UNWATCHED };
}

static void update_sentinels(struct monitored_service *service, struct group_surroundings around)
{
    around.published = (struct published_scope){ 0 };
    group_update(service->sentinels, &around);
    backends_forget_changes(&service->sentinels->backends);
}

/* A new hold begins only after the last has ended, so that a run of edits cannot prolong it. At a
 * start, ep-probe paces the first probes of all Services together, so the hold allows for them
 * all. */
static void update_sources(struct flush *flush)
{
    struct monitored_service *service = flush->service;
    struct context *context = flush->context;
    struct group *targets = &service->targets;
    const bool is_edited = targets->is_edited || targets->names.moved;
    const struct group_surroundings around = { &context->allow,
                                               service_scope(service),
                                               service->series,
                                               service->hold.is_starting,
                                               context->prober_state == PROBER_UP,
                                               context->now_ms };
    const size_t asked = group_update(targets, &around);

    context->asked_count += asked;
    if (is_edited && !service->hold.is_held && (asked > 0 || !names_are_known(&targets->names)))
        service->hold.until_ms =
            context->now_ms + GATHER_MS +
            (int64_t)(service->hold.is_starting ? context->asked_count : asked) /
                FIRST_PROBES_PER_MS;
    service->printed.template_is_stale |= is_edited;
    if (service->sentinels)
        update_sentinels(service, around);
    if (context->recorded)
        flush->is_recalled = context->recorded->recall(context->recorded, service->key, targets,
                                                       &around, &flush->ballot);
    else
        flush->ballot = authority_count_and_resolve(service, context->now_ms);
    remind(flush, targets->leave_ms);
}

/* Whether a published backend is refused only because there is no --allow at all. The operator has
 * probably forgotten it, so nothing is withdrawn. */
static bool lacks_allow(const struct monitored_service *service, const struct allow *allow)
{
    const struct backend_list changed = service->targets.backends.changed;

    if (allow->any || allow->count > 0 || !service->published.objects)
        return false;
    for (size_t i = 0; i < changed.count; i++)
        if (!changed.items[i]->gone && changed.items[i]->refusal == REASON_NOT_ALLOWED &&
            backend_published(changed.items[i], service_scope(service)).listed)
            return true;
    return false;
}

/* Whether a write now would empty a Service whose targets were replaced while endpipe was not
 * running. Where the choice waits for the first round, a pass alone makes nothing ready. */
static bool would_empty(const struct monitored_service *service)
{
    const bool pass_suffices =
        decides_separately(&service->spec->targets.check, service->targets.listed.has_backups);
    for (const struct backend *one = service->targets.backends.table; one; one = one->hh.next)
        if (one->choice.ready || (pass_suffices && one->seen.passing))
            return false;
    return published_summary(service_scope(service)).has_ready;
}

static bool has_results(const struct flush *flush)
{
    const struct monitored_service *service = flush->service;

    return group_has_results(&service->targets) && !flush->ballot.awaits_lookup &&
           (!service->sentinels || flush->ballot.master || group_has_results(service->sentinels));
}

static bool must_wait_live(struct flush *flush)
{
    struct monitored_service *service = flush->service;
    const struct context *context = flush->context;
    struct hold *hold = &service->hold;
    const int64_t grace_ends_ms = hold->began_ms + EDIT_GRACE_MS;

    if (hold->is_starting && service_wants_primary(service) &&
        memory_coverage(context).state == VIEW_PENDING && context->now_ms < grace_ends_ms) {
        remind(flush, grace_ends_ms);
        return true;
    }
    /* The published endpoints may be the addresses of names that are not resolved yet. */
    if (!hold->has_published && service->published.objects &&
        !names_are_known(&service->targets.names))
        return true;
    if (!hold->until_ms || has_results(flush))
        return false;
    if (hold->is_starting && would_empty(service) &&
        (context->now_ms < grace_ends_ms || context->prober_state != PROBER_UP)) {
        remind(flush, grace_ends_ms);
        return true;
    }
    remind(flush, hold->until_ms);
    return context->now_ms < hold->until_ms;
}

static bool must_wait(struct flush *flush)
{
    struct monitored_service *service = flush->service;

    if (flush->context->pace == PACE_RECORDED)
        return service->hold.is_starting && !flush->is_recalled;
    if (flush->context->pace == PACE_ONCE)
        return !group_is_settled(&service->targets) ||
               service_awaits_miss(service, flush->ballot) || flush->ballot.awaits_lookup ||
               (service->sentinels && !group_is_settled(service->sentinels));
    return must_wait_live(flush);
}

/* Once ANNOTATION_DRAINED has been written it is always written, even if empty, because an
 * annotation that is merely left out would keep its old value. */
static void emit_template(struct monitored_service *service, const struct context *context)
{
    const struct published_summary live = published_summary(service_scope(service));
    struct backends *backends = &service->targets.backends;
    struct printed *printed = &service->printed;
    const char *answers = names_note(&service->targets.names, &context->allow,
                                     live.answers ? live.answers : printed->answers);
    const char *drained = service->spec->targets.drain ? slices_drained_note(backends) : "";

    if (answers != printed->answers)
        text_replace(&printed->answers, answers);
    if ((*drained || printed->drained || live.notes_drained) &&
        text_replace(&printed->drained, drained))
        for (struct backend *backend = backends->table; backend; backend = backend->hh.next)
            backend_touch(backends, backend);
    if (printed->slices)
        slices_set_template(
            printed->slices, service->spec,
            (struct slice_notes){ answers, printed->drained, service->remembered.stated,
                                  printed->refresh.asked_problems, printed->refresh.asked_time });
    printed->template_is_stale = false;
    printed->endpoints_are_stale = true;
}

static bool drain_has_changed(const struct monitored_service *service)
{
    const struct backend_list changed = service->targets.backends.changed;

    for (size_t i = 0; service->spec->targets.drain && i < changed.count; i++)
        if (changed.items[i]->drained)
            return true;
    return false;
}

static void emit_backends(struct monitored_service *service, const struct outlet *outlet)
{
    const struct backend_list changed = service->targets.backends.changed;
    const struct scratch_mark mark = scratch_mark();
    struct printed *printed = &service->printed;

    verdicts_emit_gone(&printed->verdicts, outlet, changed, reason_sentence(REASON_REMOVED));
    for (int turn_of_gone = 1; turn_of_gone >= 0; turn_of_gone--) {
        for (size_t i = 0; i < changed.count; i++, scratch_release(mark)) {
            const struct backend *backend = changed.items[i];

            if (backend->gone != turn_of_gone)
                continue;
            if (printed->slices)
                slices_put(printed->slices, backend, service->spec->hints, printed->drained);
            printed->endpoints_are_stale = true;
            printed->status_is_stale |=
                backend->gone || backend->refusal != REASON_OK ||
                (backend->seen.latest != REASON_OK && backend->seen.latest != REASON_UNCHECKED) ||
                backend->seen.cause.lacks_grant || backend->seen.cause.reason == REASON_FLAPPING ||
                printed->status.count > 0;
        }
    }
}

/* Slices are written before the Endpoints, and Service by Service, so that little is held at a
 * time. */
static void publish(struct flush *flush)
{
    struct monitored_service *service = flush->service;
    struct context *context = flush->context;
    struct printed *printed = &service->printed;
    const struct decided decided = service_decide(service, flush->ballot, context);
    const struct outlet outlet = service_outlet(service, context);

    if (service->targets.names.has_news)
        names_emit(&service->targets.names, &outlet);
    printed->status_is_stale |= decided.is_whole || service->targets.names.has_news;
    service->targets.names.has_news = false;
    if (printed->template_is_stale || drain_has_changed(service))
        emit_template(service, context);
    emit_backends(service, &outlet);
    verdicts_emit(
        &printed->verdicts, &outlet, decided.backends,
        &(struct verdict_context){ &service->spec->targets.check, &decided.memory, &flush->ballot },
        printed->slices);
    backends_forget_changes(&service->targets.backends);
    if (decided.is_new_cluster)
        outlet_event(&outlet,
                     (struct event_text){ true, "NewCluster",
                                          "the primary is of another database cluster than "
                                          "the last one, whose servers are barred from now on" });
    if (printed->slices)
        slice_set_base_on(printed->slices, (struct stamp){ service->published.highest_gone,
                                                           service->series, context->wall_ms });
    reconciler_flush(context->reconciler);
    if (printed->endpoints_are_stale)
        endpoints_emit(
            &printed->endpoints, &outlet,
            &(struct endpoints_input){ service->spec, &service->targets.backends,
                                       published_of_kind(&service->published, KIND_ENDPOINTS),
                                       printed->answers, printed->slices,
                                       context->pace == PACE_ONCE ||
                                           (service_scope(service).kind == KIND_SLICE) });
    printed->endpoints_are_stale = false;
    withdrawals_forget(&printed->withdrawals, KIND_SLICE);
    if (printed->endpoints.want.state != WANT_NONE)
        withdrawals_forget(&printed->withdrawals, KIND_ENDPOINTS);
    service->hold.has_published = true;
    service->hold.is_starting &= !names_are_known(&service->targets.names);
}

/* The reconciler goes first, since it may have to release the same slices. */
static void flush_withdrawals(struct monitored_service *service, struct context *context)
{
    const struct outlet outlet = service_outlet(service, context);

    if (!service->printed.withdrawals.list)
        return;
    reconciler_flush(context->reconciler);
    withdrawals_emit(&service->printed.withdrawals, &outlet);
    service->printed.endpoints.want.hash = 0; /* a withdrawal may have taken that want's place */
}

static void flush_checked(struct flush *flush)
{
    struct monitored_service *service = flush->service;

    update_sources(flush);
    if (lacks_allow(service, &flush->context->allow)) {
        service_stop_checking(service, SERVICE_UNMANAGED, flush->context);
        service->lacks_allow = true;
        return;
    }
    flush_withdrawals(service, flush->context);
    service->hold.is_held = must_wait(flush);
    if (service->hold.is_held)
        return;
    service->hold.until_ms = 0;
    publish(flush);
}

static void flush_unchecked(struct monitored_service *service, struct context *context)
{
    const struct outlet outlet = service_outlet(service, context);

    reconciler_flush(context->reconciler);
    endpoints_withdraw(&service->printed.endpoints, &outlet,
                       service->mode == SERVICE_REMOVED && !context->rules.is_cosmos
                           ? published_of_kind(&service->published, KIND_ENDPOINTS)
                           : NULL);
    flush_withdrawals(service, context);
}

static void flush_memory(struct flush *flush)
{
    struct monitored_service *service = flush->service;
    struct context *context = flush->context;
    const struct outlet outlet = service_outlet(service, context);

    remembered_age(&service->remembered, service->is_enabled, context->wall_ms);
    if (service->remembered.expiry_ms && context->wall_ms)
        remind(flush, context->now_ms + service->remembered.expiry_ms - context->wall_ms);
    if (coverage_is_listed(memory_coverage(context)) && !service->hold.is_held)
        lease_emit(&service->printed.lease, &outlet,
                   &(struct lease_input){ context->rules.memory_namespace,
                                          service->remembered.stated,
                                          published_of_kind(&service->published, KIND_LEASE),
                                          service->printed.slices });
}

static struct findings find_problems(const struct flush *flush, const struct outlet *outlet)
{
    const struct monitored_service *service = flush->service;
    const struct coverage leases = memory_coverage(flush->context);
    const struct memory memory = remembered_present(&service->remembered);
    struct findings findings = { .is_partial = true, .primaries = -1 };

    if (service->lacks_allow)
        findings_add(
            &findings, PROBLEM_NOTHING_ALLOWED,
            "endpipe runs with no --allow, so nothing is checked, and the endpoints are left "
            "as they are; its operator must set --allow (ENDPIPE_ALLOW) to the targets' ranges");
    if (service->mode != SERVICE_CHECKED)
        return findings;
    findings = problems_find(
        &(struct problems_input){ &service->targets,
                                  service->sentinels,
                                  outlet,
                                  { &service->spec->targets.check, &memory, &flush->ballot },
                                  !service->hold.is_held,
                                  flush->context->prober_state == PROBER_DOWN });
    if (findings.primaries >= 0 && (leases.state == VIEW_FORBIDDEN ||
                                    (leases.state == VIEW_PENDING && !service->hold.is_held)))
        findings_add(&findings, PROBLEM_CANNOT_REMEMBER,
                     scratch_printf("which servers are barred is kept only on the Service's "
                                    "slices, as of their last write: %s",
                                    leases.reason));
    if (service->slowed_until_ms)
        findings_add(&findings, PROBLEM_PROBES_SLOWED,
                     scratch_printf("its probes or lookups come late, because it or its namespace "
                                    "asks for more than a fair share; %s",
                                    problem_advice(PROBLEM_PROBES_SLOWED)));
    return findings;
}

static void flush_status(struct flush *flush)
{
    struct monitored_service *service = flush->service;
    struct printed *printed = &service->printed;
    const struct outlet outlet = service_outlet(service, flush->context);
    struct findings findings;

    if (service->slowed_until_ms && service->slowed_until_ms <= flush->context->now_ms) {
        service->slowed_until_ms = 0;
        printed->status_is_stale = true;
    }
    remind(flush, service->slowed_until_ms);
    if (!service->is_enabled) {
        status_emit_gone(&printed->status, &outlet);
    } else if (printed->status_is_stale &&
               (!service->hold.is_held || flush->context->pace == PACE_LIVE)) {
        findings = find_problems(flush, &outlet);
        status_emit(&printed->status, &outlet, service->given_problems, &findings);
        if (service->mode == SERVICE_CHECKED && !service->hold.is_held)
            refresh_note_problems(&printed->refresh, service->given_problems, &findings);
        printed->status_is_stale = service->hold.is_held; /* some problems show only later */
    }
}

static void flush_refresh(struct flush *flush)
{
    struct monitored_service *service = flush->service;
    struct context *context = flush->context;
    struct printed *printed = &service->printed;

    if (refresh_update(&printed->refresh, &printed->verdicts, service_scope(service),
                       context->now_ms, context->wall_ms)) {
        emit_template(service, context);
        reconciler_flush(context->reconciler);
    }
    remind(flush, printed->refresh.due_ms);
}

int64_t service_flush(struct monitored_service *service, struct context *context)
{
    struct flush flush = { service, context, .next_ms = INT64_MAX };

    if (service->mode == SERVICE_CHECKED)
        flush_checked(&flush);
    if (service->mode != SERVICE_CHECKED)
        flush_unchecked(service, context);
    flush_memory(&flush);
    flush_status(&flush);
    if (service->mode == SERVICE_CHECKED && !service->hold.is_held && service->printed.slices &&
        context->pace == PACE_LIVE)
        flush_refresh(&flush);
    return flush.next_ms;
}

void service_slow_down(struct monitored_service *service, int64_t now_ms)
{
    service->printed.status_is_stale |= !service->slowed_until_ms;
    service->slowed_until_ms = now_ms + SLOWED_MS;
}
