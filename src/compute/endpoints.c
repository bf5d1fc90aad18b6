/* The endpoints job: what Kubernetes' Endpoints controller does. */
#include "job.h"
#include "membership.h"
#include "names.h"
#include "subsets.h"
#include "trigger.h"
#include "worklist.h"

#define UPSTREAM_MANAGER "endpoint-controller"
#define ANNOTATION_OVER_CAPACITY "endpoints.kubernetes.io/over-capacity"

struct endpoints {
    struct job job;
    struct worklist names;
};

/* Whose a live Endpoints object is. */
enum holder { HOLDER_ABSENT, HOLDER_NOBODY, HOLDER_US, HOLDER_OTHER_MANAGER, HOLDER_OTHER_JOB };

/* One name: a Service, an Endpoints object, or both. */
struct tracked {
    struct work work;
    struct endpoints *job;
    struct subscription subscription;
    struct trigger trigger;
    bool stale; /* the Service changed */

    enum holder holder;
    char *live_uid, *live_manager;
    char *live_subsets; /* JSON */

    enum { TOLD_NOTHING, TOLD_APPLY, TOLD_REMOVE, TOLD_OF_CLASH } told;
    uint64_t told_subsets, told_labels;
    uint64_t own_subsets; /* the hash of the wanted subsets in our own order */
    bool adopted;         /* they were announced in someone else's */
};

static void pod_changed(struct subscription *subscription, const struct pod *before,
                        const struct pod *after)
{
    struct tracked *tracked = OWNER_OF(subscription, struct tracked, subscription);

    trigger_note_pod(&tracked->trigger, before, after);
    if (before != after) /* Nodes are not consulted */
        worklist_enqueue(&tracked->job->names, &tracked->work);
}

static struct subsets wanted_subsets(const struct cluster *cluster, const struct service *service,
                                     struct pod_list pods)
{
    struct offer *offers = scratch_array(pods.count, sizeof *offers);
    struct port_memo memo = { 0 };
    size_t count = 0;

    for (size_t i = 0; i < pods.count; i++) {
        const struct member member = member_of(cluster, service, pods.items[i]);
        const enum family family = member_legacy_family(&member);
        const struct ports ports = member_ports_shared(&member, &memo);

        if (member_in_legacy(&member, family, ports))
            offers[count++] = (struct offer){ member_endpoint(&member, family), ports };
    }
    return subsets_pack(offers, count);
}

struct rendering {
    const char *text;
    uint64_t hash;
    bool truncated;
};

static struct rendering render(struct subsets subsets, struct subsets model)
{
    const struct subsets ordered = subsets_ordered_like(subsets, model);
    const bool truncated = subsets_truncate(ordered);
    const char *text = subsets_text(ordered);

    return (struct rendering){ text, hash_number(hash_text(0, text), truncated), truncated };
}

/* Upstream's order comes from hashes of Go values, so it can only be copied. That happens once for
 * each content: following every echo could swap two orders back and forth for ever. False if what
 * was announced stands. */
static bool choose_order(struct tracked *tracked, struct subsets subsets, struct rendering *chosen)
{
    struct rendering theirs;

    *chosen = render(subsets, (struct subsets){ 0 });
    if (chosen->hash == tracked->own_subsets && tracked->adopted && !tracked->stale)
        return false;
    tracked->own_subsets = chosen->hash;
    tracked->adopted = false;
    if (!tracked->live_subsets)
        return true;
    theirs = render(subsets, subsets_read(json_tree(span_of(tracked->live_subsets))));
    if (theirs.hash != chosen->hash && strcmp(theirs.text, tracked->live_subsets) == 0) {
        *chosen = theirs;
        tracked->adopted = true;
    }
    return true;
}

static const char *labels_text(const struct tracked *tracked, const struct service *service)
{
    cJSON *labels = service_endpoint_labels(service);
    struct buf text = { 0 };

    json_set(labels, LABEL_ENDPOINTS_MANAGER,
             cJSON_CreateString(tracked->job->job.context.manager));
    json_add_tree(&text, labels);
    return buf_to_scratch(&text);
}

static void put_apply(const struct tracked *tracked, const char *labels, const char *stamp,
                      struct rendering subsets)
{
    struct sink *sink = tracked->job->job.context.sink;
    struct buf *out = sink_open(sink, RECORD_APPLY);

    if (!subsets.truncated)
        json_put_raw(out, "unset", span_of("[\"" ANNOTATION_OVER_CAPACITY "\"]"));
    buf_add(out, ",\"object\":{\"apiVersion\":\"v1\",\"kind\":\"Endpoints\",\"metadata\":{");
    json_put_string(out, "name", tracked->work.name);
    json_put_string(out, "namespace", tracked->work.namespace);
    json_put_raw(out, "labels", span_of(labels));
    if (stamp || subsets.truncated) {
        json_open(out, "annotations", '{');
        json_put_string(out, ANNOTATION_TRIGGER_TIME, stamp);
        json_put_string(out, ANNOTATION_OVER_CAPACITY, subsets.truncated ? "truncated" : NULL);
        json_close(out, '}');
    }
    json_close(out, '}');
    json_put_raw(out, "subsets", span_of(subsets.text));
    json_close(out, '}');
    sink_close(sink);
}

static void maintain(struct tracked *tracked, const struct service *service)
{
    struct cluster *cluster = tracked->job->job.context.cluster;
    const struct pod_list pods =
        pods_matching(&cluster->pods, service->namespace, &service->selector);
    const char *labels = labels_text(tracked, service), *stamp;
    struct rendering subsets;

    tracked->stale = tracked->stale || tracked->told != TOLD_APPLY;
    if (tracked->stale) {
        trigger_note_service(&tracked->trigger, service, tracked->holder == HOLDER_US);
        trigger_note_joiners(&tracked->trigger, &tracked->subscription, pods);
        pods_subscribe(&cluster->pods, &tracked->subscription, service->namespace,
                       &service->selector);
    }
    stamp = trigger_take(&tracked->trigger);
    if (!choose_order(tracked, wanted_subsets(cluster, service, pods), &subsets))
        return;
    if (tracked->told != TOLD_APPLY || tracked->told_subsets != hash_text(0, subsets.text) ||
        tracked->told_labels != hash_text(subsets.truncated, labels))
        put_apply(tracked, labels, stamp, subsets);
    tracked->told = TOLD_APPLY;
    tracked->told_subsets = hash_text(0, subsets.text);
    tracked->told_labels = hash_text(subsets.truncated, labels);
}

static void report_clash(struct tracked *tracked, const struct service *service)
{
    const struct identity id =
        object_named(KIND_SERVICE, service->namespace, service->name, service->uid);
    const char *message = scratch_printf(
        "its Endpoints are left to \"%s\", which manages them; to take over, "
        "stop that and use --manager %s",
        tracked->live_manager,
        strcmp(tracked->live_manager, UPSTREAM_MANAGER) ? tracked->live_manager : "upstream");

    sink_event(tracked->job->job.context.sink, &id,
               &(struct notice){ true, "EndpointsManagedElsewhere", message });
    tracked->told = TOLD_OF_CLASH;
}

/* Only what bears our name is removed, and only with its uid: anything else may be hand-made. */
static void let_go(struct tracked *tracked, const struct service *service)
{
    const struct job_context *context = &tracked->job->job.context;
    const bool remove = !service && tracked->holder == HOLDER_US;
    const bool clash =
        service && service_selects_pods(service) && tracked->holder == HOLDER_OTHER_MANAGER;
    const struct identity id = object_named(KIND_ENDPOINTS, tracked->work.namespace,
                                            tracked->work.name, remove ? tracked->live_uid : NULL);

    pods_unsubscribe(&context->cluster->pods, &tracked->subscription);
    if (remove)
        sink_remove(context->sink, &id);
    else if (tracked->told == TOLD_APPLY ||
             (tracked->told == TOLD_REMOVE && tracked->holder != HOLDER_ABSENT))
        sink_release(context->sink, &id);
    if (!clash)
        tracked->told = remove ? TOLD_REMOVE : TOLD_NOTHING;
    else if (tracked->told != TOLD_OF_CLASH)
        report_clash(tracked, service);
}

static void forget(struct tracked *tracked)
{
    worklist_remove(&tracked->job->names, &tracked->work);
    pods_unsubscribe(&tracked->job->job.context.cluster->pods, &tracked->subscription);
    free(tracked->live_uid);
    free(tracked->live_manager);
    free(tracked->live_subsets);
    free(tracked);
}

static void sync_name(struct work *work)
{
    struct tracked *tracked = OWNER_OF(work, struct tracked, work);
    const struct service *service =
        cluster_service(tracked->job->job.context.cluster, work->namespace, work->name);

    if (service && service_selects_pods(service) && tracked->holder < HOLDER_OTHER_MANAGER)
        maintain(tracked, service);
    else
        let_go(tracked, service);
    tracked->stale = false;
    if (!service && tracked->holder == HOLDER_ABSENT)
        forget(tracked);
}

static enum holder holder_of(const cJSON *metadata, const char *manager)
{
    const cJSON *labels = json_object(metadata, "labels");
    const char *name = json_filled(labels, LABEL_ENDPOINTS_MANAGER);

    if (!metadata)
        return HOLDER_ABSENT;
    if (json_get(labels, LABEL_JOB) || is_leader_record(metadata))
        return HOLDER_OTHER_JOB;
    if (!name)
        return HOLDER_NOBODY;
    return strcmp(name, manager) == 0 ? HOLDER_US : HOLDER_OTHER_MANAGER;
}

/* Reports whether it can change what is wanted. The echo of our own write cannot. */
static bool take_live(struct tracked *tracked, const struct change *change)
{
    const cJSON *metadata = json_get(change->json, "metadata");
    const char *subsets = subsets_text(subsets_read(json_array(change->json, "subsets")));

    tracked->holder = holder_of(metadata, tracked->job->job.context.manager);
    text_replace(&tracked->live_uid, change->id.uid);
    text_replace(&tracked->live_manager,
                 json_filled(json_get(metadata, "labels"), LABEL_ENDPOINTS_MANAGER));
    text_replace(&tracked->live_subsets, change->json ? subsets : NULL);
    return tracked->told != TOLD_APPLY || tracked->holder != HOLDER_US ||
           tracked->told_subsets != hash_text(0, subsets);
}

static void seen(struct job *job, const struct change *change)
{
    struct endpoints *endpoints = OWNER_OF(job, struct endpoints, job);
    struct tracked *tracked;
    struct work *work;

    if (change->id.kind == KIND_POD)
        return;
    work = worklist_find(&endpoints->names, change->id.namespace, change->id.name);
    tracked = work ? OWNER_OF(work, struct tracked, work) : xcalloc(1, sizeof *tracked);
    if (!work) {
        tracked->job = endpoints;
        tracked->subscription.changed = pod_changed;
        worklist_add(&endpoints->names, &tracked->work, &change->id);
    }
    if (change->id.kind == KIND_SERVICE)
        tracked->stale = true;
    if (change->id.kind == KIND_SERVICE || take_live(tracked, change))
        worklist_enqueue(&endpoints->names, &tracked->work);
}

static void flush(struct job *job)
{
    worklist_run(&OWNER_OF(job, struct endpoints, job)->names, sync_name);
}

static struct job *create(const struct job_context *context, struct error *err)
{
    struct endpoints *endpoints = xcalloc(1, sizeof *endpoints);

    (void)context;
    (void)err;
    return &endpoints->job;
}

static void destroy(struct job *job)
{
    struct endpoints *endpoints = OWNER_OF(job, struct endpoints, job);
    struct work *work, *next;

    HASH_ITER(hh, endpoints->names.by_key, work, next)
        forget(OWNER_OF(work, struct tracked, work));
    free(endpoints);
}

const struct job_type endpoints_job = {
    .name = "endpoints",
    .summary = "legacy Endpoints for Services with a selector",
    .upstream_manager = UPSTREAM_MANAGER,
    .needs = KIND_BIT(KIND_SERVICE) | KIND_BIT(KIND_POD),
    .reads = KIND_BIT(KIND_ENDPOINTS),
    .create = create,
    .seen = seen,
    .flush = flush,
    .destroy = destroy,
};
