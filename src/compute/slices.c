/* The slices job: what Kubernetes' EndpointSlice controller does. */
#include "hints.h"
#include "job.h"
#include "names.h"
#include "trigger.h"
#include "worklist.h"

struct slices {
    struct job job;
    struct packing *packing;
    struct worklist services;
    struct tracked *hinted; /* the Services that ask for Auto hints */
    struct zones zones;     /* kept up to date only while there are any */
    uint64_t measured;      /* the cluster's capacity_changes when it last was, plus one */
};

/* One Service. */
struct tracked {
    struct work work;
    struct tracked *prev, *next; /* among the hinted; prev is NULL otherwise */
    struct slices *slices;
    const struct service *service;
    struct subscription subscription;
    struct packer *packer;
    struct trigger trigger;
    struct hints hints[FAMILY_COUNT];
    bool stale; /* the Service changed, so all of its pods are looked at again */
};

static bool remove_orphans;

static const struct opt options[] = { { "remove-without-selector", NULL,
                                        "slices: remove those of a Service that lost its selector",
                                        .flag = &remove_orphans },
                                      { 0 } };

static void enqueue(struct tracked *tracked)
{
    worklist_enqueue(&tracked->slices->services, &tracked->work);
}

static uint64_t endpoint_id(const struct pod *pod, enum family family)
{
    return hash_number(hash_text(0, pod->name), family);
}

/* False if the pod is not listed in this family. */
static bool describe(const struct tracked *tracked, const struct pod *pod, enum family family,
                     struct port_memo *memo, struct hinted *item)
{
    const struct member member =
        member_of(tracked->slices->job.context.cluster, tracked->service, pod);

    if (!standing_is_listed(member_standing(&member, family)))
        return false;
    *item = (struct hinted){ endpoint_id(pod, family), member_endpoint(&member, family),
                             member_ports_shared(&member, memo) };
    return true;
}

static void state_pod(const struct tracked *tracked, const struct pod *pod, bool selected)
{
    const struct scratch_mark mark = scratch_mark();
    struct port_memo memo = { 0 };
    struct hinted item;

    for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++) {
        if (selected && describe(tracked, pod, family, &memo, &item))
            packer_put(tracked->packer, item.id, &item.endpoint, item.ports);
        else
            packer_drop(tracked->packer, endpoint_id(pod, family));
    }
    scratch_release(mark);
}

static void pod_changed(struct subscription *subscription, const struct pod *before,
                        const struct pod *after)
{
    struct tracked *tracked = OWNER_OF(subscription, struct tracked, subscription);

    trigger_note_pod(&tracked->trigger, before, after);
    if (!tracked->stale && !tracked->service->auto_hints)
        state_pod(tracked, after ? after : before, after != NULL);
    enqueue(tracked);
}

static void notify(const struct tracked *tracked, const struct notice *notice)
{
    const struct service *service = tracked->service;
    const struct identity id =
        object_named(KIND_SERVICE, service->namespace, service->name, service->uid);

    if (notice)
        sink_event(tracked->slices->job.context.sink, &id, notice);
}

static void state_hinted(struct tracked *tracked, struct pod_list pods, enum family family)
{
    struct hinting hinting = { &tracked->slices->zones, tracked->packer, family,
                               scratch_array(pods.count, sizeof(struct hinted)), 0 };
    struct port_memo memo = { 0 };

    for (size_t i = 0; i < pods.count; i++)
        hinting.count +=
            describe(tracked, pods.items[i], family, &memo, &hinting.items[hinting.count]);
    notify(tracked, hints_give(&tracked->hints[family], &hinting));
    for (struct hinted *item = hinting.items; item < hinting.items + hinting.count; item++)
        packer_put(tracked->packer, item->id, &item->endpoint, item->ports);
}

static void state_pods(struct tracked *tracked, struct pod_list pods)
{
    const struct service *service = tracked->service;

    packer_mark(tracked->packer);
    for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++) {
        if (!(service->families & FAMILY_BIT(family)))
            tracked->hints[family] = (struct hints){ 0 };
        else if (service->auto_hints)
            state_hinted(tracked, pods, family);
        else
            notify(tracked, hints_withdraw(&tracked->hints[family], family));
    }
    for (size_t i = 0; i < pods.count && !service->auto_hints; i++)
        state_pod(tracked, pods.items[i], true);
    packer_sweep(tracked->packer);
}

static void state_service(struct tracked *tracked)
{
    const struct service *service = tracked->service;
    struct pods *pods = &tracked->slices->job.context.cluster->pods;
    const struct pod_list selected = pods_matching(pods, service->namespace, &service->selector);

    if (tracked->stale) {
        packer_want(tracked->packer, &(struct slice_template){
                                         .owner_uid = service->uid,
                                         .labels = service_endpoint_labels(service),
                                         .placeholders = service->families,
                                         .terminating = service->terminating,
                                     });
        trigger_note_service(&tracked->trigger, service, packer_is_published(tracked->packer));
        trigger_note_joiners(&tracked->trigger, &tracked->subscription, selected);
        pods_subscribe(pods, &tracked->subscription, service->namespace, &service->selector);
    }
    state_pods(tracked, selected);
}

static void sync_service(struct work *work)
{
    struct tracked *tracked = OWNER_OF(work, struct tracked, work);

    if (service_selects_pods(tracked->service)) {
        if (tracked->stale || tracked->service->auto_hints)
            state_service(tracked);
        packer_stamp(tracked->packer, trigger_take(&tracked->trigger));
    } else {
        pods_unsubscribe(&tracked->slices->job.context.cluster->pods, &tracked->subscription);
        (remove_orphans ? packer_remove : packer_leave)(tracked->packer);
    }
    tracked->stale = false;
}

static void set_hinted(struct tracked *tracked, bool hinted)
{
    if (hinted && !tracked->prev) {
        DL_APPEND(tracked->slices->hinted, tracked);
    } else if (!hinted && tracked->prev) {
        DL_DELETE(tracked->slices->hinted, tracked);
        tracked->prev = NULL;
    }
}

static void forget(struct tracked *tracked)
{
    set_hinted(tracked, false);
    worklist_remove(&tracked->slices->services, &tracked->work);
    pods_unsubscribe(&tracked->slices->job.context.cluster->pods, &tracked->subscription);
    packer_close(tracked->packer);
    free(tracked);
}

static struct tracked *find(const struct slices *slices, const char *namespace, const char *name)
{
    struct work *work = worklist_find(&slices->services, namespace, name);

    return work ? OWNER_OF(work, struct tracked, work) : NULL;
}

static void service_changed(struct slices *slices, const struct change *change)
{
    struct tracked *tracked = find(slices, change->id.namespace, change->id.name);

    if (!change->json) {
        if (tracked)
            forget(tracked);
        return;
    }
    if (!tracked) {
        tracked = xcalloc(1, sizeof *tracked);
        tracked->slices = slices;
        tracked->service = change->service;
        tracked->subscription.changed = pod_changed;
        tracked->packer = packer_open(slices->packing, change->id.namespace, change->id.name);
        worklist_add(&slices->services, &tracked->work, &change->id);
    }
    set_hinted(tracked, change->service->auto_hints);
    tracked->stale = true;
    enqueue(tracked);
}

/* Another writer's choice of hints may be as good as ours. */
static void slice_changed(struct slices *slices, const struct change *change)
{
    struct tracked *tracked;

    packing_seen(slices->packing, &change->id, change->json);
    if (!slices->hinted)
        return;
    tracked =
        find(slices, change->id.namespace,
             json_text(json_at(json_tree(change->id.metadata), "labels"), LABEL_SERVICE_NAME));
    if (tracked && tracked->service->auto_hints && packer_has_news(tracked->packer))
        enqueue(tracked);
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
    struct tracked *tracked;

    if (!slices->hinted || slices->measured == cluster->capacity_changes + 1)
        return;
    slices->measured = cluster->capacity_changes + 1;
    zones_measure(&slices->zones, cluster);
    if (slices->zones.hash != before)
        DL_FOREACH(slices->hinted, tracked)
            enqueue(tracked);
}

static void flush(struct job *job)
{
    struct slices *slices = OWNER_OF(job, struct slices, job);

    follow_capacity(slices);
    worklist_run(&slices->services, sync_service);
    packing_flush(slices->packing);
}

static struct job *create(const struct job_context *context, struct error *err)
{
    const struct packing_rules rules = { .manager = context->manager,
                                         .owner_kind = KIND_SERVICE,
                                         .max_endpoints = context->max_endpoints,
                                         .sweeps = true };
    struct slices *slices = xcalloc(1, sizeof *slices);

    (void)err;
    slices->packing = packing_new(&rules, context->sink);
    return &slices->job;
}

static void destroy(struct job *job)
{
    struct slices *slices = OWNER_OF(job, struct slices, job);
    struct work *work, *next;

    HASH_ITER(hh, slices->services.by_key, work, next)
        forget(OWNER_OF(work, struct tracked, work));
    zones_clear(&slices->zones);
    packing_free(slices->packing);
    free(slices);
}

const struct job_type slices_job = {
    .name = "slices",
    .summary = "EndpointSlices for Services with a selector",
    .upstream_manager = "endpointslice-controller.k8s.io",
    .needs = KIND_BIT(KIND_SERVICE) | KIND_BIT(KIND_POD) | KIND_BIT(KIND_NODE),
    .reads = KIND_BIT(KIND_SLICE),
    .options = options,
    .only_packs = true,
    .create = create,
    .seen = seen,
    .flush = flush,
    .destroy = destroy,
};
