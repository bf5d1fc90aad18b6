/* The targets job: finds the Services that ask for health checks, and tells ep-health about them.
 * It also hands on the live objects that ep-health must start from, so that ep-health need not look
 * inside anything that it merely passes on. */
#include <strings.h>

#include "base/workqueue.h"
#include "check/nodes.h"
#include "check/other_services.h"
#include "compute/jobs/targets/check_record.h"
#include "compute/jobs/targets/memory.h"
#include "k8s/labels.h"
#include "slices/reconciler.h"

struct targets {
    struct job job;
    const struct preset *preset;
    struct checked_service *by_service;
    struct published_object *slices, *endpoints;
    struct directory directory;
    struct memory memory;
    struct seen_node *nodes;
    struct work_queue queue, live_queue; /* for the next flush */
    bool emitted_rules, nodes_changed;
};

/* A pod that has changed since the last flush. */
struct changed_pod {
    UT_hash_handle hh;
    char name[];
};

/* A Service that has annotations of ours, or has just lost them. */
struct checked_service {
    UT_hash_handle hh;
    struct work work;
    struct targets *targets;
    const struct service *service; /* NULL once deleted */
    struct subscription subscription;
    struct changed_pod *changed_pods;
    enum request_mode mode;
    char *last_good;                 /* the settings, as JSON, that were last wanted */
    uint64_t reported[MAX_PROBLEMS]; /* the hashes of the problems that it has now */
    uint64_t nodes_hash;             /* of the Nodes that it last got; 0 if it asks for none */
    bool stale;
    char key[];
};

/* A slice of ours, or any Endpoints that a Service could ask us to take over. */
struct published_object {
    UT_hash_handle hh;
    struct work work;
    enum kind kind;
    struct compressed *text; /* NULL once gone */
    char *service;           /* its key */
    bool ours, emitted;
    bool omitted; /* this version has not been passed on */
    char key[];
};

static const char *preset_name;
static struct preset cosmos;

static const struct opt options[] = {
    { "preset", "NAME", "\"cosmos\" stands in for Archway's controller", .text = &preset_name },
    { "sync-period", "SECONDS", "the preset's time between probes", "30",
      .number = &cosmos.sync_period_s, .min = 1, .max = 86400 },
    { "block-miss", "N", "the preset's largest lag, in blocks", "6", .number = &cosmos.block_miss,
      .min = -1000000000, .max = 1000000000 },
    { 0 }
};

static struct identity identity_of(enum kind kind, const char *key)
{
    const size_t len = strcspn(key, "/");

    return object_named(kind, scratch_copy(key, len), key + len + 1, NULL);
}

static struct checked_service *find_service(const struct targets *targets, const char *key)
{
    struct checked_service *entry;

    HASH_FIND_STR(targets->by_service, key, entry);
    return entry;
}

static void pod_changed(struct subscription *subscription, const struct pod *before,
                        const struct pod *after)
{
    struct checked_service *entry = OWNER_OF(subscription, struct checked_service, subscription);
    const char *name = after ? after->name : before->name;
    struct changed_pod *pod;

    HASH_FIND_STR(entry->changed_pods, name, pod);
    if (pod || entry->stale ||
        check_pod_hash(entry->service, before) == check_pod_hash(entry->service, after))
        return;
    pod = xcalloc(1, sizeof *pod + strlen(name) + 1);
    stpcpy(pod->name, name);
    TABLE_ADD(entry->changed_pods, pod->name, pod);
    work_add(&entry->targets->queue, &entry->work);
}

static void mark_stale(struct checked_service *entry)
{
    entry->stale = true;
    work_add(&entry->targets->queue, &entry->work);
}

static void dependency_changed(struct directory *directory, const char *key)
{
    struct checked_service *entry =
        find_service(OWNER_OF(directory, struct targets, directory), key);

    if (entry && entry->mode == REQUEST_WANT)
        mark_stale(entry);
}

static void service_changed(struct targets *targets, const struct service *service, bool deleted)
{
    struct checked_service *entry = find_service(targets, service->key);

    if (!entry && (deleted || !strstr(service->text, "endpoint-controller")))
        return;
    if (!entry) {
        entry = xcalloc(1, sizeof *entry + strlen(service->key) + 1);
        stpcpy(entry->key, service->key);
        entry->targets = targets;
        entry->subscription.changed = pod_changed;
        TABLE_ADD(targets->by_service, entry->key, entry);
    }
    entry->service = deleted ? NULL : service;
    if (deleted)
        text_replace(&entry->last_good, NULL);
    mark_stale(entry);
}

static bool is_ours(const struct targets *targets, enum kind kind, const cJSON *metadata)
{
    const char *manager = targets->job.context.manager;
    const cJSON *labels = json_object(metadata, "labels");
    const struct reconciler_rules rules = { .manager = manager,
                                            .job = "targets",
                                            .owner_kind = KIND_SERVICE };

    if (targets->preset)
        return false;
    if (kind == KIND_SLICE)
        return reconciler_claims(&rules, metadata);
    return text_equal(json_string(labels, LABEL_JOB), rules.job) &&
           text_equal(json_string(labels, LABEL_ENDPOINTS_MANAGER), manager);
}

/* The key of the Service that a slice or an Endpoints object stands for. */
static const char *service_key_of(const struct identity *id, const cJSON *metadata)
{
    const cJSON *labels = json_get(metadata, "labels");

    return table_key(id->namespace,
                     id->kind == KIND_SLICE ? json_text(labels, LABEL_SERVICE_NAME) : id->name);
}

static bool is_unused(const struct job *job, const struct identity *id)
{
    const struct targets *targets = OWNER_OF(job, const struct targets, job);
    const cJSON *metadata = json_tree(id->metadata);
    const struct published_object *table =
                                      id->kind == KIND_SLICE ? targets->slices : targets->endpoints,
                                  *live;
    const char *key = table_key(id->namespace, id->name);

    HASH_FIND_STR(table, key, live);
    return (id->kind == KIND_SLICE || id->kind == KIND_ENDPOINTS) && !targets->preset &&
           (!live || live->omitted) && !is_ours(targets, id->kind, metadata) &&
           !find_service(targets, service_key_of(id, metadata));
}

static void live_changed(struct targets *targets, const struct change *change)
{
    const struct identity *id = &change->id;
    const bool is_slice = id->kind == KIND_SLICE;
    struct published_object **table = is_slice ? &targets->slices : &targets->endpoints, *live;
    const cJSON *metadata = json_get(change->json, "metadata");
    const char *key = table_key(id->namespace, id->name);
    const bool ours = is_ours(targets, id->kind, metadata);
    const bool kept = ours || (!is_slice && change->json);

    HASH_FIND_STR(*table, key, live);
    if (!live && !kept)
        return;
    if (!live) {
        live = xcalloc(1, sizeof *live + strlen(key) + 1);
        stpcpy(live->key, key);
        live->kind = id->kind;
        TABLE_ADD(*table, live->key, live);
    }
    free(live->text);
    live->text = kept ? compressed_of(change->text) : NULL;
    live->ours = ours;
    live->omitted = change->omitted;
    text_replace(&live->service, service_key_of(id, metadata));
    work_add(&targets->live_queue, &live->work);
}

static void seen(struct job *job, const struct change *change)
{
    struct targets *targets = OWNER_OF(job, struct targets, job);

    if (change->service) {
        service_changed(targets, change->service, !change->json);
        directory_update_service(&targets->directory, change);
    }
    if (change->id.kind == KIND_SLICE)
        directory_update_slice(&targets->directory, change);
    if (change->id.kind == KIND_SLICE || change->id.kind == KIND_ENDPOINTS)
        live_changed(targets, change);
    if (change->id.kind == KIND_LEASE)
        memory_update(&targets->memory, change);
    if (change->id.kind == KIND_NODE)
        targets->nodes_changed |= nodes_update(&targets->nodes, change);
}

/* Each problem gets an Event when it begins. Returns whether they have changed. */
static bool report(struct checked_service *entry, const struct request *request)
{
    const struct service *service = entry->service;
    const struct identity id =
        object_named(KIND_SERVICE, service->namespace, service->name, service->uid);
    uint64_t now[MAX_PROBLEMS] = { 0 };
    bool changed;

    for (size_t i = 0; i < request->problem_count; i++) {
        const struct event_text event = problem_event(request->problems[i]);

        now[i] = hash_text(hash_text(0, service->uid), event.message);
        if (!memmem(entry->reported, sizeof entry->reported, &now[i], sizeof now[i]))
            emit_event(entry->targets->job.context.emitter, &id, &event);
    }
    changed = memcmp(entry->reported, now, sizeof now) != 0;
    memcpy(entry->reported, now, sizeof now);
    return changed;
}

/* Pods or Nodes that have not been listed must not read as none. */
static void require_coverage(const struct checked_service *entry, struct request *request,
                             enum kind kind)
{
    const struct coverage coverage =
        view_of(entry->targets->job.context.view, kind, entry->service->namespace);

    if (request->mode != REQUEST_WANT ||
        !(kind == KIND_POD ? request->has_pods : request->has_nodes))
        return;
    if (coverage.state == VIEW_PENDING)
        request->mode = REQUEST_LEAVE;
    else if (coverage.state == VIEW_FORBIDDEN)
        request_refuse(request, PROBLEM_CANNOT_WATCH, coverage.reason);
}

/* k8s-watch goes by the annotations as they are now, so it may no longer show what earlier ones
 * selected. */
static bool is_still_watched(const struct request *earlier, const cJSON *settings)
{
    const bool enabled = strcasecmp(json_text(settings, "enable"), "true") == 0;

    return (!earlier->has_pods || (enabled && json_filled(settings, "selector"))) &&
           (!earlier->has_nodes || (enabled && json_filled(settings, "node-selector")));
}

/* A mistake in an edit must not stop the checks, so the settings from before it stay in force. */
static struct request read_request(struct checked_service *entry)
{
    const struct preset *preset = entry->targets->preset;
    struct request request = request_read(entry->service, preset), earlier;

    require_coverage(entry, &request, KIND_POD);
    require_coverage(entry, &request, KIND_NODE);
    if (request.mode != REQUEST_LEAVE) {
        text_replace(&entry->last_good, request.mode == REQUEST_WANT
                                            ? cJSON_PrintUnformatted(request.settings)
                                            : NULL);
        return request;
    }
    if (!entry->last_good)
        return request;
    earlier = request_from_settings(entry->service, preset, json_tree(span_of(entry->last_good)));
    require_coverage(entry, &earlier, KIND_POD);
    require_coverage(entry, &earlier, KIND_NODE);
    if (earlier.mode != REQUEST_WANT || !is_still_watched(&earlier, request.settings)) {
        request_free(&earlier);
        return request;
    }
    if (request.refusal)
        request.problems[request.problem_count - 1].message =
            scratch_printf("%s; the last good settings stay in force", request.refusal);
    memcpy(earlier.problems, request.problems, sizeof request.problems);
    earlier.problem_count = request.problem_count;
    request_free(&request);
    return earlier;
}

static void emit_request(struct checked_service *entry, struct request *request)
{
    struct targets *targets = entry->targets;
    const struct job_context *context = &targets->job.context;
    const struct others others = { &targets->directory, context->cluster, context->view,
                                   entry->service, request };
    struct check_sources sources = { 0 };
    bool has_news;

    others_refer(&others);
    if (request->mode == REQUEST_WANT) {
        sources.borrowed = others_borrow(&others);
        sources.nodes =
            request->has_nodes ? nodes_selected(targets->nodes, entry->service, request) : NULL;
        others_note_hazards(&others);
    }
    entry->nodes_hash = sources.nodes ? hash_text(0, sources.nodes) : 0;
    has_news = report(entry, request) || request->mode != entry->mode;
    if (request->mode == REQUEST_WANT)
        check_put_want(context, entry->service, request, targets->preset, sources);
    else if (request->mode == REQUEST_LEAVE && has_news)
        check_put_leave(context->emitter, entry->service, request);
}

static void emit_service(struct targets *targets, struct checked_service *entry)
{
    const struct job_context *context = &targets->job.context;
    const struct identity id = identity_of(KIND_SERVICE, entry->key);
    struct request request =
        entry->service ? read_request(entry) : (struct request){ .mode = REQUEST_OFF };
    struct published_object *endpoints;

    if (entry->service)
        emit_request(entry, &request);
    else
        directory_refer(&targets->directory, entry->key, NULL, 0);
    pods_unsubscribe(&context->cluster->pods, &entry->subscription);
    if (request.mode == REQUEST_WANT && request.has_pods)
        pods_subscribe(&context->cluster->pods, &entry->subscription, id.namespace,
                       &request.selector);
    if (request.mode == REQUEST_OFF && entry->mode != REQUEST_OFF)
        check_put_remove(context->emitter, id.namespace, id.name);
    HASH_FIND_STR(targets->endpoints, entry->key, endpoints);
    if (endpoints && request.mode != entry->mode)
        work_add(&targets->live_queue, &endpoints->work);
    entry->mode = request.mode;
    request_free(&request);
}

/* Only a Service whose Nodes are no longer the same is stated anew. */
static void review_nodes(struct targets *targets)
{
    const struct scratch_mark mark = scratch_mark();

    for (struct checked_service *entry = targets->by_service; entry; entry = entry->hh.next) {
        struct request request;

        if (!entry->nodes_hash || entry->stale)
            continue;
        request = read_request(entry);
        if (hash_text(0, nodes_selected(targets->nodes, entry->service, &request)) !=
            entry->nodes_hash)
            mark_stale(entry);
        request_free(&request);
        scratch_release(mark);
    }
    targets->nodes_changed = false;
}

static void emit_pods(struct targets *targets, struct checked_service *entry)
{
    struct changed_pod *changed = entry->changed_pods, *next;

    HASH_CLEAR(hh, entry->changed_pods);
    for (; changed; changed = next) {
        if (!entry->stale) {
            const struct pod *pod = pods_find(&targets->job.context.cluster->pods,
                                              entry->service->namespace, changed->name);
            const bool selected = pod && !pod_first_miss(pod, &entry->subscription.query.selector);

            check_put_pod(targets->job.context.emitter, entry->service, changed->name,
                          selected ? pod : NULL);
        }
        next = changed->hh.next;
        free(changed);
    }
}

static void forget(struct targets *targets, struct checked_service *entry)
{
    entry->stale = true;
    emit_pods(targets, entry);
    pods_unsubscribe(&targets->job.context.cluster->pods, &entry->subscription);
    HASH_DEL(targets->by_service, entry);
    work_remove(&targets->queue, &entry->work);
    free(entry->last_good);
    free(entry);
}

static void forget_live(struct published_object **table, struct published_object *live)
{
    HASH_DEL(*table, live);
    free(live->text);
    free(live->service);
    free(live);
}

/* Whether k8s-watch trimmed it is not kept, so k8s-apply must read it before an update. */
static void pass_on_late(struct emitter *emitter, struct published_object *live)
{
    struct buf *out = emit_begin(emitter, RECORD_ADDED);

    json_put_bool(out, "trimmed", true);
    json_put_raw(out, "object", compressed_text(live->text));
    emit_end(emitter);
    live->omitted = false;
}

static void emit_live(struct targets *targets, struct published_object *live)
{
    struct emitter *emitter = targets->job.context.emitter;
    const struct checked_service *entry = find_service(targets, live->service);
    const struct identity id = identity_of(live->kind, live->key);
    const struct identity owner = identity_of(KIND_SERVICE, live->service);
    const bool opted_in = entry && entry->mode != REQUEST_OFF;
    const bool matters = live->text && (live->ours || opted_in);

    if (matters && live->omitted)
        pass_on_late(emitter, live);
    if (matters || live->emitted)
        check_put_live(emitter, &id, matters ? compressed_text(live->text).p : NULL);
    if (live->ours && !opted_in)
        check_put_remove(emitter, owner.namespace, owner.name);
    live->emitted = matters;
    if (!live->text)
        forget_live(live->kind == KIND_SLICE ? &targets->slices : &targets->endpoints, live);
}

static void flush(struct job *job)
{
    struct targets *targets = OWNER_OF(job, struct targets, job);
    const struct scratch_mark mark = scratch_mark();

    if (!targets->emitted_rules)
        check_put_rules(&job->context, targets->preset, targets->memory.namespace);
    targets->emitted_rules = true;
    if (targets->nodes_changed)
        review_nodes(targets);
    for (struct work *work; (work = work_next(&targets->queue)); scratch_release(mark)) {
        struct checked_service *entry = OWNER_OF(work, struct checked_service, work);

        emit_pods(targets, entry);
        if (entry->stale)
            emit_service(targets, entry);
        entry->stale = false;
        if (!entry->service)
            forget(targets, entry);
    }
    for (struct work *work; (work = work_next(&targets->live_queue)); scratch_release(mark))
        emit_live(targets, OWNER_OF(work, struct published_object, work));
    memory_flush(&targets->memory);
}

static void start(struct job *job, const struct start *start)
{
    struct targets *targets = OWNER_OF(job, struct targets, job);

    if (!targets->preset)
        memory_start(&targets->memory, start);
}

static struct job *create(const struct job_context *context, struct error *err)
{
    struct targets *targets;

    (void)context;
    if (preset_name && strcmp(preset_name, "cosmos") != 0) {
        error_format(err, "--preset: \"%s\" is unknown; the one preset is cosmos", preset_name);
        return NULL;
    }
    targets = xcalloc(1, sizeof *targets);
    targets->preset = preset_name ? &cosmos : NULL;
    targets->directory.changed = dependency_changed;
    targets->memory.context = &targets->job.context;
    return &targets->job;
}

static void destroy(struct job *job)
{
    struct targets *targets = OWNER_OF(job, struct targets, job);

    while (targets->by_service)
        forget(targets, targets->by_service);
    while (targets->slices)
        forget_live(&targets->slices, targets->slices);
    while (targets->endpoints)
        forget_live(&targets->endpoints, targets->endpoints);
    directory_free(&targets->directory);
    memory_free(&targets->memory);
    nodes_free(&targets->nodes);
    free(targets);
}

const struct job_type targets_job = {
    .name = "targets",
    .summary = "health-checked Services, from their annotations",
    .needs = KIND_BIT(KIND_SERVICE),
    .reads = KIND_BIT(KIND_POD) | KIND_BIT(KIND_NODE) | KIND_BIT(KIND_SLICE) |
             KIND_BIT(KIND_ENDPOINTS) | KIND_BIT(KIND_LEASE),
    .options = options,
    .skips_lists = true,
    .create = create,
    .start = start,
    .is_unused = is_unused,
    .seen = seen,
    .flush = flush,
    .destroy = destroy,
};
