#include "health/service/deciding.h"

#include "health/decide/primary.h"

static bool is_good(const struct backend *backend)
{
    return !backend->gone && backend->choice.ready && backend_is_eligible(backend) &&
           backend->seen.up && backend->seen.passing;
}

/* While one backend is known to be good, only those that have changed need a decision, however
 * large the Service is. */
static struct decided gather(struct monitored_service *service)
{
    struct backends *all = &service->targets.backends;
    struct backend *known_good = service->known_good;
    struct decided decided = { .is_whole =
                                   !known_good || !is_good(known_good) ||
                                   !decides_separately(&service->targets.spec->check,
                                                       service->targets.listed.has_backups) };
    struct backend_list *list = &decided.backends;

    list->items =
        scratch_array((decided.is_whole ? HASH_COUNT(all->table) : all->changed.count) + 1,
                      sizeof(struct backend *));
    if (decided.is_whole) {
        backends_sort(all);
        for (struct backend *backend = all->table; backend; backend = backend->hh.next)
            list->items[list->count++] = backend;
        return decided;
    }
    for (size_t i = 0; i < all->changed.count; i++)
        if (!all->changed.items[i]->gone)
            list->items[list->count++] = all->changed.items[i];
    if (!known_good->changed)
        list->items[list->count++] = known_good;
    return decided;
}

/* An address that --allow refuses is not probed, and takes no part in the decision. */
static struct backend_list allowed_of(struct backend_list all)
{
    struct backend_list allowed = { scratch_array(all.count + 1, sizeof(struct backend *)) };

    for (size_t i = 0; i < all.count; i++)
        if (all.items[i]->refusal == REASON_OK)
            allowed.items[allowed.count++] = all.items[i];
    return allowed;
}

static struct observations observe(const struct monitored_service *service,
                                   struct backend_list backends, struct ballot ballot)
{
    const struct group *targets = &service->targets;
    struct observed_backend *items = scratch_array(backends.count + 1, sizeof *items);
    const bool names_pending = !names_are_known(&targets->names);
    const bool awaits_sentinels =
        service->sentinels && !ballot.master && !group_has_results(service->sentinels);

    for (size_t i = 0; i < backends.count; i++)
        items[i] = group_observed_backend(targets, backends.items[i]);
    return (struct observations){
        .items = items,
        .count = backends.count,
        .first_round_lacks_answers =
            (service->hold.is_starting && names_pending) || awaits_sentinels,
        .new_names_pending = names_pending || names_are_in_doubt(&targets->names),
        .ballot = ballot,
        .settings_ms = service->settings_ms,
    };
}

bool service_awaits_miss(struct monitored_service *service, struct ballot ballot)
{
    struct observations observations;

    if (!service_wants_primary(service) || !service->published.objects)
        return false;
    observations = observe(service, allowed_of(gather(service).backends), ballot);
    return primary_awaits_miss(&observations);
}

static bool has_same_ready(const struct decision *decision, const struct observations *all)
{
    for (size_t i = 0; i < all->count; i++)
        if (decision->choices[i].ready != all->items[i].was_ready)
            return false;
    return true;
}

/* The same observations, but with each backend in the state in which it is published. */
static struct observations as_published(struct observations all, struct backend_list backends,
                                        struct published_scope scope)
{
    struct observed_backend *items = scratch_array(all.count + 1, sizeof *items);

    for (size_t i = 0; i < all.count; i++) {
        const struct published_state state = backend_published(backends.items[i], scope);

        items[i] = all.items[i];
        items[i].was_ready = state.ready;
        items[i].was_serving = state.ready || state.serving;
        items[i].connections = state.listed ? state.connections : items[i].connections;
    }
    all.items = items;
    return all;
}

/* Whether some backend is published as ready, but has no verdict yet. */
static bool lacks_a_verdict(const struct observations *published)
{
    for (size_t i = 0; i < published->count; i++)
        if (published->items[i].was_ready && !published->items[i].seen->known)
            return true;
    return false;
}

static bool is_empty(const struct decision *decision, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (decision->choices[i].ready)
            return false;
    return true;
}

static bool serves_a_claimant(const struct decision *decision, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (decision->choices[i].ready && decision->choices[i].contends)
            return true;
    return false;
}

/* What this ep-health knows about the published slices. */
enum slice_view {
    SLICES_WATCHED,
    SLICES_LACK_OUR_MOVE, /* their watch is down, but the Lease lacks our last move */
    SLICES_UNWATCHED,     /* their watch is down, so our last write may have landed */
    SLICES_MISSING,       /* they are missing, or are old copies */
};

static enum slice_view slice_view_of(const struct monitored_service *service, bool has_moved,
                                     const struct context *context)
{
    const struct published_scope scope = service_scope(service);
    const struct published_summary summary = published_summary(scope);
    const char *home = context->rules.memory_namespace;

    if (!summary.exists || summary.has_old_copy)
        return SLICES_MISSING;
    if (view_of(&context->view, scope.kind, service->namespace).state != VIEW_STALE)
        return SLICES_WATCHED;
    return has_moved && home && view_of(&context->view, KIND_LEASE, home).state == VIEW_KNOWN
               ? SLICES_LACK_OUR_MOVE
               : SLICES_UNWATCHED;
}

/* Whether the decision that starts from what is published should replace this ep-health's own. It
 * should if it keeps a passing primary that our own decision has left, if it keeps the Service from
 * being emptied, or if it changes nothing. But after a return, no write goes out for as long as the
 * watch is down. So the less is known about the slices, the stronger the reason must be. */
static bool should_return_to_published(const struct decision *from_published,
                                       const struct decision *own,
                                       const struct observations *published, enum slice_view view)
{
    const bool keeps_passing_primary = serves_a_claimant(from_published, published->count);

    if (keeps_passing_primary && own->memory.moves != from_published->memory.moves)
        return true;
    if (view == SLICES_MISSING)
        return false;
    if (is_empty(own, published->count) && !is_empty(from_published, published->count))
        return view != SLICES_UNWATCHED || keeps_passing_primary;
    return has_same_ready(from_published, published) &&
           (view == SLICES_WATCHED || keeps_passing_primary);
}

/* A decision counts only once it is published. A standby's decisions never are, and a leader's
 * write may be lost, so ep-health may return to what is published. It then starts a new series, so
 * that k8s-apply does not undo a write that was only slow. Returns whether the decision was
 * replaced. */
static bool return_to_published(const struct monitored_service *service,
                                struct backend_list backends,
                                const struct observations *observations, struct decision *decision,
                                const struct context *context)
{
    const struct memory memory = remembered_published(&service->remembered);
    const bool has_moved = decision->memory.moves != memory.moves;
    const enum slice_view view = slice_view_of(service, has_moved, context);
    const struct observations published =
        as_published(*observations, backends, service_scope(service));
    struct decision from_published;

    if (!has_moved && (view == SLICES_MISSING || has_same_ready(decision, &published)))
        return false;
    if (remembered_is_ahead_of_slices(&service->remembered) || lacks_a_verdict(&published))
        return false;
    from_published = decide(&service->targets.spec->check, &published, &memory);
    if (from_published.memory.moves != memory.moves ||
        !should_return_to_published(&from_published, decision, &published, view))
        return false;
    *decision = from_published;
    return true;
}

/* The known good backend is kept while it stays good, since a backend that has just changed is
 * likely to change again. */
static void keep_choices(struct monitored_service *service, struct backend_list backends,
                         const struct choice *choices, bool is_whole)
{
    const bool round_is_over = is_whole && group_has_results(&service->targets);
    struct backend *earlier_good = service->known_good;

    service->known_good = NULL;
    for (size_t i = 0; i < backends.count; i++) {
        struct backend *backend = backends.items[i];

        if (choices[i].ready != backend->choice.ready ||
            choices[i].serving != backend->choice.serving ||
            choices[i].connections != backend->choice.connections)
            backend_touch(&service->targets.backends, backend);
        backend->choice = choices[i];
        backend->newcomer &= !round_is_over;
        if (!service->known_good && is_good(backend))
            service->known_good = backend;
    }
    if (earlier_good && is_good(earlier_good))
        service->known_good = earlier_good;
}

void service_hurry(struct monitored_service *service, struct backend *backend,
                   const struct context *context)
{
    if (context->pace != PACE_LIVE || service->slowed_until_ms)
        return;
    if (service_wants_primary(service))
        request_hurry(&backend->request, haste_interval_ms(&service->haste, &backend->seen,
                                                           backend->choice.ready, context->now_ms));
    else if (backend->lag && backend->choice.ready)
        request_hurry(&backend->request,
                      lag_recheck_ms(backend->lag, &service->targets.spec->check, context->now_ms));
}

static void update_haste(struct monitored_service *service, const struct observations *observations,
                         const struct choice *choices, const struct context *context)
{
    struct backend *sentinels = service->sentinels ? service->sentinels->backends.table : NULL;

    haste_update(&service->haste, &service->targets.spec->check, observations, choices,
                 observations->count + HASH_COUNT(sentinels), context->now_ms);
    for (struct backend *one = sentinels; one; one = one->hh.next)
        service_hurry(service, one, context);
}

struct decided service_decide(struct monitored_service *service, struct ballot ballot,
                              struct context *context)
{
    struct decided decided = gather(service);
    const struct backend_list allowed = allowed_of(decided.backends);
    const struct observations observations = observe(service, allowed, ballot);
    const struct memory before = remembered_present(&service->remembered);
    struct decision decision = decide(&service->targets.spec->check, &observations, &before);

    if (decided.is_whole &&
        return_to_published(service, allowed, &observations, &decision, context)) {
        remembered_revert(&service->remembered);
        service_begin_series(service, context);
        service->printed.template_is_stale = true;
    }
    keep_choices(service, allowed, decision.choices, decided.is_whole);
    if (service_wants_primary(service)) {
        service->printed.template_is_stale |= remembered_keep(
            &service->remembered, &decision.memory, decision.primary_passes, context->now_ms);
        update_haste(service, &observations, decision.choices, context);
    }
    for (size_t i = 0; i < allowed.count; i++)
        service_hurry(service, allowed.items[i], context);
    decided.memory = decision.memory;
    decided.is_new_cluster = lineage_is_of_other_cluster(&decision.memory.lineage, &before.lineage);
    return decided;
}
