#include "health/service/service.h"

#include "health/sources/selected.h"
#include "k8s/subsets.h"

struct monitored_service *service_new(const char *key, struct context *context)
{
    struct monitored_service *service = xcalloc(1, sizeof *service + strlen(key) + 1);

    stpcpy(service->key, key);
    service->namespace = span_dup((struct span){ key, strcspn(key, "/") });
    service->name = service->key + strlen(service->namespace) + 1;
    service->targets.requester = (struct requester){ &context->requests, &service->work };
    service_begin_series(service, context);
    return service;
}

void service_free(struct monitored_service *service)
{
    if (service->printed.slices)
        slice_set_close(service->printed.slices);
    refresh_clear(&service->printed.refresh);
    withdrawals_free(&service->printed.withdrawals);
    remembered_free(&service->remembered);
    service_spec_free(service->spec);
    free(service->printed.answers);
    free(service->printed.drained);
    free(service->given_problems);
    free(service->namespace);
    free(service);
}

void service_begin_series(struct monitored_service *service, struct context *context)
{
    do
        service->series = ++context->last_series;
    while (!service->series);
}

struct outlet service_outlet(const struct monitored_service *service, struct context *context)
{
    return (struct outlet){ .emitter = &context->emitter,
                            .namespace = service->namespace,
                            .name = service->name,
                            .uid = service->spec ? service->spec->uid : "",
                            .manager = context->rules.manager,
                            .series = service->series,
                            .wall_ms = context->wall_ms };
}

struct published_scope service_scope(const struct monitored_service *service)
{
    return published_scope(&service->published, service->spec->uid,
                           service->spec->endpoints != ENDPOINTS_UNWANTED);
}

static void drop_sentinels(struct monitored_service *service)
{
    if (!service->sentinels)
        return;
    group_clear(service->sentinels);
    backends_forget_changes(&service->sentinels->backends);
    names_free(&service->announced->names);
    free(service->sentinels);
    free(service->announced);
    service->sentinels = service->announced = NULL;
}

/* If the Service is switched on again before its objects are seen to be deleted, it starts from
 * those objects. They may be older than its last decision, and must not bring back an endpoint that
 * it withdrew. */
static void note_last_decision(struct monitored_service *service)
{
    for (const struct backend *one = service->targets.backends.table; one; one = one->hh.next)
        if (one->seen.known && !one->choice.serving)
            published_withdraw(&service->published, &one->addr,
                               listing_endpoint(one->listings).target.uid);
}

/* No slice will serve a primary that was chosen but not published, so the Lease must not name it.
 * If such a write is under way, the watch will show it. While the watch is down the move is kept,
 * since a needless bar is safer than a missing one. */
static void drop_unpublished_move(struct monitored_service *service, struct context *context)
{
    struct memory_versions *kept = &service->remembered;

    if (!kept->published || remembered_present(kept).moves == remembered_published(kept).moves ||
        view_of(&context->view, KIND_SLICE, service->namespace).state == VIEW_STALE)
        return;
    remembered_revert(kept);
    service_begin_series(service, context);
}

void service_stop_checking(struct monitored_service *service, enum service_mode mode,
                           struct context *context)
{
    const struct outlet outlet = service_outlet(service, context);
    struct printed *printed = &service->printed;

    if (mode == SERVICE_REMOVED) {
        note_last_decision(service);
        drop_unpublished_move(service, context);
    }
    drop_sentinels(service);
    group_clear(&service->targets);
    for (size_t i = 0; printed->slices && i < service->targets.backends.changed.count; i++)
        slice_set_drop(printed->slices, service->targets.backends.changed.items[i]->id);
    verdicts_emit_gone(&printed->verdicts, &outlet, service->targets.backends.changed,
                       mode == SERVICE_REMOVED
                           ? "the Service is gone, or has opted out"
                           : "no longer checked: a bad setting leaves the endpoints as they are");
    backends_forget_changes(&service->targets.backends);
    refresh_clear(&printed->refresh);
    service->known_good = NULL;
    service->hold = (struct hold){ 0 };
    service->mode = mode;
    printed->status_is_stale = true;
    if (context->rules.is_cosmos)
        return;
    if (!printed->slices)
        printed->slices = slice_set_open(context->reconciler, service->namespace, service->name);
    (mode == SERVICE_REMOVED ? slice_set_remove : slice_set_leave)(printed->slices);
}

static bool want(struct monitored_service *service, const cJSON *record, struct context *context,
                 struct error *err)
{
    struct service_spec *spec = service_spec_read(record, &context->rules, err),
                        *before = service->spec;
    const bool lists_changed = spec && before && spec->lists_hash != before->lists_hash;

    if (!spec)
        return false;
    if (!before || service->mode != SERVICE_CHECKED || strcmp(spec->uid, before->uid) != 0) {
        if (service->mode == SERVICE_CHECKED)
            service_stop_checking(service, SERVICE_REMOVED, context);
        service_stop_checking(service, SERVICE_UNMANAGED, context);
        service->hold = (struct hold){ .is_starting = true, .began_ms = context->now_ms };
    }
    if (!before ||
        !text_equal(spec->targets.check.accept_primary, before->targets.check.accept_primary))
        service->settings_ms = context->now_ms;
    service->mode = SERVICE_CHECKED;
    service->spec = spec;
    service->printed.template_is_stale = true;
    group_set_spec(&service->targets, &spec->targets, record, lists_changed);
    if (!spec->sentinels || context->recorded) {
        drop_sentinels(service);
    } else {
        if (!service->sentinels) {
            service->sentinels = xcalloc(1, sizeof *service->sentinels);
            service->announced = xcalloc(1, sizeof *service->announced);
        }
        service->sentinels->requester = service->announced->requester = service->targets.requester;
        group_set_spec(service->sentinels, spec->sentinels, record, lists_changed);
    }
    service_spec_free(before);
    return true;
}

static void update_selected(struct monitored_service *service, enum listing_source source,
                            const cJSON *record)
{
    if (service->mode == SERVICE_CHECKED)
        selected_update(&service->targets.backends, service->targets.spec, source, record);
    if (service->sentinels)
        selected_update(&service->sentinels->backends, service->sentinels->spec, source, record);
}

bool service_update(struct monitored_service *service, const cJSON *record, struct context *context,
                    struct error *err)
{
    static const char *const source_actions[] = {
        [SOURCE_BORROWED] = "borrowed", [SOURCE_NODE] = "node", [SOURCE_POD] = "pod"
    };
    const char *action = json_text(record, "action");
    const cJSON *shared_by = json_array(record, "sharedBy");
    const struct outlet outlet = service_outlet(service, context);
    struct withdrawals *withdrawals = &service->printed.withdrawals;

    for (enum listing_source source = SOURCE_BORROWED; source <= SOURCE_POD; source++) {
        if (strcmp(action, source_actions[source]) == 0) {
            update_selected(service, source, record);
            return true;
        }
    }
    service->is_enabled = strcmp(action, "remove") != 0;
    service->lacks_allow = false;
    service->printed.status_is_stale = true;
    text_replace(&service->given_problems, json_print(json_array(record, "problems")));
    text_replace(&withdrawals->shared_by, strcmp(action, "leave") == 0
                                              ? list_words(shared_by ? json_print(shared_by) : "")
                                              : NULL);
    if (!service->is_enabled)
        withdrawals_release(withdrawals, &outlet);
    if (strcmp(action, "want") == 0)
        return want(service, record, context, err);
    if (strcmp(action, "leave") != 0 && service->is_enabled)
        return error_set(err, "\"%.40s\" is no known action", action);
    service_stop_checking(service, service->is_enabled ? SERVICE_UNMANAGED : SERVICE_REMOVED,
                          context);
    return true;
}

/* Where another ep-health's newer decision differs from ours, we adopt it, and only a probe that
 * begins from now on can overturn it. Returns whether any endpoint differed. */
static bool adopt_endpoints(struct monitored_service *service,
                            const struct published_object *object, const cJSON *json,
                            int64_t now_ms)
{
    const struct published_scope scope = service_scope(service);
    const struct offers offers = offers_read(json);
    struct backends *backends = &service->targets.backends;
    bool differed = false;

    for (size_t i = 0; i < offers.count && published_scope_has(scope, object); i++) {
        struct backend *backend = backend_of_offer(backends, &offers.items[i]);
        struct published_state state = { 0 };

        if (backend && backend->probe_hash && backend->refusal == REASON_OK &&
            (object->is_news || !backend->seen.known))
            state = backend_published(backend, scope);
        if (!state.listed || (backend->seen.known && state.ready == backend->choice.ready &&
                              state.connections == backend->choice.connections))
            continue;
        if (!backend->seen.known)
            backend_inherit(backend, state);
        backend->choice = choice_published(state);
        backend->adopted_ms = now_ms;
        backend_touch(backends, backend);
        differed = true;
    }
    return differed;
}

/* After another memory or another choice of primary has been adopted, no earlier result counts. */
static void outdate_results(struct monitored_service *service, int64_t now_ms)
{
    struct backends *backends = &service->targets.backends;

    for (struct backend *backend = backends->table; backend; backend = backend->hh.next) {
        backend->adopted_ms = now_ms;
        backend_touch(backends, backend);
    }
}

/* k8s-apply holds back a write over another ep-health's object until we ask again, having seen that
 * object. For slices, the reconciler asks again by itself. */
static void restate(struct printed *printed, const struct identity *id)
{
    if (id->kind == KIND_ENDPOINTS && printed->endpoints.want.state == WANT_APPLIED)
        printed->endpoints.want.hash = 0;
    if (id->kind == KIND_LEASE)
        printed->lease.hash = 0;
}

/* Whether no decision is being written to the Service's objects of that kind. */
static bool is_left_as_it_is(const struct monitored_service *service, enum kind kind)
{
    return service->is_enabled && kind != KIND_LEASE &&
           (!service->hold.has_published ||
            (kind == KIND_ENDPOINTS && service->printed.endpoints.want.state == WANT_NONE));
}

/* Under the cosmos preset, Endpoints have no labels of ours unless another pipeline keeps them. */
static bool may_edit(const struct published_object *object, const struct context *context)
{
    return object->kind == KIND_SLICE ||
           (context->rules.is_cosmos ? !object->has_job : object->is_ours);
}

void service_see(struct monitored_service *service, const struct identity *id,
                 const struct published_object *object, const cJSON *json, struct context *context)
{
    struct printed *printed = &service->printed;
    const cJSON *annotations = json_at(json, "metadata.annotations");
    const bool is_foreign = object && object->stamp.series != service->series;
    const char *stated =
        scratch_printf("%s", service->remembered.stated ? service->remembered.stated : "");
    bool differed = remembered_see(&service->remembered, id->kind, annotations, is_foreign);

    if (is_foreign && service->mode == SERVICE_CHECKED &&
        !remembered_has_moved_past(&service->remembered, annotations))
        differed |= adopt_endpoints(service, object, json, context->now_ms);
    if (differed && service->remembered.published)
        outdate_results(service, context->now_ms);
    if (differed)
        service_begin_series(service, context);
    if (is_foreign && object->stamp.series)
        restate(printed, id);
    if (object && object->is_news && id->kind == KIND_SLICE) {
        names_see_published(&service->targets.names, object->answers, is_foreign,
                            &service->targets.requester);
        if (is_foreign && printed->slices)
            slice_set_make_room_for(printed->slices, id->name);
    }
    if (is_left_as_it_is(service, id->kind))
        withdrawals_see(&printed->withdrawals, id,
                        object && may_edit(object, context) ? json : NULL, &service->targets,
                        &context->allow);
    printed->template_is_stale |=
        service->remembered.stated && strcmp(stated, service->remembered.stated) != 0;
    printed->endpoints_are_stale |= printed->endpoints.want.state != WANT_APPLIED ||
                                    !printed->endpoints.want.hash || context->rules.is_cosmos;
}
