#include "health/monitor.h"

#include "health/output/legacy_endpoints.h"
#include "health/output/names.h"
#include "health/output/slices.h"
#include "health/output/status.h"
#include "health/output/verdicts.h"
#include "health/state/backends.h"
#include "health/state/hosts.h"
#include "health/state/origins.h"
#include "health/state/published.h"
#include "health/state/readiness.h"

/* No slice is swept away on our own account: only the job knows which Services have opted out. */
static void read_rules(struct services *all, const cJSON *rules)
{
    const char *manager = json_filled(rules, "manager");
    const int64_t most = json_int(rules, "maxEndpoints", 0);
    const bool cosmos = text_equal(json_string(rules, "preset"), "cosmos");

    all->rules = (struct rules){ .manager = xstrdup(manager ? manager : "endpipe"),
                                 .default_max_lag = json_int(rules, "blockMiss", DEFAULT_MAX_LAG),
                                 .endpoints_only = cosmos,
                                 .lenient_cosmos = cosmos };
    all->reconciler = reconciler_new(
        &(struct reconciler_rules){
            .manager = all->rules.manager,
            .job = "targets",
            .owner_kind = KIND_SERVICE,
            .max_endpoints = most >= 1 && most <= MAX_ENDPOINTS_A_SLICE ? (size_t)most : 100,
        },
        &all->emitter);
    all->emitter.tracks_authors = true;
    all->emitter.author = "targets";
}

/* Says that the backends that have gone are gone, and frees them. */
static void emit_departures(struct checked_service *service, const char *why)
{
    size_t kept = 0;

    for (size_t i = 0; i < service->dirty.count; i++) {
        struct backend *backend = service->dirty.items[i];

        slices_drop_if_stale(backend);
        if (!backend->gone) {
            service->dirty.items[kept++] = backend;
            continue;
        }
        verdict_emit_gone(backend, why);
        backend_free(backend);
        service->legacy_stale = true;
    }
    service->dirty.count = kept;
}

static void set_held(struct checked_service *service, bool held)
{
    service->all->held_count = service->all->held_count + held - service->held;
    service->held = held;
}

/* Nothing is published of the Sentinels: what has changed only matters to the Service voted on. */
static void settle_sentinels(struct checked_service *sentinels)
{
    for (size_t i = 0; i < sentinels->dirty.count; i++) {
        sentinels->dirty.items[i]->dirty = false;
        if (sentinels->dirty.items[i]->gone)
            backend_free(sentinels->dirty.items[i]);
    }
    sentinels->dirty.count = 0;
    service_review_status(sentinels->voted_on);
}

static void drop_sentinels(struct checked_service *service)
{
    if (!service->sentinels)
        return;
    hosts_set_targets(service->sentinels, NULL, NULL);
    backends_remove_all(service->sentinels);
    settle_sentinels(service->sentinels);
    service_free(service->sentinels);
    service->sentinels = NULL;
}

static void stop_checking(struct checked_service *service, enum service_mode mode)
{
    drop_sentinels(service);
    hosts_set_targets(service, NULL, NULL);
    backends_remove_all(service);
    emit_departures(service,
                    mode == SERVICE_REMOVED
                        ? "the Service is gone, or has opted out"
                        : "no longer checked: a bad setting leaves the endpoints as they are");
    set_held(service, false);
    service->lacks_allow = false;
    service->timeline = (struct timeline){ 0 };
    service->status_stale = true;
    service->mode = mode;
    service->template_changed = true;
    if (service->all->rules.endpoints_only)
        return;
    if (!service->slice_set)
        service->slice_set =
            slice_set_open(service->all->reconciler, service->namespace, service->name);
    (mode == SERVICE_REMOVED ? slice_set_remove : slice_set_leave)(service->slice_set);
}

static void keep_json(char **slot, const cJSON *json)
{
    struct buf text = { 0 };

    json_add_tree(&text, json);
    free(*slot);
    *slot = buf_take(&text);
}

static void set_check(struct checked_service *service, struct check check, const cJSON *settings)
{
    const struct rules *rules = &service->all->rules;
    const bool changed = check_probe_hash(&check) != check_probe_hash(&service->check);
    const bool retimed = check.interval_ms != service->check.interval_ms ||
                         check.timeout_ms != service->check.timeout_ms;
    cJSON *for_prober = cJSON_CreateObject();

    check.lenient = check.all_ports_open = rules->lenient_cosmos && check.type->has_lenient_preset;
    if (!json_get(settings, "max-lag"))
        check.max_lag = rules->default_max_lag;
    check_free(&service->check);
    service->check = check;
    for (size_t i = 0; check_setting_name(i); i++)
        if (check_setting_is_for_prober(i))
            json_set(for_prober, check_setting_name(i),
                     cJSON_Duplicate(json_get(settings, check_setting_name(i)), true));
    if (service->voted_on)
        json_set(for_prober, "sentinel-master", cJSON_CreateString(check.sentinel_master));
    keep_json(&service->probe_settings, for_prober);
    for (struct backend *backend = service->backends; backend; backend = backend->hh.next) {
        if (changed)
            backend_restart(backend);
        else if (retimed)
            backend_renew_request(backend);
    }
}

static void set_template(struct checked_service *service, const cJSON *want)
{
    const unsigned families = families_read(json_array(want, "families"));
    const char *hints = json_string(want, "hints");

    keep_json(&service->labels, json_object(want, "labels"));
    keep_json(&service->ports, json_array(want, "ports"));
    service->terminating = json_tristate(want, "terminating") == TRI_TRUE;
    service->wants_legacy = json_tristate(want, "twin") == TRI_TRUE;
    service->families = families ? families : ALL_FAMILIES;
    service->hints = !hints ? HINTS_NONE : strcmp(hints, "node") == 0 ? HINTS_NODE : HINTS_ZONE;
    text_replace(&service->drain, json_filled(want, "drain"));
    service->template_changed = true;
}

/* Unless they are listed, the Sentinels are the Service's own targets, on another port. */
static void want_sentinels(struct checked_service *service, const cJSON *record)
{
    const cJSON *settings = json_object(record, "settings"),
                *listed = json_array(record, "sentinels");
    struct checked_service *sentinels = service->sentinels;
    struct check check;
    struct error err;

    if (!sentinels) {
        sentinels = service->sentinels =
            service_for(service->all, service->namespace, table_key(service->name, "sentinels"));
        sentinels->voted_on = service;
        sentinels->mode = SERVICE_WANTED;
    }
    check_read(settings, &check, &err);
    text_replace(&check.port_name, NULL);
    check.port = listed ? 0 : SENTINEL_PORT;
    check.role = ROLE_NONE;
    check.rise = 1;
    sentinels->families = listed ? ALL_FAMILIES : service->families;
    text_replace(&sentinels->ports,
                 listed ? scratch_printf("[{\"port\":%d}]", SENTINEL_PORT) : service->ports);
    set_check(sentinels, check, settings);
    hosts_set_targets(sentinels, listed ? listed : json_array(record, "targets"),
                      listed ? NULL : json_array(record, "backups"));
    origins_set(sentinels, listed ? NULL : record);
    sentinels->follows_pods = !listed;
    service_enqueue(sentinels);
}

static void halt(struct checked_service *service, const char *reason, const char *message)
{
    stop_checking(service, SERVICE_LEFT);
    service->halt = (struct event_text){ true, reason, message };
}

/* A dump does not say what it covers, so one with none of a kind may just lack that kind. */
static bool input_lacks(const struct services *all, enum kind kind, const cJSON *members)
{
    return members &&
           (all->lacked_kinds & KIND_BIT(kind) || (!all->emitter.may_remove && !members->child));
}

static bool want(struct checked_service *service, const cJSON *record, struct error *err)
{
    const cJSON *settings = json_object(record, "settings");
    struct check check;

    if (!check_read(settings, &check, err))
        return false;
    if (text_replace(&service->uid, json_text(record, "uid")) || service->mode != SERVICE_WANTED) {
        stop_checking(service, service->mode == SERVICE_WANTED ? SERVICE_REMOVED : SERVICE_LEFT);
        if (service->slice_set)
            slice_set_leave(service->slice_set);
        service->adopting = true;
    }
    service->mode = SERVICE_WANTED;
    set_template(service, record);
    set_check(service, check, settings);
    hosts_set_targets(service, json_array(record, "targets"), json_array(record, "backups"));
    origins_set(service, record);
    if (check.sentinel_master && service->all->source->probe)
        want_sentinels(service, record);
    else
        drop_sentinels(service);

    if (input_lacks(service->all, KIND_POD, json_array(record, "pods")))
        halt(service, "BadSetting",
             "the selector annotation needs pods, which the input lacks; the endpoints are left as "
             "they are");
    else if (input_lacks(service->all, KIND_NODE, json_array(record, "nodes")))
        halt(service, "BadSetting",
             "the node-selector annotation needs nodes, which the input lacks; the endpoints are "
             "left as they are");
    else if (json_array(record, "borrowed") && service->all->lacked_kinds & KIND_BIT(KIND_SLICE))
        halt(service, "BadSetting",
             "a service: item needs endpointslices, which the input lacks; the endpoints are left "
             "as they are");
    return true;
}

static void update_pod(struct checked_service *service, const cJSON *record)
{
    if (service->mode == SERVICE_WANTED)
        origins_update_pod(service, record);
    if (service->sentinels && service->sentinels->follows_pods)
        origins_update_pod(service->sentinels, record);
}

static bool update_service(struct services *all, const char *action, const cJSON *record,
                           struct error *err)
{
    const char *namespace = json_filled(record, "namespace"),
               *name = json_filled(record, "service");
    struct checked_service *service;

    if (!namespace || !name || strchr(namespace, '/') || strchr(name, '/'))
        return error_set(err, "it names no Service");
    service = service_for(all, namespace, name);
    service_enqueue(service);
    if (strcmp(action, "pod") == 0) {
        update_pod(service, record);
        return true;
    }
    service->opted_in = strcmp(action, "remove") != 0;
    service->halt = (struct event_text){ 0 };
    service->status_stale = true;
    keep_json(&service->given_problems, json_array(record, "problems"));
    if (strcmp(action, "want") == 0)
        return want(service, record, err);
    if (strcmp(action, "leave") != 0 && service->opted_in)
        return error_set(err, "\"%.40s\" is no known action", action);
    stop_checking(service, service->opted_in ? SERVICE_LEFT : SERVICE_REMOVED);
    return true;
}

bool monitor_update(struct services *all, const struct record *record, struct error *err)
{
    const cJSON *check = record_extras(record);
    const char *action = json_text(check, "action");

    if (!all->reconciler)
        read_rules(all, check);
    if (strcmp(action, "live") == 0 || strcmp(action, "gone") == 0)
        published_update(all, record->object, strcmp(action, "gone") == 0);
    else if (strcmp(action, "rules") != 0 && !update_service(all, action, check, err))
        return error_wrap(err, "CHECK record");
    return true;
}

/* Slices are written before the Endpoints, and Service by Service, so that little is held at a
 * time. */
static void publish(struct checked_service *service)
{
    struct backend_list decided;

    names_emit(service);
    for (size_t i = 0; service->drain && i < service->dirty.count; i++)
        service->template_changed |= service->dirty.items[i]->drained;
    emit_departures(service, reason_sentence(REASON_REMOVED));
    if (service->template_changed)
        slices_set_template(service);
    decided = readiness_decide(service);
    for (size_t i = 0; i < decided.count; i++) {
        const struct scratch_mark mark = scratch_mark();

        if (decided.items[i]->dirty)
            slices_put(decided.items[i]);
        service->legacy_stale |= decided.items[i]->dirty;
        decided.items[i]->dirty = false;
        scratch_release(mark);
    }
    verdicts_emit(service, decided);
    reconciler_flush(service->all->reconciler);
    service->legacy_stale |= service->template_changed;
    legacy_endpoints_emit(service);
    service->template_changed = false;
}

static void flush_wanted(struct checked_service *service)
{
    readiness_prepare(service);
    if (readiness_lacks_allow(service)) {
        halt(service, "NothingAllowed",
             "endpipe runs with no --allow, so nothing is checked, and the endpoints are left as "
             "they are; its operator must set --allow (ENDPIPE_ALLOW) to the targets' ranges");
        return;
    }
    set_held(service, readiness_must_wait(service));
    if (!service->held)
        publish(service);
}

static void flush(struct checked_service *service)
{
    if (service->voted_on) {
        readiness_prepare(service);
        settle_sentinels(service);
        work_remove(&service->all->queue, &service->work);
        return;
    }
    if (service->mode == SERVICE_WANTED)
        flush_wanted(service);
    if (!service->held || service->all->first_write == WRITE_SOON)
        status_emit(service);
    work_remove(&service->all->queue, &service->work); /* only now, since the flush adds it again */
    if (service->mode == SERVICE_WANTED)
        return;
    reconciler_flush(service->all->reconciler);
    legacy_endpoints_withdraw(service);
    if (service->published || service->opted_in)
        return;
    if (service->slice_set)
        slice_set_close(service->slice_set);
    service_free(service);
}

void monitor_flush(struct services *all)
{
    const struct scratch_mark mark = scratch_mark();

    for (struct deadline *due; (due = deadlines_pop(&all->reminders, all->now_ms));)
        service_enqueue(OWNER_OF(due, struct checked_service, reminder));
    for (all->started_count = 0; all->queue.first; scratch_release(mark))
        flush(OWNER_OF(all->queue.first, struct checked_service, work));
    if (all->reconciler)
        reconciler_flush(all->reconciler);
}

void monitor_set_slices_gap(struct services *all, bool has_gap)
{
    if (has_gap == all->has_slices_gap)
        return;
    all->has_slices_gap = has_gap;
    if (has_gap) {
        all->gap_began_ms = all->now_ms;
        return;
    }
    all->gap_ended_ms = all->now_ms;
    for (struct checked_service *service = all->by_key; service; service = service->hh.next)
        service_enqueue(service);
}

int64_t monitor_next_flush_ms(const struct services *all)
{
    return deadlines_next_ms(&all->reminders);
}

void monitor_wind_up(struct services *all)
{
    if (all->first_write != WRITE_SOON)
        return;
    all->first_write = WRITE_WHEN_SETTLED;
    for (struct checked_service *service = all->by_key; service; service = service->hh.next) {
        service_enqueue(service);
        for (struct backend *backend = service->backends; backend; backend = backend->hh.next)
            if (!backend->settled && backend->request.due_ms)
                backend_renew_request(backend); /* at the quicker pace of a single run */
    }
}

void monitor_free(struct services *all)
{
    published_forget_all(all);
    for (struct checked_service *service = all->by_key; service; service = service->hh.next) {
        service->opted_in = false;
        stop_checking(service, SERVICE_LEFT);
        service_enqueue(service);
    }
    monitor_flush(all);
    if (all->reconciler)
        reconciler_free(all->reconciler);
    all->reconciler = NULL;
    text_replace(&all->rules.manager, NULL);
    emitter_free(&all->emitter);
}
