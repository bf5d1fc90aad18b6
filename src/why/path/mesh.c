/* Service meshes, which may send a client's connection elsewhere or refuse it at the server. What
 * they do is not modelled, so an object of theirs that applies makes the outcome unknown. */
#include "why/path/parties.h"
#include "why/path/resolver.h"
#include "why/path/routing.h"

#define ISTIO_ROOT_NAMESPACE "istio-system"

/* A template gets its sidecar only when a pod is made from it. */
static enum tristate is_in_istio(const struct item *item, const cJSON *pod)
{
    if (has_container(pod, "istio-proxy") || is_in_ambient_mesh(pod))
        return TRI_TRUE;
    return item->is_template && !text_equal(json_string(json_at(pod, "metadata.labels"),
                                                        "sidecar.istio.io/inject"),
                                            "false")
               ? TRI_UNSET
               : TRI_FALSE;
}

static void doubt_other_sidecars(struct walk *walk, const struct item *item, const cJSON *pod)
{
    const struct sidecar *sidecar = sidecar_of(walk, item, pod);

    if (sidecar)
        walk_doubts(
            walk, item,
            scratch_printf(
                has_container(pod, sidecar->container)
                    ? "its sidecar %s may divert or refuse a connection"
                    : "it is set to get the sidecar %s, which may divert or refuse a connection",
                sidecar->container));
}

/* The connection may never come to this Service, so its faults are no longer certain. */
static void doubt_destination(struct walk *walk, const struct item *item)
{
    struct path_step *step = walk->step;

    walk_doubts(walk, item, "it may send the client's requests elsewhere, and is not followed");
    step->may_be_bypassed = true;
    step->from->doubt = step->doubt;
}

/* Istio completes a name without a dot with the namespace of the object that has it. */
static bool host_covers(const char *host, const char *namespace, const struct item *service)
{
    const char *full =
        scratch_printf("%s.%s.svc." CLUSTER_DOMAIN, service->name, service->namespace);

    if (!host || *host == '*')
        return host && (!host[1] || name_is_under(full, host + 2));
    if (!strchr(host, '.'))
        return strcmp(host, service->name) == 0 && strcmp(namespace, service->namespace) == 0;
    return strcmp(host, full) == 0;
}

static bool diverts_in_mesh(const struct item *item, const struct item *service)
{
    const cJSON *spec = parsed_of(item).spec, *hosts = json_array(spec, "hosts"), *host;
    const cJSON *gateways = json_get(spec, "gateways");

    if (!json_is_empty(gateways) && !strstr(json_print(gateways), "\"mesh\""))
        return false;
    cJSON_ArrayForEach(host, hosts)
        if (host_covers(cJSON_GetStringValue(host), item->namespace, service))
            return true;
    return false;
}

static bool selects(const cJSON *labels_wanted, const cJSON *pod)
{
    cJSON *selector = cJSON_CreateObject();

    json_set(selector, "matchLabels", cJSON_Duplicate(labels_wanted, true));
    return labels_match(selector, (struct known_labels){ json_at(pod, "metadata.labels"),
                                                         LABELS_TEMPLATE }) != TRI_FALSE;
}

static void check_istio_client(struct walk *walk, const cJSON *pod, const char *namespace)
{
    const struct item *service = walk->step->item;

    for (const struct item_link *l = walk_vendor_list(walk, API_VIRTUAL_SERVICE, namespace); l;
         l = l->next)
        if (diverts_in_mesh(l->item, service))
            doubt_destination(walk, l->item);
    for (const struct item_link *l = walk_vendor_list(walk, API_DESTINATION_RULE, namespace); l;
         l = l->next) {
        const cJSON *spec = parsed_of(l->item).spec;

        if (host_covers(json_string(spec, "host"), namespace, service) &&
            json_get(spec, "trafficPolicy"))
            walk_doubts(walk, l->item, "its trafficPolicy may change how the client connects");
    }
    for (const struct item_link *l = pod ? walk_vendor_list(walk, API_SIDECAR, namespace) : NULL; l;
         l = l->next)
        if (selects(json_at(parsed_of(l->item).spec, "workloadSelector.labels"), pod))
            walk_doubts(walk, l->item, "it limits the Services that the client's sidecar knows");
}

static void check_istio_server(struct walk *walk, const cJSON *pod, const char *namespace,
                               enum tristate client_is_meshed)
{
    for (const struct item_link *l = walk_vendor_list(walk, API_AUTHORIZATION_POLICY, namespace); l;
         l = l->next)
        if (selects(json_at(parsed_of(l->item).spec, "selector.matchLabels"), pod))
            walk_doubts(walk, l->item, "it may refuse the client's requests");
    for (const struct item_link *l = walk_vendor_list(walk, API_PEER_AUTHENTICATION, namespace);
         l && client_is_meshed != TRI_TRUE; l = l->next) {
        const cJSON *spec = parsed_of(l->item).spec;

        if (spec && strstr(json_print(spec), "\"STRICT\"") &&
            selects(json_at(spec, "selector.matchLabels"), pod))
            walk_doubts(walk, l->item, "it may refuse a client that is outside the mesh");
    }
}

/* A route of Gateway API whose parent is a Service is for a mesh, which may need no sidecar. */
static void index_mesh_routes(struct walk *walk, enum api_kind kind, const char *namespace)
{
    const struct scratch_mark mark = scratch_mark();

    for (const struct item_link *l = model_list(walk->model, kind, namespace); l; l = l->next) {
        const cJSON *parents = json_array(parsed_of(l->item).spec, "parentRefs"), *parent;

        cJSON_ArrayForEach(parent, parents)
            if (strcmp(json_text(parent, "kind"), "Service") == 0)
                item_index_add(&walk->survey->index,
                               scratch_printf("mesh route for %s/%s",
                                              text_or(parent, "namespace", namespace),
                                              json_text(parent, "name")),
                               (struct indexed_item){ .item = l->item });
        scratch_release(mark);
    }
}

static void check_mesh_routes(struct walk *walk, const char *namespace)
{
    static const enum api_kind route_kinds[] = { API_HTTP_ROUTE, API_GRPC_ROUTE };
    struct item_index *index = &walk->survey->index;
    const struct path_step *step = walk->step;

    for (size_t i = 0; i < COUNT_OF(route_kinds); i++)
        if (walk_has_all(walk, (struct query){ route_kinds[i], namespace }) &&
            item_index_begin(index, scratch_printf("mesh routes %zu in %s", i, namespace)))
            index_mesh_routes(walk, route_kinds[i], namespace);
    for (const struct indexed_item *i = item_index_find(
             index, scratch_printf("mesh route for %s/%s", step->namespace, step->name));
         i; i = i->next)
        if (strcmp(i->item->namespace, namespace) == 0)
            doubt_destination(walk, i->item);
}

/* What diverts a connection is looked for in the client's namespace, the Service's and Istio's. */
static void check_client(struct walk *walk, const struct item *client, const cJSON *pod)
{
    const char *there = walk->step->namespace;
    const bool is_apart = strcmp(client->namespace, there) != 0;

    doubt_other_sidecars(walk, client, pod);
    check_mesh_routes(walk, client->namespace);
    if (is_apart)
        check_mesh_routes(walk, there);
    if (is_in_istio(client, pod) == TRI_FALSE)
        return;
    check_istio_client(walk, pod, client->namespace);
    check_istio_client(walk, pod, ISTIO_ROOT_NAMESPACE);
    if (is_apart)
        check_istio_client(walk, NULL, there);
}

/* The first pod at each end stands for the others. */
bool hop_mesh(struct walk *walk, struct path_step *step)
{
    const struct item_array *servers = subject_servers(step->subject);
    struct item_array clients;
    const cJSON *client, *server;

    if (step->is_side_trip || !step_senders(walk, &clients))
        return false;
    client = clients.count ? pod_json_of(clients.items[0]) : NULL;
    if (step->client)
        check_client(walk, clients.items[0], client);
    if (!servers->count)
        return true;
    server = pod_json_of(servers->items[0]);
    doubt_other_sidecars(walk, servers->items[0], server);
    if (is_in_istio(servers->items[0], server) != TRI_FALSE) {
        const enum tristate is_meshed = client ? is_in_istio(clients.items[0], client) : TRI_UNSET;

        check_istio_server(walk, server, step->namespace, is_meshed);
        check_istio_server(walk, server, ISTIO_ROOT_NAMESPACE, is_meshed);
    }
    return true;
}
