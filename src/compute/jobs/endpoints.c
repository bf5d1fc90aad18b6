/* The endpoints job: what Kubernetes' Endpoints controller does. */
#include "cluster/membership.h"
#include "compute/job.h"
#include "compute/jobs/trigger.h"
#include "compute/object_table.h"
#include "k8s/labels.h"
#include "k8s/subsets.h"

#define UPSTREAM_MANAGER "endpoint-controller"
#define ANNOTATION_OVER_CAPACITY "endpoints.kubernetes.io/over-capacity"

struct endpoints {
    struct job job;
    struct object_table names;
};

/* Who manages a live Endpoints object. */
enum holder { HOLDER_ABSENT, HOLDER_NOBODY, HOLDER_US, HOLDER_OTHER_MANAGER, HOLDER_OTHER_JOB };

/* The state for one namespace and name, which may have a Service, an Endpoints object, or both. */
struct endpoints_service {
    struct object_entry work;
    struct endpoints *job;
    struct subscription subscription;
    struct trigger trigger;
    bool stale; /* the Service changed */

    enum holder holder;
    char *live_uid, *live_manager;
    char *live_subsets; /* JSON */

    enum { EMITTED_NOTHING, EMITTED_APPLY, EMITTED_REMOVE, EMITTED_CONFLICT } emitted;
    uint64_t emitted_subsets, emitted_labels;
    uint64_t own_subsets; /* the hash of the wanted subsets in our own order */
    bool adopted;         /* the subsets were emitted in the live object's order */
};

static void pod_changed(struct subscription *subscription, const struct pod *before,
                        const struct pod *after)
{
    struct endpoints_service *entry =
        OWNER_OF(subscription, struct endpoints_service, subscription);

    trigger_add_pod(&entry->trigger, before, after);
    if (before != after) /* Nodes are not consulted */
        object_table_enqueue(&entry->job->names, &entry->work);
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

/* Chooses the order of the subsets. Kubernetes' controller orders them by hashes of Go values, so
 * we can only copy its order from the live object. That is done once for each content, since
 * following every watch event could swap two orders back and forth for ever. Returns false if the
 * subsets last emitted are still right. */
static bool choose_order(struct endpoints_service *entry, struct subsets subsets,
                         struct rendering *chosen)
{
    struct rendering theirs;

    *chosen = render(subsets, (struct subsets){ 0 });
    if (chosen->hash == entry->own_subsets && entry->adopted && !entry->stale)
        return false;
    entry->own_subsets = chosen->hash;
    entry->adopted = false;
    if (!entry->live_subsets)
        return true;
    theirs = render(subsets, subsets_read(json_tree(span_of(entry->live_subsets))));
    if (theirs.hash != chosen->hash && strcmp(theirs.text, entry->live_subsets) == 0) {
        *chosen = theirs;
        entry->adopted = true;
    }
    return true;
}

static const char *labels_text(const struct endpoints_service *entry, const struct service *service)
{
    cJSON *labels = service_endpoint_labels(service);

    json_set(labels, LABEL_ENDPOINTS_MANAGER, cJSON_CreateString(entry->job->job.context.manager));
    return json_print(labels);
}

static void put_apply(const struct endpoints_service *entry, const char *labels,
                      const char *trigger_time, struct rendering subsets)
{
    struct emitter *emitter = entry->job->job.context.emitter;
    struct buf *out = emit_begin(emitter, RECORD_APPLY);

    if (!subsets.truncated)
        json_put_raw(out, "unset", span_of("[\"" ANNOTATION_OVER_CAPACITY "\"]"));
    buf_add(out, ",\"object\":{\"apiVersion\":\"v1\",\"kind\":\"Endpoints\",\"metadata\":{");
    json_put_string(out, "name", entry->work.name);
    json_put_string(out, "namespace", entry->work.namespace);
    json_put_raw(out, "labels", span_of(labels));
    if (trigger_time || subsets.truncated) {
        json_open(out, "annotations", '{');
        json_put_string(out, ANNOTATION_TRIGGER_TIME, trigger_time);
        json_put_string(out, ANNOTATION_OVER_CAPACITY, subsets.truncated ? "truncated" : NULL);
        json_close(out, '}');
    }
    json_close(out, '}');
    json_put_raw(out, "subsets", span_of(subsets.text));
    json_close(out, '}');
    emit_end(emitter);
}

static void maintain(struct endpoints_service *entry, const struct service *service)
{
    struct cluster *cluster = entry->job->job.context.cluster;
    const struct pod_list pods =
        pods_matching(&cluster->pods, service->namespace, &service->selector);
    const char *labels = labels_text(entry, service), *trigger_time;
    struct rendering subsets;

    entry->stale = entry->stale || entry->emitted != EMITTED_APPLY;
    if (entry->stale) {
        trigger_add_service(&entry->trigger, service, entry->holder == HOLDER_US);
        trigger_add_joiners(&entry->trigger, &entry->subscription, pods);
        pods_subscribe(&cluster->pods, &entry->subscription, service->namespace,
                       &service->selector);
    }
    trigger_time = trigger_take(&entry->trigger);
    if (!choose_order(entry, wanted_subsets(cluster, service, pods), &subsets))
        return;
    if (entry->emitted != EMITTED_APPLY || entry->emitted_subsets != hash_text(0, subsets.text) ||
        entry->emitted_labels != hash_text(subsets.truncated, labels))
        put_apply(entry, labels, trigger_time, subsets);
    entry->emitted = EMITTED_APPLY;
    entry->emitted_subsets = hash_text(0, subsets.text);
    entry->emitted_labels = hash_text(subsets.truncated, labels);
}

static void report_clash(struct endpoints_service *entry, const struct service *service)
{
    const struct identity id =
        object_named(KIND_SERVICE, service->namespace, service->name, service->uid);
    const char *message = scratch_printf(
        "its Endpoints are left to \"%s\", which manages them; to take over, "
        "stop that and use --manager %s",
        entry->live_manager,
        strcmp(entry->live_manager, UPSTREAM_MANAGER) ? entry->live_manager : "upstream");

    emit_event(entry->job->job.context.emitter, &id,
               &(struct event_text){ true, "EndpointsManagedElsewhere", message });
    entry->emitted = EMITTED_CONFLICT;
}

/* Only an object with our managed-by label is removed, and the REMOVE names its uid. Any other
 * object may be hand-made. */
static void stop_managing(struct endpoints_service *entry, const struct service *service)
{
    const struct job_context *context = &entry->job->job.context;
    const bool remove = !service && entry->holder == HOLDER_US;
    const bool clash =
        service && service_selects_pods(service) && entry->holder == HOLDER_OTHER_MANAGER;
    const struct identity id = object_named(KIND_ENDPOINTS, entry->work.namespace, entry->work.name,
                                            remove ? entry->live_uid : NULL);

    pods_unsubscribe(&context->cluster->pods, &entry->subscription);
    if (remove)
        emit_remove(context->emitter, &id);
    else if (entry->emitted == EMITTED_APPLY ||
             (entry->emitted == EMITTED_REMOVE && entry->holder != HOLDER_ABSENT))
        emit_release(context->emitter, &id);
    if (!clash)
        entry->emitted = remove ? EMITTED_REMOVE : EMITTED_NOTHING;
    else if (entry->emitted != EMITTED_CONFLICT)
        report_clash(entry, service);
}

static void forget(struct endpoints_service *entry)
{
    object_table_remove(&entry->job->names, &entry->work);
    pods_unsubscribe(&entry->job->job.context.cluster->pods, &entry->subscription);
    free(entry->live_uid);
    free(entry->live_manager);
    free(entry->live_subsets);
    free(entry);
}

static void sync_name(struct object_entry *work)
{
    struct endpoints_service *entry = OWNER_OF(work, struct endpoints_service, work);
    const struct service *service =
        cluster_service(entry->job->job.context.cluster, work->namespace, work->name);

    if (service && service_selects_pods(service) && entry->holder < HOLDER_OTHER_MANAGER)
        maintain(entry, service);
    else
        stop_managing(entry, service);
    entry->stale = false;
    if (!service && entry->holder == HOLDER_ABSENT)
        forget(entry);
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

/* Records the live object. Returns whether that can change the desired one, which the watch event
 * for our own write cannot. */
static bool update_live(struct endpoints_service *entry, const struct change *change)
{
    const cJSON *metadata = json_get(change->json, "metadata");
    const char *subsets = subsets_text(subsets_read(json_array(change->json, "subsets")));

    entry->holder = holder_of(metadata, entry->job->job.context.manager);
    text_replace(&entry->live_uid, change->id.uid);
    text_replace(&entry->live_manager,
                 json_filled(json_get(metadata, "labels"), LABEL_ENDPOINTS_MANAGER));
    text_replace(&entry->live_subsets, change->json ? subsets : NULL);
    return entry->emitted != EMITTED_APPLY || entry->holder != HOLDER_US ||
           entry->emitted_subsets != hash_text(0, subsets);
}

static void seen(struct job *job, const struct change *change)
{
    struct endpoints *endpoints = OWNER_OF(job, struct endpoints, job);
    struct endpoints_service *entry;
    struct object_entry *work;

    if (change->id.kind == KIND_POD)
        return;
    work = object_table_find(&endpoints->names, change->id.namespace, change->id.name);
    entry = work ? OWNER_OF(work, struct endpoints_service, work) : xcalloc(1, sizeof *entry);
    if (!work) {
        entry->job = endpoints;
        entry->subscription.changed = pod_changed;
        object_table_add(&endpoints->names, &entry->work, &change->id);
    }
    if (change->id.kind == KIND_SERVICE)
        entry->stale = true;
    if (change->id.kind == KIND_SERVICE || update_live(entry, change))
        object_table_enqueue(&endpoints->names, &entry->work);
}

static void flush(struct job *job)
{
    object_table_run(&OWNER_OF(job, struct endpoints, job)->names, sync_name);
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
    struct object_entry *work, *next;

    HASH_ITER(hh, endpoints->names.by_key, work, next)
        forget(OWNER_OF(work, struct endpoints_service, work));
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
