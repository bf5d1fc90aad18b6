#include "history/diagnosis/subject.h"

#include "k8s/labels.h"

static void add_slice(struct subject *s, const struct item *item, const char *text)
{
    struct slice *slice = scratch_array(1, sizeof *slice);

    slice->item = item;
    slice->json = json_tree(span_of(text));
    slice->offers = offers_read(slice->json);
    slice->reasons = published_reasons(slice->json);
    slice->is_checked =
        text_equal(json_string(json_at(slice->json, "metadata.labels"), LABEL_JOB), "targets");
    DL_APPEND(s->slices, slice);
}

/* A stream that ends before the write, or was never applied, counts for what it wants. */
static const char *published_text(const struct subject *s, const struct item *item)
{
    const struct inventory *inventory = s->inventory;

    if (item->write_failed || inventory->input == INPUT_LIVE)
        return item->text;
    return item->wanted && (inventory->once || !item->text) ? item->wanted : item->text;
}

/* Endpoints stand in where slices are unseen, or where the pipeline writes only Endpoints. */
static bool gather_published(struct subject *s)
{
    const struct item *legacy =
        inventory_find(s->inventory, "Endpoints", s->item->namespace, s->item->name);
    const bool sees_slices = s->inventory->kinds & KIND_BIT(KIND_SLICE);

    for (const struct item *item = s->item->slices; item; item = item->next)
        if (published_text(s, item))
            add_slice(s, item, published_text(s, item));
    if (!s->slices && legacy && (!sees_slices || legacy->wanted) && published_text(s, legacy))
        add_slice(s, legacy, published_text(s, legacy));
    return s->slices || sees_slices;
}

/* What a controller would publish, by the rules that ep-compute decides with. */
static void predict_slices(struct subject *s)
{
    struct slice *slice = scratch_array(1, sizeof *slice);
    struct offers *offers = &slice->offers;

    offers->items = scratch_array(s->pods.count * FAMILY_COUNT, sizeof *offers->items);
    for (size_t i = 0; i < s->pods.count; i++) {
        const struct member member =
            member_of(&s->inventory->cluster, s->service, s->pods.items[i]);

        for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++)
            if (membership_is_listed(s->inventory->nodes
                                         ? member_status(&member, family)
                                         : member_status_ignoring_nodes(&member, family)))
                offers->items[offers->count++] =
                    (struct offer){ member_endpoint(&member, family), member_ports(&member) };
    }
    DL_APPEND(s->slices, slice);
}

static struct backend *backend_named(struct subject *s, const char *name)
{
    struct backend *backend;

    HASH_FIND_STR(s->backends, name, backend);
    if (!backend) {
        backend = scratch_array(1, sizeof *backend);
        backend->name = name;
        TABLE_ADD(s->backends, backend->name, backend);
    }
    return backend;
}

struct backend *subject_backend(struct subject *s, const struct slice *slice,
                                const struct offer *offer)
{
    const struct target_ref *target = &offer->endpoint.target;
    const char *address = offer->endpoint.address ? offer->endpoint.address : "";

    if (target->name && target->namespace && strcmp(target->namespace, s->item->namespace) != 0)
        return backend_named(s, table_key(target->namespace, target->name));
    if (target->name)
        return backend_named(s, target->name);
    if (slice->is_checked && offer->ports.count) /* one address may be a target on two ports */
        return backend_named(s, scratch_printf("%s %d", address, offer->ports.items[0].number));
    return backend_named(s, address);
}

static void gather_backends(struct subject *s)
{
    for (size_t i = 0; i < s->pods.count; i++)
        if (s->pods.items[i]->phase != POD_FINISHED)
            backend_named(s, s->pods.items[i]->name)->pod = s->pods.items[i];
    for (const struct slice *slice = s->slices; slice; slice = slice->next) {
        for (size_t i = 0; i < slice->offers.count; i++) {
            struct backend *backend = subject_backend(s, slice, &slice->offers.items[i]);

            backend->is_listed = true;
            backend->is_ready |= endpoint_is_ready(&slice->offers.items[i].endpoint);
        }
    }
}

static int compare_pods(const void *left, const void *right)
{
    return strverscmp((*(const struct pod *const *)left)->name,
                      (*(const struct pod *const *)right)->name);
}

static struct pod_list matching(const struct pods *pods, const struct subject *s,
                                const struct selector *selector)
{
    const struct pod_list list = pods_matching(pods, s->item->namespace, selector);

    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, compare_pods);
    return list;
}

/* A pod gets these labels from its controller, so no template has them. */
bool label_is_added_later(const char *key)
{
    static const char *const keys[] = {
        "statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index",
        "controller-revision-hash",           "pod-template-hash",
        "batch.kubernetes.io/job-name",       "job-name"
    };

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcmp(key, keys[i]) == 0)
            return true;
    return false;
}

static struct pod_list matching_templates(const struct subject *s)
{
    struct selector known = { scratch_array(s->selector->count, sizeof *known.items) };

    for (size_t i = 0; i < s->selector->count; i++)
        if (*s->service->uid || !label_is_added_later(s->selector->items[i].key))
            known.items[known.count++] = s->selector->items[i];
    return matching(&s->inventory->templates, s, known.count ? &known : s->selector);
}

/* A dump does not say which kinds it was asked for. If it has no pod at all, it left them out if
 * its slices or workloads speak of some. */
static bool sees_pods(const struct subject *s)
{
    if (!coverage_is_listed(view_of(&s->inventory->view, KIND_POD, s->item->namespace)) ||
        (!s->pods.count && !s->request.has_pods && inventory_is_on_demand(s->inventory, KIND_POD)))
        return false;
    if (s->inventory->input != INPUT_DUMP || s->inventory->kinds & KIND_BIT(KIND_POD))
        return s->inventory->kinds & KIND_BIT(KIND_POD);
    for (const struct slice *slice = s->slices; slice; slice = slice->next)
        if (slice->offers.count)
            return false;
    for (size_t i = 0; i < s->templates.count; i++) {
        const struct item *workload = inventory_workload_of(s->inventory, s->templates.items[i]);
        const cJSON *status = json_get(item_json(workload), "status");

        if (json_int(status, "replicas", 0) || json_int(status, "currentNumberScheduled", 0))
            return false;
    }
    return s->slices || inventory_namespace(s->inventory, s->item->namespace);
}

static enum verdict_basis choose_basis(const struct subject *s, bool sees_published)
{
    if (s->service->external_name)
        return BASIS_ALIAS;
    if (s->inventory->input == INPUT_DUMP && !*s->service->uid && !s->pods.count &&
        (s->selector || !s->slices))
        return BASIS_TEMPLATES;
    if (sees_published && (s->slices || *s->service->uid))
        return BASIS_PUBLISHED;
    return service_selects_pods(s->service) && s->sees_pods ? BASIS_PODS : BASIS_NONE;
}

void subject_gather(struct subject *s)
{
    bool sees_published;

    s->service = cluster_service(&s->inventory->cluster, s->item->namespace, s->item->name);
    s->json = service_json(s->service);
    s->spec = json_get(s->json, "spec");
    s->request = request_read(s->service, s->inventory->preset);
    if (service_selects_pods(s->service))
        s->selector = &s->service->selector;
    else if (s->request.mode == REQUEST_WANT && s->request.has_pods)
        s->selector = &s->request.selector;
    if (s->selector) {
        s->pods = matching(&s->inventory->cluster.pods, s, s->selector);
        s->templates = matching_templates(s);
    }
    sees_published = gather_published(s);
    s->sees_pods = sees_pods(s);
    s->diagnosis->basis = choose_basis(s, sees_published);
    if (s->diagnosis->basis == BASIS_PODS)
        predict_slices(s);
    gather_backends(s);
}

const cJSON *subject_legacy_endpoints(const struct subject *s)
{
    const struct item *item =
        inventory_find(s->inventory, "Endpoints", s->item->namespace, s->item->name);

    return item ? item_json(item) : NULL;
}

void subject_free(struct subject *s)
{
    HASH_CLEAR(hh, s->backends);
    request_free(&s->request);
}

void subject_add_cause(struct subject *s, struct cause cause)
{
    struct cause *like;

    if (!cause.kind) {
        cause.kind = "Service";
        cause.name = s->item->name;
    }
    cause.likeness = hash_text(hash_text(hash_text(cause.certainty, cause.reason), cause.kind),
                               cause.summary ? cause.summary : cause.message);
    DL_SEARCH_SCALAR(s->diagnosis->causes, like, likeness, cause.likeness);
    if (!like) {
        like = scratch_alloc(sizeof *like);
        *like = cause;
        like->names = cJSON_CreateArray();
        DL_APPEND(s->diagnosis->causes, like);
    } else if (strcmp(like->names->child->prev->valuestring, cause.name) == 0) {
        return; /* the same object again, in its other family */
    }
    names_add(like->names, cause.name);
    like->count++;
}

bool subject_has_cause(const struct subject *s, const char *reason)
{
    for (const struct cause *cause = s->diagnosis->causes; cause; cause = cause->next)
        if (strcmp(cause->reason, reason) == 0)
            return true;
    return false;
}

void subject_add_note(struct subject *s, const char *sentence)
{
    names_add(s->diagnosis->notes, sentence);
}

void subject_need(struct subject *s, const char *resource)
{
    names_add(s->diagnosis->needs, resource);
}

const char *service_port_title(const struct service_port *port)
{
    if (!*port->name)
        return scratch_printf("%d/%s", port->port, port->protocol);
    return scratch_printf("%s (%d/%s)", port->name, port->port, port->protocol);
}
