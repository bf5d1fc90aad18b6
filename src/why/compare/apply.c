#include "why/compare/apply.h"

#include "why/compare/merge.h"
#include "why/model/label_selector.h"
#include "why/model/published.h"
#include "why/path/routing.h"
#include "why/path/subject.h"

#define LONG_AGO "1970-01-01T00:00:01Z"

enum { DEEPEST_OWNER = 3 };

struct manifest_apply {
    struct model *after;
    const struct model *before, *manifests;
    bool prune;
    struct texts *notes;
    struct item_index releases;   /* the names of the Helm releases that the manifests belong to */
    struct item_index moved_pods; /* pods that come, go, or get other labels or ports */
};

/* The workload at the top of a pod's owners, or the pod itself if the model has no owner of it. */
static const struct item *top_owner(const struct model *model, const struct item *item)
{
    for (int depth = 0; depth < DEEPEST_OWNER && model_owner(model, item); depth++)
        item = model_owner(model, item);
    return item;
}

/* The text need not name the namespace. Gives NULL if the text is no object. */
static const struct item *put(struct model *model, const char *text, const char *namespace,
                              struct origin origin)
{
    struct identity id;
    enum api_kind kind;

    if (!model_identify(span_of(text), &id, &kind))
        return NULL;
    id.namespace = namespace;
    return model_put(model, &id, span_of(text), origin);
}

static void remove_like(struct model *model, const struct item *item)
{
    model_delete(model, &(struct identity){ .kind_name = item->kind_name,
                                            .namespace = item->namespace,
                                            .name = item->name });
}

static void mark_moved(struct manifest_apply *a, const struct item *pod)
{
    item_index_add(&a->moved_pods, table_key(pod->namespace, pod->name),
                   (struct indexed_item){ .item = pod });
}

/* The older of two equal rules wins, so a route in the old manifests is given a creation time. */
static const char *text_to_copy(const struct model *model, const struct item *item)
{
    cJSON *json;

    if (item->publication)
        return published_text_in_force(model, item);
    if (item->is_deployed || !api_kinds[item->kind].is_scanned || item->kind == API_SERVICE)
        return item->text;
    json = json_tree(span_of(item->text));
    json_set(json_ensure_object(json, "metadata"), "creationTimestamp",
             cJSON_CreateString(LONG_AGO));
    return json_print(json);
}

static const char *release_of(const struct item *item)
{
    const char *name =
        json_filled(json_get(item_metadata(item), "labels"), "app.kubernetes.io/instance");

    return name ? name : item_annotation(item, "meta.helm.sh/release-name");
}

/* In a cluster, pruning spares what controllers make, what belongs to another release, and the
 * kinds that hold data or often come from elsewhere. */
static bool is_pruned(const struct manifest_apply *a, const struct item *item)
{
    const bool is_route = api_kinds[item->kind].is_scanned;
    const char *release;

    if (!a->prune || model_counterpart(a->manifests, item))
        return false;
    if (!a->before->has_deployed)
        return true;
    if (json_get(item_metadata(item), "ownerReferences") || item->publication ||
        api_kinds[item->kind].is_metadata_only || item->kind == API_POD ||
        item->kind == API_EVENT || item->kind == API_CLAIM ||
        strcmp(item->key, "default/kubernetes/Service") == 0)
        return false;
    release = release_of(item);
    if (release ? !item_index_find(&a->releases, release) : !*item->namespace)
        return false;
    return *item->namespace ? model_has_namespace(a->manifests, item->namespace) : is_route;
}

/* Selectors may overlap, so a pod must also have the workload as its owner. A pod whose owner is
 * not in the model must have all the labels of the workload's template instead. */
static struct item_array pods_of(const struct model *model, const struct item *workload)
{
    const cJSON *json = item_json(workload);
    struct selector selector = { 0 }, labels = { 0 };
    struct pod_list pods = { 0 };
    struct item_array found;

    selector_add_map(&labels, json_at(template_of(json), "metadata.labels"));
    label_selector_read(json_at(json, "spec.selector"), &selector);
    if (labels.count)
        pods = pods_matching(&model->cluster.pods, workload->namespace,
                             selector.count ? &selector : &labels);
    found = (struct item_array){ scratch_array(pods.count, sizeof *found.items) };
    for (size_t i = 0; i < pods.count; i++) {
        const struct item *pod =
            model_find(model, API_POD, workload->namespace, pods.items[i]->name);
        const struct item *owner = top_owner(model, pod);

        if (owner == workload || (owner == pod && !pod_first_miss(pod->pod, &labels)))
            found.items[found.count++] = pod;
    }
    selector_free(&selector);
    selector_free(&labels);
    return found;
}

static void remove_pods(struct manifest_apply *a, const struct item *workload)
{
    const struct item_array pods = pods_of(a->before, workload);

    for (size_t i = 0; i < pods.count; i++) {
        mark_moved(a, pods.items[i]);
        remove_like(a->after, pods.items[i]);
    }
}

/* Kubernetes deletes the ReplicaSets of a Deployment together with it. */
static void remove_replica_sets(struct manifest_apply *a, const struct item *workload)
{
    for (const struct item_link *l = model_children(a->before, API_REPLICA_SET, workload->kind_name,
                                                    workload->namespace, workload->name);
         l; l = l->next)
        remove_like(a->after, l->item);
}

static void note_if_moved(struct manifest_apply *a, const struct item *old,
                          const struct item *updated)
{
    if (!updated || !updated->pod || !old->pod ||
        old->pod->ports->hash != updated->pod->ports->hash ||
        !cJSON_Compare(json_get(item_metadata(old), "labels"),
                       json_get(item_metadata(updated), "labels"), true))
        mark_moved(a, old);
}

/* Gives a workload that has no pods yet one ready pod, which has no address and no node. */
static void start_pod(struct manifest_apply *a, const struct item *workload)
{
    const char *name = scratch_printf("%s%s", workload->name,
                                      workload->kind == API_POD            ? ""
                                      : workload->kind == API_STATEFUL_SET ? "-0"
                                                                           : "-new");
    cJSON *pod = json_tree(span_of("{\"apiVersion\":\"v1\",\"kind\":\"Pod\",\"status\":{\"phase\":"
                                   "\"Running\",\"conditions\":[{\"type\":\"Ready\",\"status\":"
                                   "\"True\"}]}}"));
    cJSON *metadata = json_ensure_object(pod, "metadata");
    const cJSON *json = item_json(workload);
    const struct item *started;

    json_set(metadata, "name", cJSON_CreateString(name));
    if (workload->kind != API_POD)
        json_set(
            metadata, "ownerReferences",
            json_tree(span_of(scratch_printf("[{\"controller\":true,\"kind\":%s,\"name\":%s}]",
                                             json_print(cJSON_CreateString(workload->kind_name)),
                                             json_print(cJSON_CreateString(workload->name))))));
    if (workload->kind == API_STATEFUL_SET)
        json_set(json_ensure_object(metadata, "labels"), "statefulset.kubernetes.io/pod-name",
                 cJSON_CreateString(name));
    started = put(a->after, json_print(merged_pod(pod, NULL, template_of(json))),
                  workload->namespace, workload->origin);
    if (started)
        mark_moved(a, started);
}

static int64_t replicas_of(const struct item *workload)
{
    return workload ? json_int(parsed_of(workload).spec, "replicas", 1) : 0;
}

/* The new pods are taken to be as healthy as those that they replace. */
static void roll_out(struct manifest_apply *a, const struct item *old, const struct item *updated)
{
    const struct item_array pods =
        old && old->is_template ? pods_of(a->before, old) : (struct item_array){ 0 };
    const cJSON *old_template = template_of(parsed_of(old).json);
    const cJSON *new_template = template_of(item_json(updated));

    if (!replicas_of(updated)) {
        if (old)
            remove_pods(a, old);
        return;
    }
    if (!pods.count && !replicas_of(old))
        start_pod(a, updated);
    for (size_t i = 0; i < pods.count; i++) {
        const cJSON *pod = merged_pod(item_json(pods.items[i]), old_template, new_template);

        note_if_moved(a, pods.items[i],
                      put(a->after, json_print(pod), updated->namespace, updated->origin));
    }
}

static void check_selector(struct manifest_apply *a, const struct item *old,
                           const struct item *updated)
{
    const cJSON *selector = json_get(parsed_of(updated).spec, "selector");
    const cJSON *old_selector = json_get(parsed_of(old).spec, "selector");
    const char *flaw = NULL;

    if (!json_includes(json_at(template_of(item_json(updated)), "metadata.labels"),
                       json_get(selector, "matchLabels")))
        flaw = "does not match its template";
    else if (selector && old_selector && updated->kind != API_REPLICATION_CONTROLLER &&
             !(json_includes(selector, old_selector) && json_includes(old_selector, selector)))
        flaw = "cannot be changed";
    if (flaw)
        texts_add(a->notes, scratch_printf("The API server would refuse the %s, whose selector %s. "
                                           "It is judged as if it had been replaced.",
                                           full_title(updated), flaw));
}

/* A manifest is merged into a live object. An old manifest has nothing that a server has set, so it
 * is simply replaced. */
static void apply_object(struct manifest_apply *a, const struct item *manifest)
{
    const struct item *old = model_counterpart(a->before, manifest), *updated;
    cJSON *json = json_tree(span_of(manifest->text));

    if (old && old->is_deployed)
        json = merged_object(item_json(old), json);
    else if (old && api_kinds[old->kind].is_scanned && old->kind != API_SERVICE)
        json_set(json_ensure_object(json, "metadata"), "creationTimestamp",
                 cJSON_CreateString(LONG_AGO));
    updated = put(a->after, json_print(json), manifest->namespace, manifest->origin);
    if (updated && updated->kind == API_POD && !updated->is_template)
        note_if_moved(a, old ? old : updated, old ? updated : NULL);
    if (updated && api_kinds[updated->kind].is_workload && updated->kind != API_JOB)
        check_selector(a, old, updated);
}

static bool selects_moved_pod(const struct manifest_apply *a, const struct model *model,
                              const struct service *service)
{
    const struct pod_list pods =
        pods_matching(&model->cluster.pods, service->namespace, &service->selector);

    for (size_t i = 0; i < pods.count; i++)
        if (item_index_find(&a->moved_pods, table_key(service->namespace, pods.items[i]->name)))
            return true;
    return false;
}

/* Equal for two versions of a Service that get the same slices from the same pods. */
static uint64_t slice_inputs(const struct service *service)
{
    uint64_t hash = service->publish_not_ready + 2U * service->external_name;

    for (size_t i = 0; i < service->selector.count; i++)
        hash += hash_text(hash_text(1, service->selector.items[i].key),
                          service->selector.items[i].values[0]);
    for (const struct service_port *p = service->ports; p < service->ports + service->port_count;
         p++)
        hash += hash_text(hash_text(hash_text((uint64_t)p->target_number, p->name), p->protocol),
                          p->target_name);
    return hash;
}

/* A dump may have the workloads and the slices, and none of the pods. */
static bool loses_unseen_pods(const struct manifest_apply *a, const struct item *service)
{
    return !a->before->has_kind[API_POD] &&
           service_selects_workload(a->before, service->namespace, service->name) &&
           !service_selects_workload(a->after, service->namespace, service->name);
}

static void outdate_slices(struct manifest_apply *a, const struct item *item)
{
    const struct service *updated =
        cluster_service(&a->after->cluster, item->namespace, item->name);
    const struct service *old = cluster_service(&a->before->cluster, item->namespace, item->name);

    if (service_selects_pods(updated) &&
        (!old || slice_inputs(old) != slice_inputs(updated) ||
         selects_moved_pod(a, a->before, updated) || selects_moved_pod(a, a->after, updated) ||
         loses_unseen_pods(a, item)))
        model_outdate_slices(a->after, item);
}

/* Helm writes the release's name when it installs, so only the live object may have that name. */
static void note_release(struct manifest_apply *a, const struct item *manifest)
{
    const struct item *live = model_counterpart(a->before, manifest);
    const char *names[] = { release_of(manifest), live ? release_of(live) : NULL };

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i])
            item_index_add(&a->releases, names[i], (struct indexed_item){ .item = manifest });
}

/* A forgotten -n turns every manifest into a new object, so that nothing seems to break. */
static void check_namespace(struct manifest_apply *a)
{
    const struct item *manifest = NULL, *namesake = NULL;

    for (const struct item *item = a->manifests->items; item; item = item->hh.next) {
        if (*item->namespace && model_counterpart(a->before, item))
            return;
        if (!manifest && item->kind == API_SERVICE &&
            !json_filled(item_metadata(item), "namespace"))
            manifest = item;
    }
    for (const struct item_link *l = model_list(a->before, API_SERVICE, NULL); manifest && l;
         l = l->next)
        if (strcmp(l->item->name, manifest->name) == 0)
            namesake = l->item;
    if (namesake)
        texts_add(a->notes,
                  scratch_printf("The manifests were put in the namespace %s, where all of them "
                                 "are new. There is a %s; to compare with it, give -n %s.",
                                 manifest->namespace, full_title(namesake), namesake->namespace));
}

static void copy_object(struct manifest_apply *a, const struct item *item)
{
    const char *text = text_to_copy(a->before, item);

    if (text)
        put(a->after, text, item->namespace, item->origin);
}

static void prune_object(struct manifest_apply *a, const struct item *item)
{
    if (!is_pruned(a, item))
        return;
    remove_like(a->after, item);
    if (item->is_template && item->is_deployed) {
        remove_pods(a, item);
        remove_replica_sets(a, item);
    }
}

static void start_pods(struct manifest_apply *a, const struct item *manifest)
{
    const struct item *updated = model_counterpart(a->after, manifest);

    if (updated && updated->is_template && updated->kind != API_JOB &&
        updated->kind != API_CRON_JOB && !item_is_hook(updated) &&
        !object_controller(item_metadata(updated)))
        roll_out(a, model_counterpart(a->before, manifest), updated);
}

static void for_each(struct manifest_apply *a, const struct model *model,
                     void (*act)(struct manifest_apply *a, const struct item *item))
{
    const struct scratch_mark mark = scratch_mark();

    for (const struct item *item = model->items; item; item = item->hh.next) {
        act(a, item);
        scratch_release(mark);
    }
}

void apply_manifests(struct model *after, const struct model *before, const struct model *manifests,
                     bool prune, struct texts *notes)
{
    struct manifest_apply a = { after, before, manifests, prune, notes };
    const struct scratch_mark mark = scratch_mark();

    *after = (struct model){ before->input,        before->now_ms,
                             before->has_clock,    .checks = before->checks,
                             .view = before->view, .preset = before->preset,
                             .runs = before->runs };
    after->before_change = before;
    after->custom_resources = before->custom_resources > manifests->custom_resources
                                  ? before->custom_resources
                                  : manifests->custom_resources;
    check_namespace(&a);
    for_each(&a, manifests, note_release);
    for_each(&a, before, copy_object);
    for_each(&a, before, prune_object);
    for_each(&a, manifests, apply_object);
    if (before->has_deployed || before->input != INPUT_FILES) {
        for_each(&a, manifests, start_pods);
        for (const struct item_link *l = model_list(after, API_SERVICE, NULL); l; l = l->next) {
            outdate_slices(&a, l->item);
            scratch_release(mark);
        }
    }
    /* A Secret among the manifests does not show that a dump has all the Secrets. */
    for (enum api_kind kind = API_OTHER; kind < API_KINDS; kind++)
        after->has_kind[kind] =
            before->has_kind[kind] || (!before->has_deployed && after->has_kind[kind]);
    item_index_free(&a.releases);
    item_index_free(&a.moved_pods);
}

void applied_free(struct model *after)
{
    after->checks = NULL;
    after->view = (struct view){ 0 };
    model_free(after);
}
