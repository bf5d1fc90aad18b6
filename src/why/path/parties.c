#include "why/path/parties.h"

#include "why/model/label_selector.h"
#include "why/path/routing.h"

#define LABEL_NAMESPACE_NAME "kubernetes.io/metadata.name"

/* A policy is filed under one label that its pods must have, or else under the namespace alone. */
static const char *index_key(const char *namespace, const cJSON *label)
{
    return cJSON_IsString(label) ? scratch_printf("policy in %s for %s=%s", namespace,
                                                  label->string, label->valuestring)
                                 : scratch_printf("policy in %s", namespace);
}

/* Of a selector's labels, the one that the fewest pods are likely to share. */
static const cJSON *rarest_label(struct item_index *index, const char *namespace, const cJSON *map)
{
    const cJSON *label, *chosen = NULL;

    cJSON_ArrayForEach(label, map)
        if (!label_is_added_later(label->string) &&
            (!chosen || item_index_find(index, index_key(namespace, chosen))))
            chosen = label;
    return chosen;
}

static void index_policies(struct walk *walk, const char *namespace)
{
    struct item_index *index = &walk->survey->index;
    const struct scratch_mark mark = scratch_mark();

    for (const struct item_link *l = model_list(walk->model, API_NETWORK_POLICY, namespace); l;
         l = l->next) {
        const cJSON *map =
            json_object(json_get(parsed_of(l->item).spec, "podSelector"), "matchLabels");

        item_index_add(index, index_key(namespace, rarest_label(index, namespace, map)),
                       (struct indexed_item){ .item = l->item });
        scratch_release(mark);
    }
}

static void add_policy(struct policy **list, const struct item *item)
{
    struct policy *policy = scratch_alloc(sizeof *policy);

    *policy = (struct policy){ *list, item, parsed_of(item).spec };
    *list = policy;
}

static void add_indexed(struct policy **list, const struct item_index *index, const char *key)
{
    for (const struct indexed_item *i = item_index_find(index, key); i; i = i->next)
        add_policy(list, i->item);
}

static int compare_policies(const struct policy *a, const struct policy *b)
{
    return strcmp(a->item->name, b->item->name);
}

static const struct policy *policies_for(struct walk *walk, const struct party *pod)
{
    struct item_index *index = &walk->survey->index;
    struct policy *list = NULL;
    const cJSON *label;

    if (pod->labels.knowledge == LABELS_SOME) {
        for (const struct item_link *l =
                 model_list(walk->model, API_NETWORK_POLICY, pod->namespace);
             l; l = l->next)
            add_policy(&list, l->item);
    } else {
        if (item_index_begin(index, scratch_printf("policies of %s", pod->namespace)))
            index_policies(walk, pod->namespace);
        add_indexed(&list, index, index_key(pod->namespace, NULL));
        cJSON_ArrayForEach(label, pod->labels.map)
            if (cJSON_IsString(label))
                add_indexed(&list, index, index_key(pod->namespace, label));
    }
    LL_SORT(list, compare_policies);
    return list;
}

/* The API server gives every Namespace its name as a label, so that one is always known. */
static struct known_labels namespace_labels(struct walk *walk, const char *name)
{
    const struct item *namespace = model_find(walk->model, API_NAMESPACE, "", name);
    cJSON *map = namespace ? json_object(item_metadata(namespace), "labels") : NULL;

    if (!namespace)
        walk_has_all(walk, (struct query){ API_NAMESPACE, .name = name });
    map = map ? map : cJSON_CreateObject();
    json_set(map, LABEL_NAMESPACE_NAME, cJSON_CreateString(name));
    return (struct known_labels){ map, namespace ? LABELS_ALL : LABELS_SOME };
}

static struct connection_end in_namespace(struct walk *walk, struct connection_end end,
                                          const char *namespace)
{
    end.party.namespace = namespace;
    end.party.namespace_labels = namespace_labels(walk, namespace);
    end.policies = policies_for(walk, &end.party);
    return end;
}

const cJSON *pod_json_of(const struct item *item)
{
    return item->kind == API_POD ? item_json(item) : template_of(item_json(item));
}

/* A sidecar is a container, or an init container that keeps running. */
bool has_container(const cJSON *pod, const char *name)
{
    return element_named(json_at(pod, "spec.containers"), name) ||
           element_named(json_at(pod, "spec.initContainers"), name);
}

static const struct sidecar sidecars[] = {
    { "linkerd-proxy", "linkerd.io/inject", 4143 },
    { "consul-dataplane", "consul.hashicorp.com/connect-inject", 20000 },
    { "kuma-sidecar", "kuma.io/sidecar-injection" },
};

/* The value of the annotation or the label, or NULL. */
static const char *injection_setting(const cJSON *metadata, const char *key)
{
    const char *value = json_filled(json_get(metadata, "annotations"), key);

    return value ? value : json_filled(json_get(metadata, "labels"), key);
}

/* A pod that exists has already got what its namespace asks for, so only a template inherits. */
const struct sidecar *sidecar_of(struct walk *walk, const struct item *item, const cJSON *pod)
{
    const struct item *namespace = NULL;

    if (item && item->is_template) {
        walk_has_all(walk, (struct query){ API_NAMESPACE, .name = item->namespace });
        namespace = model_find(walk->model, API_NAMESPACE, "", item->namespace);
    }
    for (const struct sidecar *s = sidecars; s < sidecars + COUNT_OF(sidecars); s++) {
        const char *setting = injection_setting(json_get(pod, "metadata"), s->injection_key);

        if (!setting && namespace)
            setting = injection_setting(item_metadata(namespace), s->injection_key);
        if (has_container(pod, s->container) ||
            (setting && !HAS_ANY_PART(setting, "disabled", "false")))
            return s;
    }
    return NULL;
}

bool is_in_ambient_mesh(const cJSON *pod)
{
    return text_equal(
        json_string(json_at(pod, "metadata.annotations"), "ambient.istio.io/redirection"),
        "enabled");
}

/* The API server answers 403 even for a kind that the cluster lacks, so the answer does not name
 * each kind that could not be listed. */
const struct item_link *walk_vendor_list(struct walk *walk, enum api_kind kind,
                                         const char *namespace)
{
    const struct query query = { kind, namespace };

    if (!walk_has_all(walk, query) && !question_is_scan(walk->survey->question) &&
        visibility_of(walk->model, walk->survey->queries, query) != VISIBILITY_ABSENT)
        walk_mark_unchecked(walk, "vendors' policies and meshes, not all of which could be listed");
    return model_list(walk->model, kind, namespace);
}

struct connection_end end_of_item(struct walk *walk, const struct item *item)
{
    const struct pod *pod = item->pod;
    const bool is_pod = item->kind == API_POD;
    const cJSON *json = pod_json_of(item);
    struct party party = {
        .on_host_network = json_tristate(json_get(json, "spec"), "hostNetwork") == TRI_TRUE,
        .pod_name = is_pod ? item->name : NULL,
        .labels = { json_object(json_get(json, "metadata"), "labels"),
                    is_pod ? LABELS_ALL : LABELS_TEMPLATE },
    };

    if (pod) {
        party.node = *pod->node ? pod->node : NULL;
        party.ports = pod->ports;
        party.families = pod->families;
        memcpy(party.ips, pod->ips, sizeof party.ips);
    }
    return in_namespace(walk, (struct connection_end){ party, full_title(item), item, json },
                        item->namespace);
}

struct connection_end end_of_unseen_pod(struct walk *walk, const char *title, const char *namespace,
                                        const cJSON *labels)
{
    return in_namespace(walk, (struct connection_end){ { .labels = { labels } }, title },
                        namespace);
}

struct item_array client_pods(struct walk *walk, const struct item *client)
{
    const cJSON *json = client->is_deployed && client->is_template
                            ? json_get(parsed_of(client).spec, "selector")
                            : NULL;
    struct selector selector = { 0 };
    struct pod_list pods = { 0 };
    struct item_array found;

    if (label_selector_read(json, &selector) && selector.count) {
        walk_has_all(walk, (struct query){ API_POD, client->namespace, selector_text(&selector) });
        pods = pods_matching(&walk->model->cluster.pods, client->namespace, &selector);
    }
    selector_free(&selector);
    found = (struct item_array){ scratch_array(pods.count + 1, sizeof *found.items) };
    for (size_t i = 0; i < pods.count; i++)
        if (!pod_is_leaving(pods.items[i]))
            found.items[found.count++] =
                model_find(walk->model, API_POD, client->namespace, pods.items[i]->name);
    if (!found.count)
        found.items[found.count++] = client;
    return found;
}

static bool is_sent_by_controller(const struct path_step *step)
{
    while (step->kind == API_SERVICE && step->from && !step->is_side_trip)
        step = step->from;
    return step->kind == API_INGRESS || step->kind == API_INGRESS_CLASS ||
           step->kind == API_HTTP_ROUTE || step->kind == API_GRPC_ROUTE;
}

static struct item_array controller_pods(const struct path_step *step)
{
    const struct subject *s = step->controller ? step->controller->subject : NULL;
    const struct item_array all = s ? *subject_servers(s) : (struct item_array){ 0 };
    struct item_array running = { scratch_array(all.count, sizeof *all.items) };

    for (size_t i = 0; i < all.count; i++)
        if (!pod_is_leaving(all.items[i]->pod))
            running.items[running.count++] = all.items[i];
    return running;
}

bool step_senders(struct walk *walk, struct item_array *senders)
{
    const struct path_step *step = walk->step;

    *senders = step->client ? client_pods(walk, step->client) : controller_pods(step);
    return step->client || is_sent_by_controller(step);
}
