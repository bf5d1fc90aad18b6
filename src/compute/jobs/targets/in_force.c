#include "compute/jobs/targets/in_force.h"

/* Whether the input lacks a kind that the request needs. A dump does not say which kinds it covers,
 * so a selector that matches nothing in a dump counts as a missing kind. */
static bool input_lacks(const struct settings_source *source, const struct service *service,
                        const struct request *request, enum kind kind)
{
    const struct selectable *from = source->selectable;

    if (view_of(source->context->view, kind, service->namespace).state == VIEW_UNWATCHED)
        return true;
    if (source->context->emitter->may_remove || kind == KIND_SLICE)
        return false;
    if (kind == KIND_POD)
        return pods_matching(from->pods, service->namespace, &request->selector).count == 0;
    return node_index_matching(&from->nodes, &request->node_selector).count == 0;
}

static unsigned kinds_needed(const struct request *request)
{
    unsigned needed = (request->has_pods ? KIND_BIT(KIND_POD) : 0) |
                      (request->has_nodes ? KIND_BIT(KIND_NODE) : 0);
    const struct target *target;

    for (size_t i = 0; (target = request_target(request, i)); i++)
        needed |= target->service ? KIND_BIT(KIND_SLICE) : 0;
    return request->mode == REQUEST_WANT ? needed : 0;
}

/* Refuses a request that needs a kind which this input will never have. */
static void require_kinds(const struct settings_source *source, const struct service *service,
                          struct request *request)
{
    static const char *const needs[KIND_COUNT] = {
        [KIND_POD] = "the selector annotation",
        [KIND_NODE] = "the node-selector annotation",
        [KIND_SLICE] = "a service: item",
    };
    const unsigned needed = kinds_needed(request);

    for (enum kind kind = 0; kind < KIND_COUNT && request->mode == REQUEST_WANT; kind++)
        if (needed & KIND_BIT(kind) && input_lacks(source, service, request, kind))
            request_refuse(request, PROBLEM_BAD_SETTING,
                           scratch_printf("%s needs %s, which the input lacks", needs[kind],
                                          kinds[kind].resource));
}

/* Leaves the Service as it is while a kind that it needs has not been listed, so that missing pods
 * or Nodes are not taken for none. Returns the KIND_BITs that the request needs. */
static unsigned require_listings(const struct settings_source *source,
                                 const struct service *service, struct request *request)
{
    const unsigned needed = kinds_needed(request);

    for (enum kind kind = 0; kind < KIND_COUNT && request->mode == REQUEST_WANT; kind++) {
        const struct coverage coverage =
            needed & KIND_BIT(kind) ? view_of(source->context->view, kind, service->namespace)
                                    : (struct coverage){ VIEW_KNOWN };

        if (coverage.state == VIEW_PENDING)
            request->mode = REQUEST_LEAVE;
        else if (coverage.state == VIEW_FORBIDDEN)
            request_refuse(request, PROBLEM_CANNOT_WATCH, coverage.reason);
    }
    return needed;
}

/* Notes CannotRemember if the Leases cannot be watched. For a Service with role: primary, ep-health
 * raises that problem itself. */
static void note_if_forgettable(const struct settings_source *source, struct request *request)
{
    const struct coverage coverage = memory_leases_coverage(source->last_good->leases);

    if (coverage.state == VIEW_FORBIDDEN && request->check.role != ROLE_PRIMARY)
        request_note(request,
                     (struct problem){
                         PROBLEM_CANNOT_REMEMBER,
                         scratch_printf("the last good settings would not outlive a restart: %s",
                                        coverage.reason) });
}

/* The earlier request takes the place of the present one, but keeps the present one's problems. */
static void fall_back(const struct settings_source *source, struct request *present,
                      struct request earlier)
{
    if (present->refusal)
        present->problems[present->problem_count - 1].message =
            scratch_printf("%s; the last good settings stay in force", present->refusal);
    memcpy(earlier.problems, present->problems, sizeof earlier.problems);
    earlier.problem_count = present->problem_count;
    if (present->refusal)
        note_if_forgettable(source, &earlier);
    request_free(present);
    *present = earlier;
}

/* Reads the lists of targets, which say whose endpoints were borrowed. The caller passes the last
 * good settings if there are any, since the published endpoints came from those. */
static void read_lists(struct request *request, const cJSON *settings)
{
    request->targets = targets_parse(json_text(settings, "targets"));
    request->backups = targets_parse(json_text(settings, "backups"));
}

static bool has_unreadable_lists(const struct request *request)
{
    return request->has_misspelt_list ||
           request->targets.bad_count + request->backups.bad_count > 0 ||
           (!request_target(request, 0) && !request->has_pods && !request->has_nodes);
}

/* A mistake in an edit must not stop the checks, so the settings from before it stay in force. */
static void try_last_good(const struct settings_source *source, const struct service *service,
                          struct in_force *chosen)
{
    cJSON *settings = last_good_recall(source->last_good, service);
    struct request earlier;

    read_lists(&chosen->request, settings ? settings : chosen->request.settings);
    if (!settings) {
        chosen->has_unknown_lenders = has_unreadable_lists(&chosen->request);
        return;
    }
    earlier = request_from_settings(service, source->preset, settings);
    require_kinds(source, service, &earlier);
    chosen->watches |= require_listings(source, service, &earlier) | KIND_BIT(KIND_LEASE);
    if (earlier.mode == REQUEST_WANT)
        fall_back(source, &chosen->request, earlier);
    else
        request_free(&earlier);
}

/* Once the annotations are valid, k8s-watch may stop the watches that only the earlier settings
 * needed. So the earlier settings are forgotten then, even if the input lacks a kind that the new
 * ones need. */
struct in_force settings_in_force(const struct settings_source *source,
                                  const struct service *service)
{
    struct in_force chosen = { request_read(service, source->preset) };
    const bool is_bad = chosen.request.mode == REQUEST_LEAVE;

    require_kinds(source, service, &chosen.request);
    if (!is_bad && chosen.request.mode != REQUEST_WANT) {
        last_good_forget(source->last_good, service);
        return chosen;
    }
    chosen.watches = require_listings(source, service, &chosen.request);
    if (chosen.request.mode == REQUEST_WANT)
        last_good_keep(source->last_good, service, chosen.request.settings);
    else
        try_last_good(source, service, &chosen);
    return chosen;
}
