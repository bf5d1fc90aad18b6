#include "health/monitor.h"

#include "health/service/deciding.h"
#include "health/service/flush.h"

enum {
    SINGLE_RUN_INTERVAL_MS = 1000, /* at most, so that a single run reaches rise or fall soon */
    LOOKUP_PERIOD_MS = 60000,
};

/* The reconciler deletes no slice by itself, since only the targets job knows which Services have
 * opted out. */
static void read_rules(struct context *context, const cJSON *record)
{
    const int64_t most = json_int(record, "maxEndpoints", 0);

    context->rules = rules_read(record);
    context->reconciler = reconciler_new(
        &(struct reconciler_rules){
            .manager = context->rules.manager,
            .job = "targets",
            .owner_kind = KIND_SERVICE,
            .max_endpoints = most >= 1 && most <= MAX_ENDPOINTS_A_SLICE ? (size_t)most : 100,
        },
        &context->emitter);
    context->emitter.tracks_authors = true;
    context->emitter.author = "targets";
}

void monitor_review(struct monitor *monitor, const char *key)
{
    struct monitored_service *service;

    HASH_FIND_STR(monitor->services, key, service);
    if (service)
        work_add(&monitor->queue, &service->work);
}

static void review_all(struct monitor *monitor)
{
    for (struct monitored_service *one = monitor->services; one; one = one->hh.next) {
        one->printed.status_is_stale = true;
        work_add(&monitor->queue, &one->work);
    }
}

/* Finds or creates the Service, and queues it for the next flush. */
static struct monitored_service *service_for(struct monitor *monitor, const char *key)
{
    struct monitored_service *service;

    HASH_FIND_STR(monitor->services, key, service);
    if (!service) {
        service = service_new(key, &monitor->context);
        TABLE_ADD(monitor->services, service->key, service);
    }
    work_add(&monitor->queue, &service->work);
    return service;
}

static void see_object(struct monitor *monitor, struct span text, bool is_gone)
{
    const cJSON *json = is_gone ? NULL : json_tree(text);
    struct monitored_service *service = NULL, *former = NULL;
    struct published_object *before;
    struct identity id;
    struct error err;
    const char *key;

    if (!text.p || !object_identify(text, &id, &err))
        return;
    key = json ? published_service_key(&id, json) : NULL;
    service = key ? service_for(monitor, key) : NULL;
    before = published_find(monitor->published, &id);
    former = before ? OWNER_OF(before->list, struct monitored_service, published) : NULL;
    if (id.kind == KIND_SLICE)
        reconciler_seen(monitor->context.reconciler, &id, json);
    if (former && former != service) {
        published_remove(&monitor->published, before);
        service_see(former, &id, NULL, NULL, &monitor->context);
        work_add(&monitor->queue, &former->work);
    }
    if (service)
        service_see(service, &id,
                    published_add(&monitor->published, &service->published, &id, json,
                                  monitor->context.rules.manager),
                    json, &monitor->context);
}

static bool read_check(struct monitor *monitor, const struct record *record, struct error *err)
{
    const cJSON *check = record_extras(record);
    const char *action = json_text(check, "action");
    const char *namespace = json_filled(check, "namespace"), *name = json_filled(check, "service");

    if (!monitor->context.reconciler)
        read_rules(&monitor->context, check);
    if (strcmp(action, "rules") == 0)
        return true;
    if (strcmp(action, "live") == 0 || strcmp(action, "gone") == 0) {
        see_object(monitor, record->object, strcmp(action, "gone") == 0);
        return true;
    }
    if (!namespace || !name || strchr(namespace, '/') || strchr(name, '/'))
        return error_set(err, "it names no Service");
    return service_update(service_for(monitor, table_key(namespace, name)), check,
                          &monitor->context, err);
}

bool monitor_read(struct monitor *monitor, const struct record *record, struct error *err)
{
    if (record->type == RECORD_CHECK)
        return read_check(monitor, record, err) || error_wrap(err, "CHECK record");
    if (view_update(&monitor->context.view, record, monitor->context.now_ms)) {
        const cJSON *watch = record_extras(record);

        if (!(KIND_BIT(kind_of(json_string(watch, "apiVersion"), json_string(watch, "kind"))) &
              KINDS_ONLY_READ))
            review_all(monitor);
    }
    return true;
}

/* A namespace that keeps creating and deleting Services must not exhaust endpipe's memory, or fill
 * endpipe's namespace with Leases. So past a limit, the unused memory that would expire first is
 * dropped now. */
static void limit_unused_memories(struct monitor *monitor, const char *namespace)
{
    struct monitored_service *oldest = NULL;
    size_t count = 0;

    for (struct monitored_service *one = monitor->services; one; one = one->hh.next) {
        if (!one->remembered.expiry_ms || strcmp(one->namespace, namespace) != 0)
            continue;
        count++;
        if (!oldest || one->remembered.expiry_ms < oldest->remembered.expiry_ms)
            oldest = one;
    }
    if (count <= MAX_UNUSED_MEMORIES)
        return;
    remembered_free(&oldest->remembered);
    work_add(&monitor->queue, &oldest->work);
}

static void flush(struct monitor *monitor, struct monitored_service *service)
{
    const bool was_unused = service->remembered.expiry_ms != 0;
    const int64_t next_ms = service_flush(service, &monitor->context);

    if (next_ms == INT64_MAX)
        deadline_clear(&monitor->reminders, &service->reminder);
    else
        deadline_set(&monitor->reminders, &service->reminder, next_ms);
    monitor->held_count = monitor->held_count + service->hold.is_held - service->is_counted_held;
    service->is_counted_held = service->hold.is_held;
    if (!was_unused && service->remembered.expiry_ms)
        limit_unused_memories(monitor, service->namespace);
    if (service->is_enabled || service->published.objects || service->remembered.stated)
        return;
    HASH_DEL(monitor->services, service);
    work_remove(&monitor->queue, &service->work);
    deadline_clear(&monitor->reminders, &service->reminder);
    service_free(service);
}

void monitor_flush(struct monitor *monitor)
{
    const struct scratch_mark mark = scratch_mark();
    struct context *context = &monitor->context;

    for (struct deadline *due; (due = deadlines_pop(&monitor->reminders, context->now_ms));)
        work_add(&monitor->queue, &OWNER_OF(due, struct monitored_service, reminder)->work);
    context->asked_count = 0;
    for (struct work *work; (work = work_next(&monitor->queue)); scratch_release(mark))
        flush(monitor, OWNER_OF(work, struct monitored_service, work));
    if (context->reconciler)
        reconciler_flush(context->reconciler);
}

int64_t monitor_next_flush_ms(const struct monitor *monitor)
{
    return deadlines_next_ms(&monitor->reminders);
}

static struct monitored_service *service_of(const struct prober_request *request)
{
    return OWNER_OF(request->by->service, struct monitored_service, work);
}

static struct group *group_of(const struct prober_request *request)
{
    return OWNER_OF(request->by, struct group, requester);
}

/* One result is enough for a single run, unless it has a published state to overturn, or must rule
 * out that a silent server is the primary. */
static int64_t interval_ms_of(const struct monitor *monitor, const struct prober_request *request)
{
    const struct check *check = &group_of(request)->spec->check;
    const bool may_need_more =
        service_of(request)->published.objects || (check->role == ROLE_PRIMARY && check->fall > 1);

    return monitor->context.pace == PACE_ONCE && may_need_more &&
                   check->interval_ms > SINGLE_RUN_INTERVAL_MS
               ? SINGLE_RUN_INTERVAL_MS
               : check->interval_ms;
}

static void expect_next(const struct monitor *monitor, struct prober_request *request,
                        bool is_first)
{
    request->due_ms = monitor->context.now_ms +
                      (request->is_lookup ? LOOKUP_PERIOD_MS
                                          : group_of(request)->spec->check.timeout_ms +
                                                (is_first ? 0 : interval_ms_of(monitor, request)));
}

static void put_request(const struct monitor *monitor, struct prober_request *request,
                        struct buf *out)
{
    const struct monitored_service *service = service_of(request);
    const struct group *group = group_of(request);
    const struct request_head head = {
        request->id, strcmp(service->namespace, NO_NAMESPACE) == 0 ? "" : service->namespace,
        group == service->sentinels ? table_key(service->name, "sentinels") : service->name
    };

    if (request->is_lookup) {
        const struct host *host = OWNER_OF(request, struct host, request);

        resolve_request_put(out, &(struct resolve_request){ head, host->name, host->families,
                                                            name_is_srv(host->name) });
    } else {
        const struct backend *backend = OWNER_OF(request, struct backend, request);
        struct probe_request probe = group_probe_request(group, backend);

        probe.head = head;
        probe.interval_ms = interval_ms_of(monitor, request);
        probe_request_put(out, &probe);
        if (backend->height)
            height_expect(backend->height);
    }
    expect_next(monitor, request, true);
}

bool monitor_put_request(struct monitor *monitor, struct buf *out)
{
    struct prober_requests *requests = &monitor->context.requests;
    const bool has_stops = requests->stops.len > 0;
    struct work *work = work_next(&requests->unsent);

    buf_add_span(out, buf_span(&requests->stops));
    buf_free(&requests->stops);
    if (work)
        put_request(monitor, OWNER_OF(work, struct prober_request, unsent), out);
    return has_stops || work;
}

void monitor_take_result(struct monitor *monitor, struct prober_request *request,
                         const struct probe_report *report)
{
    struct monitored_service *service = service_of(request);
    struct backend *backend = OWNER_OF(request, struct backend, request);
    const bool was_probed = backend->seen.probed, was_up = backend->seen.up;

    expect_next(monitor, request, false);
    request->is_hurried = false;
    if (report->throttled)
        service_slow_down(service, monitor->context.now_ms);
    if (group_add_result(group_of(request), backend, report, monitor->context.now_ms) ||
        report->throttled)
        work_add(&monitor->queue, &service->work);
    else
        service_hurry(service, backend, &monitor->context);
    if (was_probed && was_up != backend->seen.up)
        service->hold.until_ms = 0; /* a failover waits for no edit */
}

void monitor_take_answer(struct monitor *monitor, struct prober_request *request,
                         struct lookup_report report)
{
    struct monitored_service *service = service_of(request);
    struct names *names = &group_of(request)->names;

    expect_next(monitor, request, false);
    if (report.throttled)
        service_slow_down(service, monitor->context.now_ms);
    host_add_lookup(names, OWNER_OF(request, struct host, request), report);
    if (names->has_news || report.throttled)
        work_add(&monitor->queue, &service->work);
}

void monitor_set_prober_state(struct monitor *monitor, enum prober_state state)
{
    const enum prober_state before = monitor->context.prober_state;

    monitor->context.prober_state = state;
    if (state != before)
        review_all(monitor);
    for (struct monitored_service *one = monitor->services;
         one && state == PROBER_DOWN && before != PROBER_DOWN; one = one->hh.next) {
        group_suspend(&one->targets);
        if (one->sentinels)
            group_suspend(one->sentinels);
    }
}

/* The probes that a single run may have to wait for are asked for again, at its faster pace. */
void monitor_switch_to_once(struct monitor *monitor)
{
    if (monitor->context.pace != PACE_LIVE)
        return;
    monitor->context.pace = PACE_ONCE;
    review_all(monitor);
    for (struct monitored_service *service = monitor->services; service; service = service->hh.next)
        for (struct backend *one = service->targets.backends.table; one; one = one->hh.next)
            if (one->request.due_ms && (!one->seen.settled || service_wants_primary(service)))
                request_open(&one->request, &service->targets.requester, false);
}

void monitor_free(struct monitor *monitor)
{
    struct context *context = &monitor->context;

    while (monitor->published)
        published_remove(&monitor->published, monitor->published);
    for (struct monitored_service *service = monitor->services; service;
         service = service->hh.next) {
        service->is_enabled = false;
        remembered_free(&service->remembered);
        service_stop_checking(service, SERVICE_UNMANAGED, context);
    }
    review_all(monitor);
    monitor_flush(monitor);
    if (context->reconciler)
        reconciler_free(context->reconciler);
    context->reconciler = NULL;
    buf_free(&context->requests.stops);
    rules_free(&context->rules);
    view_free(&context->view);
    emitter_free(&context->emitter);
}
