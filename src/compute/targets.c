/* The targets job: finds the Services that ask for health checks, and tells ep-health about them.
 * It also hands on the live objects that ep-health must start from, so that ep-health need not look
 * inside anything that it merely passes on. */
#include "names.h"
#include "packing.h"
#include "targets_record.h"

struct targets {
    struct job job;
    const struct preset *preset;
    struct tracked *by_service, *queue;
    struct live *slices, *endpoints, *live_queue;
    bool told_rules;
};

/* A pod that has changed since the last flush. */
struct changed_pod {
    UT_hash_handle hh;
    char name[];
};

/* A Service that has annotations of ours, or has just lost them. */
struct tracked {
    UT_hash_handle hh;
    struct tracked *prev, *next; /* in the queue for the next flush */
    struct targets *targets;
    const struct service *service; /* NULL once deleted */
    struct subscription subscription;
    struct changed_pod *changed_pods;
    enum stance stance;
    uint64_t problems; /* the hash of those last reported */
    bool queued, stale;
    char key[];
};

/* A slice of ours, or any Endpoints that a Service could ask us to take over. */
struct live {
    UT_hash_handle hh;
    struct live *prev, *next; /* in the queue for the next flush */
    enum kind kind;
    char *text;    /* NULL once gone */
    char *service; /* its key */
    bool ours, queued, told;
    char key[];
};

static const char *preset_name;
static struct preset cosmos;

static const struct opt options[] = {
    { "preset", "NAME", "targets: \"cosmos\" stands in for Archway's controller",
      .text = &preset_name },
    { "sync-period", "SECONDS", "targets: the preset's time between probes", "30",
      .number = &cosmos.sync_period_s, .min = 1, .max = 86400 },
    { "block-miss", "N", "targets: the preset's largest lag, in blocks", "6",
      .number = &cosmos.block_miss, .min = -1000000000, .max = 1000000000 },
    { 0 }
};

static struct identity identity_of(enum kind kind, const char *key)
{
    const size_t len = strcspn(key, "/");

    return object_named(kind, scratch_copy(key, len), key + len + 1, NULL);
}

static struct tracked *find_tracked(const struct targets *targets, const char *key)
{
    struct tracked *tracked;

    HASH_FIND_STR(targets->by_service, key, tracked);
    return tracked;
}

static void enqueue(struct tracked *tracked)
{
    if (!tracked->queued)
        DL_APPEND(tracked->targets->queue, tracked);
    tracked->queued = true;
}

static void enqueue_live(struct targets *targets, struct live *live)
{
    if (!live->queued)
        DL_APPEND(targets->live_queue, live);
    live->queued = true;
}

static void pod_changed(struct subscription *subscription, const struct pod *before,
                        const struct pod *after)
{
    struct tracked *tracked = OWNER_OF(subscription, struct tracked, subscription);
    const char *name = after ? after->name : before->name;
    struct changed_pod *pod;

    HASH_FIND_STR(tracked->changed_pods, name, pod);
    if (pod || tracked->stale ||
        check_pod_hash(tracked->service, before) == check_pod_hash(tracked->service, after))
        return;
    pod = xcalloc(1, sizeof *pod + strlen(name) + 1);
    stpcpy(pod->name, name);
    TABLE_ADD(tracked->changed_pods, pod->name, pod);
    enqueue(tracked);
}

static void service_changed(struct targets *targets, const struct service *service, bool deleted)
{
    struct tracked *tracked = find_tracked(targets, service->key);

    if (!tracked && (deleted || !strstr(service->text, "endpoint-controller")))
        return;
    if (!tracked) {
        tracked = xcalloc(1, sizeof *tracked + strlen(service->key) + 1);
        stpcpy(tracked->key, service->key);
        tracked->targets = targets;
        tracked->subscription.changed = pod_changed;
        TABLE_ADD(targets->by_service, tracked->key, tracked);
    }
    tracked->service = deleted ? NULL : service;
    tracked->stale = true;
    enqueue(tracked);
}

static bool is_ours(const struct targets *targets, enum kind kind, const cJSON *metadata)
{
    const char *manager = targets->job.context.manager;
    const cJSON *labels = json_object(metadata, "labels");
    const struct packing_rules rules = { .manager = manager,
                                         .job = "targets",
                                         .owner_kind = KIND_SERVICE };

    if (targets->preset)
        return false;
    if (kind == KIND_SLICE)
        return packing_claims(&rules, metadata);
    return text_equal(json_string(labels, LABEL_JOB), rules.job) &&
           text_equal(json_string(labels, LABEL_ENDPOINTS_MANAGER), manager);
}

static void live_changed(struct targets *targets, const struct change *change)
{
    const struct identity *id = &change->id;
    const bool is_slice = id->kind == KIND_SLICE;
    struct live **table = is_slice ? &targets->slices : &targets->endpoints, *live;
    const cJSON *metadata = json_get(change->json, "metadata");
    const char *key = table_key(id->namespace, id->name);
    const char *owner =
        is_slice ? json_text(json_get(metadata, "labels"), LABEL_SERVICE_NAME) : id->name;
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
    live->text = kept ? span_dup(change->text) : NULL;
    live->ours = ours;
    text_replace(&live->service, table_key(id->namespace, owner));
    enqueue_live(targets, live);
}

static void seen(struct job *job, const struct change *change)
{
    struct targets *targets = OWNER_OF(job, struct targets, job);

    if (change->service)
        service_changed(targets, change->service, !change->json);
    else if (change->id.kind == KIND_SLICE || change->id.kind == KIND_ENDPOINTS)
        live_changed(targets, change);
}

static void report(struct tracked *tracked, const struct request *request)
{
    const struct service *service = tracked->service;
    const struct identity id =
        object_named(KIND_SERVICE, service->namespace, service->name, service->uid);
    uint64_t hash = hash_text(0, service->uid);

    for (size_t i = 0; i < request->problem_count; i++)
        hash = hash_text(hash, request->problems[i].message);
    for (size_t i = 0; hash != tracked->problems && i < request->problem_count; i++)
        sink_event(tracked->targets->job.context.sink, &id, &request->problems[i]);
    tracked->problems = hash;
}

static void state_service(struct targets *targets, struct tracked *tracked)
{
    const struct job_context *context = &targets->job.context;
    const struct identity id = identity_of(KIND_SERVICE, tracked->key);
    struct request request = { .stance = STANCE_OFF };
    struct live *endpoints;

    if (tracked->service) {
        request = request_read(tracked->service, targets->preset);
        report(tracked, &request);
    }
    pods_unsubscribe(&context->cluster->pods, &tracked->subscription);
    if (request.stance == STANCE_WANT && request.has_pods)
        pods_subscribe(&context->cluster->pods, &tracked->subscription, id.namespace,
                       &request.selector);
    if (request.stance == STANCE_WANT)
        check_put_want(context, tracked->service, &request, targets->preset);
    else if (request.stance != tracked->stance)
        check_put_action(context->sink, request.stance == STANCE_LEAVE ? "leave" : "remove",
                         id.namespace, id.name);
    HASH_FIND_STR(targets->endpoints, tracked->key, endpoints);
    if (endpoints && request.stance != tracked->stance)
        enqueue_live(targets, endpoints);
    tracked->stance = request.stance;
    request_free(&request);
}

static void state_pods(struct targets *targets, struct tracked *tracked)
{
    struct changed_pod *changed = tracked->changed_pods, *next;

    HASH_CLEAR(hh, tracked->changed_pods);
    for (; changed; changed = next) {
        if (!tracked->stale) {
            const struct pod *pod = pods_find(&targets->job.context.cluster->pods,
                                              tracked->service->namespace, changed->name);
            const bool selected = pod && !pod_first_miss(pod, &tracked->subscription.selector);

            check_put_pod(targets->job.context.sink, tracked->service, changed->name,
                          selected ? pod : NULL);
        }
        next = changed->hh.next;
        free(changed);
    }
}

static void forget(struct targets *targets, struct tracked *tracked)
{
    tracked->stale = true;
    state_pods(targets, tracked);
    pods_unsubscribe(&targets->job.context.cluster->pods, &tracked->subscription);
    HASH_DEL(targets->by_service, tracked);
    free(tracked);
}

static void forget_live(struct live **table, struct live *live)
{
    HASH_DEL(*table, live);
    free(live->text);
    free(live->service);
    free(live);
}

static void state_live(struct targets *targets, struct live *live)
{
    struct sink *sink = targets->job.context.sink;
    const struct tracked *tracked = find_tracked(targets, live->service);
    const struct identity id = identity_of(live->kind, live->key);
    const struct identity owner = identity_of(KIND_SERVICE, live->service);
    const bool opted_in = tracked && tracked->stance != STANCE_OFF;
    const bool matters = live->text && (live->ours || opted_in);

    if (matters || live->told)
        check_put_live(sink, &id, matters ? live->text : NULL);
    if (live->ours && !opted_in)
        check_put_action(sink, "remove", owner.namespace, owner.name);
    live->told = matters;
    if (!live->text)
        forget_live(live->kind == KIND_SLICE ? &targets->slices : &targets->endpoints, live);
}

static void flush(struct job *job)
{
    struct targets *targets = OWNER_OF(job, struct targets, job);
    const struct scratch_mark mark = scratch_mark();

    if (!targets->told_rules)
        check_put_rules(&job->context, targets->preset);
    targets->told_rules = true;
    for (struct tracked *tracked; (tracked = targets->queue); scratch_release(mark)) {
        DL_DELETE(targets->queue, tracked);
        state_pods(targets, tracked);
        if (tracked->stale)
            state_service(targets, tracked);
        tracked->queued = tracked->stale = false;
        if (!tracked->service)
            forget(targets, tracked);
    }
    for (struct live *live; (live = targets->live_queue); scratch_release(mark)) {
        DL_DELETE(targets->live_queue, live);
        live->queued = false;
        state_live(targets, live);
    }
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
    free(targets);
}

const struct job_type targets_job = {
    .name = "targets",
    .summary = "health-checked Services, from their annotations",
    .needs = KIND_BIT(KIND_SERVICE),
    .reads = KIND_BIT(KIND_POD) | KIND_BIT(KIND_SLICE) | KIND_BIT(KIND_ENDPOINTS),
    .options = options,
    .create = create,
    .seen = seen,
    .flush = flush,
    .destroy = destroy,
};
