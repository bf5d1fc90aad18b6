#include "health/state/readiness.h"

#include "health/state/backends.h"
#include "health/state/hosts.h"
#include "health/state/listed.h"
#include "health/state/primary.h"
#include "health/state/probe_results.h"
#include "health/state/published.h"

enum {
    GATHER_MS = 300,       /* how long an edit waits for its first results */
    FIRST_PROBES_A_MS = 5, /* the pace at which ep-probe begins */
    WATCH_LAG_MS = 5000,   /* after a change of ours, what is live may just be behind */
};

/* A pod that is not probed needs no --allow: any spec.selector would publish it. */
static enum reason refusal_of(const struct backend *backend)
{
    const enum reason verdict = allow_verdict(&backend->service->all->allow, &backend->addr);

    return verdict == REASON_NOT_ALLOWED && backend->origin && backend->origin->is_pod &&
                   !backend_is_probed(backend)
               ? REASON_OK
               : verdict;
}

static void inherit(struct backend *backend)
{
    const struct published_state seen = published_endpoint(backend);
    const bool up = seen.ready || seen.serving;

    if (!seen.listed)
        return;
    backend->candidate.health = (struct health){ .known = true, .up = up };
    backend->candidate.incumbent = seen.ready;
    backend->served = up;
    backend->left_ms = seen.ready ? backend->service->all->now_ms : 0;
    backend->announced =
        (struct status){ seen.ready ? STATE_READY : STATE_NOT_READY, .healthy = up };
}

static void start(struct backend *backend)
{
    struct checked_service *service = backend->service;

    backend->needs_start = false;
    backend->refusal = refusal_of(backend);
    if (backend->refusal != REASON_OK) {
        backend->candidate.health = (struct health){ 0 };
        service->lacks_allow |=
            backend->refusal == REASON_NOT_ALLOWED && service->all->allow.count == 0;
        return;
    }
    if (service->adopting && !backend->candidate.health.known)
        inherit(backend);
    backend->candidate.excused = !service->adopting && !backend->candidate.health.known;
    if (!backend_is_probed(backend)) {
        backend->candidate.health = health_after((struct health){ 0 }, true, &service->check);
        backend->cause.reason = REASON_UNCHECKED;
    } else if (service->all->source->probe) {
        service->all->source->probe(service->all->source, backend);
        service->all->started_count++;
    }
}

static void prepare_backends(struct checked_service *service)
{
    const struct scratch_mark mark = scratch_mark();

    for (size_t i = 0; i < service->dirty.count; i++, scratch_release(mark)) {
        struct backend *backend = service->dirty.items[i];

        if (!backend->gone)
            backend->drained = service->drain && backend_is_named_in(backend, service->drain);
        if (!backend->gone && backend->needs_start)
            start(backend);
    }
}

void readiness_prepare(struct checked_service *service)
{
    struct services *all = service->all;
    const bool edited = service->targets_changed;
    const size_t started_before = all->started_count;

    if (edited)
        hosts_start(service, service->adopting ? published_answers(service) : NULL);
    if (all->source->load_answers)
        all->source->load_answers(service);
    if (service->targets_changed)
        listed_set(service);
    prepare_backends(service);
    /* A hold is renewed only once it has ended, so that no run of edits can prolong it. At a start,
     * the first probes of all Services share one pace. */
    if (edited && !service->held &&
        (all->started_count > started_before || !hosts_are_known(service)))
        service->held_until_ms =
            all->now_ms + GATHER_MS +
            (int64_t)(all->started_count - (service->adopting ? 0 : started_before)) /
                FIRST_PROBES_A_MS;
    if (all->source->load_health)
        all->source->load_health(service);
    if (service->check.type->reads_height)
        service_compare_heights(service);
    if (service->check.role == ROLE_PRIMARY)
        primary_remember(service);
    if (service->check.role == ROLE_PRIMARY && all->source->probe)
        service_judge_claims(service);
}

static bool has_all_results(const struct checked_service *service)
{
    for (const struct backend *backend = service->backends; backend; backend = backend->hh.next)
        if (backend->request.id && !(service->all->first_write == WRITE_WHEN_SETTLED
                                         ? backend->settled
                                         : backend->candidate.health.probed || backend->settled))
            return false;
    return hosts_are_known(service);
}

bool readiness_must_wait(struct checked_service *service)
{
    if (service->all->first_write == WRITE_AS_RECORDED)
        return service->adopting && !service->all->source->has_begun(service);
    if (service->all->first_write == WRITE_WHEN_SETTLED)
        return !has_all_results(service);
    /* What is published may be these names' addresses. */
    if (service->adopting && service->published && !hosts_are_known(service))
        return true;
    /* With no prober, an edit would take the old targets out and put nothing in. */
    if (service->held_until_ms && service->all->prober_state != PROBER_UP &&
        !has_all_results(service)) {
        service->held_until_ms = service->all->now_ms + GATHER_MS;
    } else if (service->all->now_ms >= service->held_until_ms || has_all_results(service)) {
        service->held_until_ms = 0;
        return false;
    }
    service_remind(service, service->held_until_ms);
    return true;
}

/* A live slice that shows a backend as ready may be a late echo of our own choice, if we have had
 * it ready since this time. */
static int64_t echo_since_ms(const struct services *all)
{
    const bool catches_up = all->gap_ended_ms && all->now_ms < all->gap_ended_ms + WATCH_LAG_MS;

    return (catches_up ? all->gap_began_ms : all->now_ms) - WATCH_LAG_MS;
}

/* Another replica may be the one that writes, and its choice among equals is as good as ours. But
 * one that we know to be down is no equal of one that we know to be up. */
static void follow_published(struct checked_service *service)
{
    const struct services *all = service->all;
    const int64_t since_ms = echo_since_ms(all);
    size_t ready = 0, ours = 0, missing = 0;
    bool theirs_is_down = false, ours_is_up = false, is_foreign = false;
    struct backend *backend;

    if (all->first_write != WRITE_SOON || all->has_slices_gap)
        return;
    for (backend = service->backends; backend; backend = backend->hh.next) {
        const struct candidate *candidate = &backend->candidate;
        const bool seen_ready = published_endpoint(backend).ready;
        const bool is_theirs = seen_ready && !candidate->incumbent;

        ready += seen_ready;
        ours += candidate->incumbent;
        missing += candidate->incumbent && !seen_ready;
        theirs_is_down |= is_theirs && candidate->health.probed && !candidate->health.up;
        ours_is_up |= candidate->incumbent && candidate->health.up && candidate->health.passing;
        is_foreign |= is_theirs && (!backend->left_ms || backend->left_ms <= since_ms);
    }
    if (service->changed_ms && service->changed_ms > since_ms && !is_foreign) {
        service_remind(service, (all->gap_ended_ms > service->changed_ms ? all->gap_ended_ms
                                                                         : service->changed_ms) +
                                    WATCH_LAG_MS);
        return;
    }
    if (ready == 0 ||
        (missing == 0 && service->check.max_ready > 0 &&
         (int64_t)ours >= service->check.max_ready) ||
        (theirs_is_down && ours_is_up))
        return;
    service->saw_write |= is_foreign;
    for (backend = service->backends; backend; backend = backend->hh.next) {
        backend->candidate.incumbent =
            backend->refusal == REASON_OK && published_endpoint(backend).ready;
        if (backend->candidate.incumbent && !backend->candidate.health.known) {
            inherit(backend); /* the other replica has probed it, and we have yet to */
            backend->candidate.excused = false;
        }
    }
}

static bool is_good(const struct backend *backend)
{
    const struct health health = backend->candidate.health;

    return backend_may_serve(backend) && health.up && health.passing;
}

static bool compares_backends(const struct checked_service *service)
{
    return service->check.max_ready > 0 || service->has_backups;
}

static void enter(struct candidates *candidates, struct backend *backend)
{
    backend->candidate.eligible = backend_may_serve(backend);
    candidates->items[candidates->count++] = &backend->candidate;
}

/* While one backend is known to be good and no rule compares them, each stands for itself. Then
 * only those that have changed need a look, however large the Service is. */
static struct candidates gather(struct checked_service *service)
{
    struct candidates candidates = { .incomplete = service->adopting && !hosts_are_known(service) };

    if (service->known_healthy && is_good(service->known_healthy) && !compares_backends(service) &&
        !service->template_changed) {
        candidates.items = scratch_array(service->dirty.count + 1, sizeof(struct candidate *));
        for (size_t i = 0; i < service->dirty.count; i++)
            enter(&candidates, service->dirty.items[i]);
        if (!service->known_healthy->dirty)
            enter(&candidates, service->known_healthy);
        return candidates;
    }
    backends_sort(service);
    follow_published(service);
    candidates.items = scratch_array(HASH_COUNT(service->backends), sizeof(struct candidate *));
    for (struct backend *backend = service->backends; backend; backend = backend->hh.next)
        enter(&candidates, backend);
    return candidates;
}

/* With no --allow at all, it has more likely been forgotten than narrowed to nothing. */
bool readiness_lacks_allow(const struct checked_service *service)
{
    for (const struct backend *backend = service->backends; service->lacks_allow && backend;
         backend = backend->hh.next)
        if (backend->refusal == REASON_NOT_ALLOWED && published_endpoint(backend).listed)
            return true;
    return false;
}

static bool is_terminating(const struct backend *backend)
{
    return backend->origin && backend->origin->terminating;
}

/* kube-proxy falls back to terminating endpoints that still serve, so max-ready holds for those
 * too. The last to have been ready keep their places. */
static void limit_serving(const struct checked_service *service, struct backend_list decided)
{
    int64_t places = service->check.max_ready;
    uint64_t last_server = 0;

    for (int was_ready = 1; was_ready >= 0; was_ready--) {
        for (size_t i = 0; i < decided.count; i++) {
            struct backend *backend = decided.items[i];

            if (!backend->served || !is_terminating(backend) ||
                (backend->emitted.state == STATE_READY) != was_ready ||
                backend->candidate.server == last_server)
                continue;
            if (places-- > 0) {
                last_server = backend->candidate.server;
            } else {
                backend->served = false;
                backend->dirty = true;
            }
        }
    }
}

static bool is_as_published(struct backend_list decided)
{
    for (size_t i = 0; i < decided.count; i++)
        if (decided.items[i]->candidate.ready != published_endpoint(decided.items[i]).ready)
            return false;
    return true;
}

/* The watch has caught up, so what comes next is no echo of them. */
static void forget_own_changes(struct checked_service *service)
{
    service->changed_ms = 0;
    for (struct backend *backend = service->backends; backend; backend = backend->hh.next)
        backend->left_ms = 0;
}

struct backend_list readiness_decide(struct checked_service *service)
{
    const struct candidates candidates = gather(service);
    const struct backend_list decided = { .items = scratch_array(candidates.count,
                                                                 sizeof(struct backend *)),
                                          .count = candidates.count };

    policy_decide(&service->check, candidates);
    service->status_stale |= !service->known_healthy;
    service->known_healthy = NULL;
    for (size_t i = 0; i < candidates.count; i++) {
        struct backend *backend = decided.items[i] =
            OWNER_OF(candidates.items[i], struct backend, candidate);

        if (backend->candidate.ready != (backend->emitted.state == STATE_READY)) {
            service->changed_ms = service->all->now_ms;
            backend->left_ms = service->all->now_ms;

            backend->dirty = true;
        }
        if (!service->known_healthy && is_good(backend) && backend->candidate.ready)
            service->known_healthy = backend;
        backend->candidate.incumbent = backend->candidate.ready;
        backend->served = backend->candidate.ready || (backend->served && is_terminating(backend));
    }
    if (service->check.max_ready > 0)
        limit_serving(service, decided);
    service->status_stale |= !service->known_healthy;
    service->dirty.count = 0;
    service->adopting = service->adopting && !hosts_are_known(service);
    if (service->saw_write && decided.count == HASH_COUNT(service->backends) &&
        is_as_published(decided))
        forget_own_changes(service);
    service->saw_write = false;
    if (service->changed_ms == service->all->now_ms)
        service_remind(service, service->changed_ms + WATCH_LAG_MS);
    return decided;
}
