#include "why/path/subject.h"

#include "why/model/published.h"

static void add_slice(struct subject *s, const struct item *item, const char *text)
{
    struct subject_slice *slice = scratch_array(1, sizeof *slice);

    slice->item = item;
    slice->json = json_tree(span_of(text));
    slice->offers = offers_read(slice->json);
    slice->is_checked = item->publication->is_checked;
    DL_APPEND(s->slices, slice);
}

const struct item *subject_legacy_endpoints(const struct subject *s)
{
    return model_find(s->walk->model, API_ENDPOINTS, s->item->namespace, s->item->name);
}

/* Endpoints stand in where slices are unseen, or where the pipeline writes only Endpoints. */
static bool gather_published(struct subject *s)
{
    const struct model *model = s->walk->model;
    const struct item *legacy = subject_legacy_endpoints(s);
    const bool sees_slices = walk_has_all(s->walk, (struct query){ API_SLICE, s->item->namespace });

    for (const struct item_link *l =
             model_children(model, API_SLICE, "Service", s->item->namespace, s->item->name);
         l; l = l->next)
        if (published_text_in_force(model, l->item))
            add_slice(s, l->item, published_text_in_force(model, l->item));
    if (!s->slices && legacy && (!sees_slices || legacy->publication->wanted) &&
        published_text_in_force(model, legacy))
        add_slice(s, legacy, published_text_in_force(model, legacy));
    return s->slices || sees_slices;
}

enum membership subject_membership(const struct subject *s, const struct pod *pod,
                                   enum family family)
{
    const struct member member = member_of(&s->walk->model->cluster, s->service, pod);

    return s->walk->model->cluster.nodes ? member_status(&member, family)
                                         : member_status_ignoring_nodes(&member, family);
}

/* What a controller would publish, by the rules that ep-compute decides with. */
static void predict_slices(struct subject *s)
{
    struct subject_slice *slice = scratch_array(1, sizeof *slice);
    struct offers *offers = &slice->offers;

    offers->items = scratch_array(s->pods.count * FAMILY_COUNT, sizeof *offers->items);
    for (size_t i = 0; i < s->pods.count; i++) {
        const struct pod *pod = s->pods.items[i]->pod;
        const struct member member = member_of(&s->walk->model->cluster, s->service, pod);

        for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++)
            if (membership_is_listed(subject_membership(s, pod, family)))
                offers->items[offers->count++] =
                    (struct offer){ member_endpoint(&member, family), member_ports(&member) };
        /* A pod is never ready without an address, so the input has masked this one's. */
        if (pod->ready && !pod->families && !pod_is_leaving(pod))
            offers->items[offers->count++] =
                (struct offer){ { "", .node = pod->node,
                                  .target = { "Pod", pod->namespace, pod->name } },
                                member_ports(&member) };
    }
    DL_APPEND(s->slices, slice);
}

static struct destination *destination_named(struct subject *s, const char *name)
{
    struct destination *destination;

    HASH_FIND_STR(s->destinations, name, destination);
    if (!destination) {
        destination = scratch_array(1, sizeof *destination);
        destination->name = name;
        TABLE_ADD(s->destinations, destination->name, destination);
    }
    return destination;
}

struct destination *subject_destination(struct subject *s, const struct subject_slice *slice,
                                        const struct offer *offer)
{
    const struct target_ref *target = &offer->endpoint.target;
    const char *address = offer->endpoint.address ? offer->endpoint.address : "";

    if (target->name && target->namespace && strcmp(target->namespace, s->item->namespace) != 0)
        return destination_named(s, table_key(target->namespace, target->name));
    if (target->name)
        return destination_named(s, target->name);
    if (slice->is_checked && offer->ports.count) /* one address may be a target on two ports */
        return destination_named(s, scratch_printf("%s %d", address, offer->ports.items[0].number));
    return destination_named(s, address);
}

static void gather_destinations(struct subject *s)
{
    for (size_t i = 0; i < s->pods.count; i++)
        if (s->pods.items[i]->pod->phase != POD_FINISHED)
            destination_named(s, s->pods.items[i]->name)->pod = s->pods.items[i]->pod;
    for (const struct subject_slice *slice = s->slices; slice; slice = slice->next)
        for (size_t i = 0; i < slice->offers.count; i++)
            subject_destination(s, slice, &slice->offers.items[i])->is_ready |=
                endpoint_is_ready(&slice->offers.items[i].endpoint);
}

static int compare_names(const void *left, const void *right)
{
    return text_compare_naturally((*(const struct item *const *)left)->name,
                                  (*(const struct item *const *)right)->name);
}

static void gather_pods(struct subject *s)
{
    const struct model *model = s->walk->model;
    const struct pod_list pods =
        pods_matching(&model->cluster.pods, s->item->namespace, s->selector);

    s->pods.items = scratch_array(pods.count, sizeof *s->pods.items);
    for (size_t i = 0; i < pods.count; i++)
        s->pods.items[s->pods.count++] =
            model_find(model, API_POD, s->item->namespace, pods.items[i]->name);
    qsort(s->pods.items, s->pods.count, sizeof *s->pods.items, compare_names);
}

bool label_is_added_later(const char *key)
{
    static const char *const keys[] = { "statefulset.kubernetes.io/pod-name",
                                        "apps.kubernetes.io/pod-index",
                                        "controller-revision-hash",
                                        "pod-template-hash",
                                        "rollouts-pod-template-hash",
                                        "batch.kubernetes.io/job-name",
                                        "job-name" };

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcmp(key, keys[i]) == 0)
            return true;
    return false;
}

bool item_is_hook(const struct item *item)
{
    return (item->kind == API_POD || item->kind == API_JOB) &&
           (item_annotation(item, "helm.sh/hook") ||
            item_annotation(item, "argocd.argoproj.io/hook"));
}

/* A Deployment speaks for its ReplicaSets. A CronJob is no server, so its Jobs speak for
 * themselves. */
static bool speaks_for_its_pods(const struct model *model, const struct item *workload)
{
    const struct item *owner = model_owner(model, workload);

    return (!owner || owner->kind == API_CRON_JOB) && !item_is_hook(workload);
}

bool service_selects_workload(const struct model *model, const char *namespace, const char *name)
{
    const struct service *service = cluster_service(&model->cluster, namespace, name);
    struct pod_list templates = { 0 };

    if (service && service_selects_pods(service))
        templates = pods_matching(&model->templates, namespace, &service->selector);
    for (size_t i = 0; i < templates.count; i++) {
        const struct item *workload = model_template_owner(model, templates.items[i]);

        if (speaks_for_its_pods(model, workload) && workload->kind != API_JOB &&
            json_int(json_get(item_json(workload), "spec"), "replicas", 1) > 0)
            return true;
    }
    return false;
}

/* A custom resource that the change adds may have an operator that makes the pods. */
bool subject_loses_workload(const struct subject *s)
{
    const struct model *model = s->walk->model, *before = model->before_change;

    return s->basis == BASIS_TEMPLATES && before &&
           model->custom_resources <= before->custom_resources &&
           service_selects_workload(before, s->item->namespace, s->item->name);
}

static void gather_workloads(struct subject *s)
{
    const struct model *model = s->walk->model;
    struct selector known = { scratch_array(s->selector->count, sizeof *known.items) };
    struct pod_list templates;

    for (size_t i = 0; i < s->selector->count; i++)
        if (s->item->is_deployed || !label_is_added_later(s->selector->items[i].key))
            known.items[known.count++] = s->selector->items[i];
    templates =
        pods_matching(&model->templates, s->item->namespace, known.count ? &known : s->selector);
    s->workloads.items = scratch_array(templates.count, sizeof *s->workloads.items);
    for (size_t i = 0; i < templates.count; i++) {
        const struct item *workload = model_template_owner(model, templates.items[i]);

        if (speaks_for_its_pods(model, workload))
            s->workloads.items[s->workloads.count++] = workload;
    }
    qsort(s->workloads.items, s->workloads.count, sizeof *s->workloads.items, compare_names);
}

/* A dump does not say which kinds it was asked for. A dump with no pod at all has left the pods out
 * if its slices or its workloads show that some exist. */
static bool sees_pods(const struct subject *s)
{
    const struct model *model = s->walk->model;

    if (walk_has_all(s->walk,
                     (struct query){ API_POD, s->item->namespace, selector_text(s->selector) }))
        return true;
    if (model->input != INPUT_FILES || model->has_kind[API_POD])
        return false;
    for (const struct subject_slice *slice = s->slices; slice; slice = slice->next)
        if (slice->offers.count)
            return false;
    for (size_t i = 0; i < s->workloads.count; i++) {
        const cJSON *status = json_get(item_json(s->workloads.items[i]), "status");

        if (json_int(status, "replicas", 0) || json_int(status, "currentNumberScheduled", 0))
            return false;
    }
    return s->slices || walk_has_all(s->walk, (struct query){ API_DEPLOYMENT, s->item->namespace });
}

static enum verdict_basis choose_basis(const struct subject *s, bool sees_published)
{
    if (s->service->external_name)
        return BASIS_ALIAS;
    if (s->walk->model->input == INPUT_FILES && !s->item->is_deployed && !s->pods.count &&
        (s->selector || !s->slices))
        return BASIS_TEMPLATES;
    if (sees_published && (s->slices || s->item->is_deployed))
        return BASIS_PUBLISHED;
    return service_selects_pods(s->service) && s->sees_pods ? BASIS_PODS : BASIS_NONE;
}

struct subject *subject_gather(struct walk *walk, const struct item *service)
{
    struct subject *s = scratch_array(1, sizeof *s);
    bool sees_published;

    s->walk = walk;
    s->item = service;
    s->service = cluster_service(&walk->model->cluster, service->namespace, service->name);
    s->json = item_json(service);
    s->spec = json_get(s->json, "spec");
    s->request = request_read(s->service, walk->model->preset);
    s->ports = s->service->ports;
    s->port_count = s->service->port_count;
    if (service_selects_pods(s->service))
        s->selector = &s->service->selector;
    else if (s->request.mode == REQUEST_WANT && s->request.has_pods)
        s->selector = &s->request.selector;
    sees_published = !service->has_outdated_slices && gather_published(s);
    if (s->selector) {
        gather_pods(s);
        gather_workloads(s);
        s->sees_pods = sees_pods(s);
    }
    s->basis = choose_basis(s, sees_published);
    if (s->basis == BASIS_PODS)
        predict_slices(s);
    gather_destinations(s);
    return s;
}

void subject_free(struct subject *s)
{
    HASH_CLEAR(hh, s->destinations);
    request_free(&s->request);
}

const struct item_array *subject_servers(const struct subject *s)
{
    return s->pods.count ? &s->pods : &s->workloads;
}

int unreached_compare(const void *left, const void *right)
{
    return strcmp(((const struct unreached *)left)->address,
                  ((const struct unreached *)right)->address);
}

const struct unreached *subject_unreached(const struct subject *s, const char *address)
{
    if (!s->unreached_count)
        return NULL;
    return bsearch(&(struct unreached){ address }, s->unreached, s->unreached_count,
                   sizeof *s->unreached, unreached_compare);
}

const char *subject_owner(const struct subject *s)
{
    const cJSON *owner = cJSON_GetArrayItem(json_at(s->json, "metadata.ownerReferences"), 0);

    return owner ? scratch_printf("%s %s", json_text(owner, "kind"), json_text(owner, "name"))
                 : NULL;
}

bool pod_is_leaving(const struct pod *pod)
{
    return pod->phase == POD_FINISHED || pod->terminating;
}
