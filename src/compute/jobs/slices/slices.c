/* The slices job: what Kubernetes' EndpointSlice controller does. */
#include "compute/job.h"
#include "compute/jobs/slices/hints.h"
#include "compute/jobs/trigger.h"
#include "compute/object_table.h"
#include "k8s/labels.h"

struct slices {
    struct job job;
    struct reconciler *reconciler;
    struct object_table services;
    struct slices_service *hinted; /* the Services that ask for Auto hints */
    struct zones zones;            /* kept up to date only while there is such a Service */
    uint64_t measured;             /* capacity_changes plus one, as of the last update of zones */
};

/* One Service. */
struct slices_service {
    struct object_entry work;
    struct slices_service *prev, *next; /* among the hinted; prev is NULL otherwise */
    struct slices *slices;
    const struct service *service;
    struct subscription subscription;
    struct slice_set *slice_set;
    struct trigger trigger;
    struct zone_hints hints[FAMILY_COUNT];
    bool stale; /* the Service changed, so all of its pods are looked at again */
};

static bool remove_orphans;

static const struct opt options[] = { { "remove-without-selector", NULL,
                                        "remove those of a Service that lost its selector",
                                        .flag = &remove_orphans },
                                      { 0 } };

static void enqueue(struct slices_service *entry)
{
    object_table_enqueue(&entry->slices->services, &entry->work);
}

static uint64_t endpoint_id(const struct pod *pod, enum family family)
{
    return hash_number(hash_text(0, pod->name), family);
}

/* False if the pod is not listed in this family. */
static bool describe(const struct slices_service *entry, const struct pod *pod, enum family family,
                     struct port_memo *memo, struct hinted *item)
{
    const struct member member = member_of(entry->slices->job.context.cluster, entry->service, pod);

    if (!membership_is_listed(member_status(&member, family)))
        return false;
    *item = (struct hinted){ endpoint_id(pod, family), member_endpoint(&member, family),
                             member_ports_shared(&member, memo) };
    return true;
}

static void emit_pod(const struct slices_service *entry, const struct pod *pod, bool selected)
{
    const struct scratch_mark mark = scratch_mark();
    struct port_memo memo = { 0 };
    struct hinted item;

    for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++) {
        if (selected && describe(entry, pod, family, &memo, &item))
            slice_set_put(entry->slice_set, item.id, &item.endpoint, item.ports);
        else
            slice_set_drop(entry->slice_set, endpoint_id(pod, family));
    }
    scratch_release(mark);
}

static void pod_changed(struct subscription *subscription, const struct pod *before,
                        const struct pod *after)
{
    struct slices_service *entry = OWNER_OF(subscription, struct slices_service, subscription);

    trigger_add_pod(&entry->trigger, before, after);
    if (!entry->stale && !entry->service->auto_hints)
        emit_pod(entry, after ? after : before, after != NULL);
    enqueue(entry);
}

static void notify(const struct slices_service *entry, const struct event_text *notice)
{
    const struct service *service = entry->service;
    const struct identity id =
        object_named(KIND_SERVICE, service->namespace, service->name, service->uid);

    if (notice)
        emit_event(entry->slices->job.context.emitter, &id, notice);
}

static void emit_hinted(struct slices_service *entry, struct pod_list pods, enum family family)
{
    struct hinting hinting = { &entry->slices->zones, entry->slice_set, family,
                               scratch_array(pods.count, sizeof(struct hinted)), 0 };
    struct port_memo memo = { 0 };

    for (size_t i = 0; i < pods.count; i++)
        hinting.count +=
            describe(entry, pods.items[i], family, &memo, &hinting.items[hinting.count]);
    notify(entry, hints_give(&entry->hints[family], &hinting));
    for (struct hinted *item = hinting.items; item < hinting.items + hinting.count; item++)
        slice_set_put(entry->slice_set, item->id, &item->endpoint, item->ports);
}

static void emit_pods(struct slices_service *entry, struct pod_list pods)
{
    const struct service *service = entry->service;

    slice_set_mark(entry->slice_set);
    for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++) {
        if (!(service->families & FAMILY_BIT(family)))
            entry->hints[family] = (struct zone_hints){ 0 };
        else if (service->auto_hints)
            emit_hinted(entry, pods, family);
        else
            notify(entry, hints_withdraw(&entry->hints[family], family));
    }
    for (size_t i = 0; i < pods.count && !service->auto_hints; i++)
        emit_pod(entry, pods.items[i], true);
    slice_set_sweep(entry->slice_set);
}

static void emit_service(struct slices_service *entry)
{
    const struct service *service = entry->service;
    struct pods *pods = &entry->slices->job.context.cluster->pods;
    const struct pod_list selected = pods_matching(pods, service->namespace, &service->selector);

    if (entry->stale) {
        slice_set_want(entry->slice_set, &(struct slice_template){
                                             .owner_uid = service->uid,
                                             .labels = service_endpoint_labels(service),
                                             .placeholders = service->families,
                                             .terminating = service->terminating,
                                         });
        trigger_add_service(&entry->trigger, service, slice_set_is_published(entry->slice_set));
        trigger_add_joiners(&entry->trigger, &entry->subscription, selected);
        pods_subscribe(pods, &entry->subscription, service->namespace, &service->selector);
    }
    emit_pods(entry, selected);
}

static void sync_service(struct object_entry *work)
{
    struct slices_service *entry = OWNER_OF(work, struct slices_service, work);

    if (service_selects_pods(entry->service)) {
        if (entry->stale || entry->service->auto_hints)
            emit_service(entry);
        slice_set_note_trigger_time(entry->slice_set, trigger_take(&entry->trigger));
    } else {
        pods_unsubscribe(&entry->slices->job.context.cluster->pods, &entry->subscription);
        (remove_orphans ? slice_set_remove : slice_set_leave)(entry->slice_set);
    }
    entry->stale = false;
}

static void set_hinted(struct slices_service *entry, bool hinted)
{
    if (hinted && !entry->prev) {
        DL_APPEND(entry->slices->hinted, entry);
    } else if (!hinted && entry->prev) {
        DL_DELETE(entry->slices->hinted, entry);
        entry->prev = NULL;
    }
}

static void forget(struct slices_service *entry)
{
    set_hinted(entry, false);
    object_table_remove(&entry->slices->services, &entry->work);
    pods_unsubscribe(&entry->slices->job.context.cluster->pods, &entry->subscription);
    slice_set_close(entry->slice_set);
    free(entry);
}

static struct slices_service *find(const struct slices *slices, const char *namespace,
                                   const char *name)
{
    struct object_entry *work = object_table_find(&slices->services, namespace, name);

    return work ? OWNER_OF(work, struct slices_service, work) : NULL;
}

static void service_changed(struct slices *slices, const struct change *change)
{
    struct slices_service *entry = find(slices, change->id.namespace, change->id.name);

    if (!change->json) {
        if (entry)
            forget(entry);
        return;
    }
    if (!entry) {
        entry = xcalloc(1, sizeof *entry);
        entry->slices = slices;
        entry->service = change->service;
        entry->subscription.changed = pod_changed;
        entry->slice_set =
            slice_set_open(slices->reconciler, change->id.namespace, change->id.name);
        object_table_add(&slices->services, &entry->work, &change->id);
    }
    set_hinted(entry, change->service->auto_hints);
    entry->stale = true;
    enqueue(entry);
}

/* Hints are computed again after another writer's change, since its choice may be as good as ours,
 * and can then be kept. */
static void slice_changed(struct slices *slices, const struct change *change)
{
    struct slices_service *entry;

    reconciler_seen(slices->reconciler, &change->id, change->json);
    if (!slices->hinted)
        return;
    entry = find(slices, change->id.namespace,
                 json_text(json_at(json_tree(change->id.metadata), "labels"), LABEL_SERVICE_NAME));
    if (entry && entry->service->auto_hints && slice_set_has_foreign_write(entry->slice_set))
        enqueue(entry);
}

/* k8s-apply needs only a Service's uid, and its slices carry that. */
static bool is_unused(const struct job *job, const struct identity *id)
{
    (void)job;
    return id->kind == KIND_SERVICE;
}

static void seen(struct job *job, const struct change *change)
{
    struct slices *slices = OWNER_OF(job, struct slices, job);

    if (change->service)
        service_changed(slices, change);
    else if (change->id.kind == KIND_SLICE)
        slice_changed(slices, change);
}

static void follow_capacity(struct slices *slices)
{
    const struct cluster *cluster = slices->job.context.cluster;
    const uint64_t before = slices->zones.hash;
    struct slices_service *entry;

    if (!slices->hinted || slices->measured == cluster->capacity_changes + 1)
        return;
    slices->measured = cluster->capacity_changes + 1;
    zones_measure(&slices->zones, cluster);
    if (slices->zones.hash != before)
        DL_FOREACH(slices->hinted, entry)
            enqueue(entry);
}

static void flush(struct job *job)
{
    struct slices *slices = OWNER_OF(job, struct slices, job);

    follow_capacity(slices);
    object_table_run(&slices->services, sync_service);
    reconciler_flush(slices->reconciler);
}

static struct job *create(const struct job_context *context, struct error *err)
{
    const struct reconciler_rules rules = { .manager = context->manager,
                                            .owner_kind = KIND_SERVICE,
                                            .max_endpoints = context->max_endpoints,
                                            .sweeps = true };
    struct slices *slices = xcalloc(1, sizeof *slices);

    (void)err;
    slices->reconciler = reconciler_new(&rules, context->emitter);
    return &slices->job;
}

static void destroy(struct job *job)
{
    struct slices *slices = OWNER_OF(job, struct slices, job);
    struct object_entry *work, *next;

    HASH_ITER(hh, slices->services.by_key, work, next)
        forget(OWNER_OF(work, struct slices_service, work));
    zones_clear(&slices->zones);
    reconciler_free(slices->reconciler);
    free(slices);
}

const struct job_type slices_job = {
    .name = "slices",
    .summary = "EndpointSlices for Services with a selector",
    .upstream_manager = "endpointslice-controller.k8s.io",
    .needs = KIND_BIT(KIND_SERVICE) | KIND_BIT(KIND_POD) | KIND_BIT(KIND_NODE),
    .reads = KIND_BIT(KIND_SLICE),
    .options = options,
    .skips_lists = true,
    .create = create,
    .is_unused = is_unused,
    .seen = seen,
    .flush = flush,
    .destroy = destroy,
};
