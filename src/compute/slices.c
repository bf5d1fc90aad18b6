/* The slices job: what Kubernetes' EndpointSlice controller does. */
#include "job.h"
#include "membership.h"
#include "packing.h"
#include "trigger.h"

struct slices {
    struct job job;
    struct packing *packing;
    struct tracked *by_service, *queue;
};

/* One Service. */
struct tracked {
    UT_hash_handle hh;
    struct tracked *prev, *next; /* in the queue for the next flush */
    struct slices *slices;
    const struct service *service;
    struct subscription subscription;
    struct packer *packer;
    struct trigger trigger;
    char *synced_uid; /* of the Service when its endpoints were last stated whole */
    bool queued;
    bool stale; /* the Service changed, so all of its pods are looked at again */
};

static bool remove_orphans;

static const struct opt options[] = { { "remove-without-selector", NULL,
                                        "slices: remove those of a Service that lost its selector",
                                        .flag = &remove_orphans },
                                      { 0 } };

static void enqueue(struct tracked *tracked)
{
    if (!tracked->queued)
        DL_APPEND(tracked->slices->queue, tracked);
    tracked->queued = true;
}

static uint64_t endpoint_id(const struct pod *pod, enum family family)
{
    return hash_number(hash_text(0, pod->name), family);
}

static void state_pod(const struct tracked *tracked, const struct pod *pod, bool selected)
{
    const struct scratch_mark mark = scratch_mark();
    const struct cluster *cluster = tracked->slices->job.context.cluster;
    const struct member member = member_of(cluster, tracked->service, pod);

    for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++) {
        if (selected && standing_is_listed(member_standing(&member, family))) {
            const struct endpoint endpoint = member_endpoint(&member, family);

            packer_put(tracked->packer, endpoint_id(pod, family), &endpoint, member_ports(&member));
        } else {
            packer_drop(tracked->packer, endpoint_id(pod, family));
        }
    }
    scratch_release(mark);
}

static void pod_changed(struct subscription *subscription, const struct pod *before,
                        const struct pod *after)
{
    struct tracked *tracked = OWNER_OF(subscription, struct tracked, subscription);

    trigger_note_pod(&tracked->trigger, before, after);
    if (!tracked->stale)
        state_pod(tracked, after ? after : before, after != NULL);
    enqueue(tracked);
}

static void state_service(struct tracked *tracked)
{
    const struct service *service = tracked->service;
    struct pods *pods = &tracked->slices->job.context.cluster->pods;
    const struct pod_list selected = pods_matching(pods, service->namespace, &service->selector);
    const bool first = text_replace(&tracked->synced_uid, service->uid);

    packer_want(tracked->packer, &(struct slice_template){
                                     .owner_uid = service->uid,
                                     .labels = service_endpoint_labels(service),
                                     .placeholders = service->families,
                                     .terminating = service->terminating,
                                 });
    packer_mark(tracked->packer);
    for (size_t i = 0; i < selected.count; i++) {
        if (!first && pod_first_miss(selected.items[i], &tracked->subscription.selector))
            trigger_note_pod(&tracked->trigger, NULL, selected.items[i]);
        state_pod(tracked, selected.items[i], true);
    }
    packer_sweep(tracked->packer);
    /* After a restart the Service's age says nothing about why a slice is written. */
    if (first && !packer_is_published(tracked->packer))
        trigger_note_creation(&tracked->trigger, service);
    pods_subscribe(pods, &tracked->subscription, service->namespace, &service->selector);
}

static void sync_service(struct tracked *tracked)
{
    if (service_selects_pods(tracked->service)) {
        if (tracked->stale)
            state_service(tracked);
        packer_stamp(tracked->packer, trigger_take(&tracked->trigger));
    } else {
        pods_unsubscribe(&tracked->slices->job.context.cluster->pods, &tracked->subscription);
        (remove_orphans ? packer_remove : packer_leave)(tracked->packer);
    }
    tracked->stale = false;
}

static void forget(struct slices *slices, struct tracked *tracked)
{
    if (tracked->queued)
        DL_DELETE(slices->queue, tracked);
    HASH_DEL(slices->by_service, tracked);
    pods_unsubscribe(&slices->job.context.cluster->pods, &tracked->subscription);
    packer_close(tracked->packer);
    free(tracked->synced_uid);
    free(tracked);
}

static void service_changed(struct slices *slices, const struct service *service, bool deleted)
{
    struct tracked *tracked;

    HASH_FIND_STR(slices->by_service, service->key, tracked);
    if (deleted) {
        if (tracked)
            forget(slices, tracked);
        return;
    }
    if (!tracked) {
        tracked = xcalloc(1, sizeof *tracked);
        tracked->slices = slices;
        tracked->service = service;
        tracked->subscription.changed = pod_changed;
        tracked->packer = packer_open(slices->packing, service->namespace, service->name);
        TABLE_ADD(slices->by_service, service->key, tracked);
    }
    tracked->stale = true;
    enqueue(tracked);
}

static void seen(struct job *job, const struct change *change)
{
    struct slices *slices = OWNER_OF(job, struct slices, job);

    if (change->service)
        service_changed(slices, change->service, !change->json);
    else if (change->id.kind == KIND_SLICE)
        packing_seen(slices->packing, &change->id, change->json);
}

static void flush(struct job *job)
{
    struct slices *slices = OWNER_OF(job, struct slices, job);

    while (slices->queue) {
        const struct scratch_mark mark = scratch_mark();
        struct tracked *tracked = slices->queue;

        DL_DELETE(slices->queue, tracked);
        tracked->queued = false;
        sync_service(tracked);
        scratch_release(mark);
    }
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
    struct tracked *tracked, *next;

    HASH_ITER(hh, slices->by_service, tracked, next)
        forget(slices, tracked);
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
    .create = create,
    .seen = seen,
    .flush = flush,
    .destroy = destroy,
};
