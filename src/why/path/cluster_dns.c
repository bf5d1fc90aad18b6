#include "why/path/cluster_dns.h"

#include "why/path/policy_hop.h"
#include "why/path/routing.h"

/* The usual installations of cluster DNS. In each, the Service and its pods have the same label. */
static const struct installation {
    const char *namespace, *service, *label, *value;
    int32_t pod_port;
} installations[] = {
    { "kube-system", "kube-dns", "k8s-app", "kube-dns", DNS_PORT },
    { "openshift-dns", "dns-default", "dns.operator.openshift.io/daemonset-dns", "default", 5353 },
};

static bool serves_dns(const struct walk *walk, const struct item *item)
{
    const struct service *service =
        cluster_service(&walk->model->cluster, item->namespace, item->name);

    for (size_t i = 0; i < service->port_count; i++)
        if (service->ports[i].port == DNS_PORT && !service->headless)
            return true;
    return false;
}

/* Some distributions give the Service another name, and keep the label. */
static const struct item *service_of(struct walk *walk, const struct installation *usual)
{
    const struct item *named =
        model_find(walk->model, API_SERVICE, usual->namespace, usual->service);

    if (named)
        return named;
    walk_has_all(walk, (struct query){ API_SERVICE, usual->namespace });
    for (const struct item_link *l = model_list(walk->model, API_SERVICE, usual->namespace); l;
         l = l->next)
        if (serves_dns(walk, l->item) &&
            text_equal(json_string(json_get(item_metadata(l->item), "labels"), usual->label),
                       usual->value))
            return l->item;
    return NULL;
}

const struct item *cluster_dns_service(struct walk *walk)
{
    const struct item *found = NULL;

    for (size_t i = 0; i < COUNT_OF(installations) && !found; i++)
        found = service_of(walk, &installations[i]);
    return found;
}

/* A policy that names OpenShift's namespace shows for which kind of cluster it was written. */
static const struct installation *likely_installation(const struct walk *walk)
{
    for (const struct item_link *l =
             model_list(walk->model, API_NETWORK_POLICY, walk->step->namespace);
         l; l = l->next)
        if (strstr(l->item->text, installations[1].namespace))
            return &installations[1];
    return &installations[0];
}

static void check_way_to_usual_pods(struct walk *walk, const char *protocol)
{
    const struct installation *usual = likely_installation(walk);
    cJSON *labels = cJSON_CreateObject();
    struct connection_end pods;

    json_set(labels, usual->label, cJSON_CreateString(usual->value));
    pods = end_of_unseen_pod(walk, scratch_printf("the usual pods in %s", usual->namespace),
                             usual->namespace, labels);
    pods.has_assumed_labels = true;
    policies_check_beyond(walk, &pods,
                          (struct policy_flow){ .protocol = protocol, usual->pod_port, DNS_PORT },
                          PURPOSE_DNS);
    walk_mark_unchecked(walk, "whether cluster DNS is up, since its Service was not found");
}

/* With NodeLocal DNSCache, queries go to a cache on the client's node, and the client's policies do
 * not apply beyond it. */
void cluster_dns_visit(struct walk *walk, const char *protocol)
{
    static const struct query cache_query = { API_DAEMON_SET, "kube-system",
                                              .name = "node-local-dns" };
    const struct item *service = cluster_dns_service(walk);
    const struct item *cache =
        model_find(walk->model, cache_query.kind, cache_query.namespace, cache_query.name);
    struct path_step trip = { API_SERVICE,
                              .port = scratch_printf("%d", DNS_PORT),
                              .share = 1,
                              .is_side_trip = true,
                              .detail = "cluster DNS",
                              .protocol = protocol };

    walk_has_all(walk, cache_query);
    if (cache)
        policies_check_beyond(
            walk, &(struct connection_end){ { .on_host_network = true }, full_title(cache) },
            (struct policy_flow){ .protocol = protocol, DNS_PORT }, PURPOSE_DNS);
    else if (!service)
        check_way_to_usual_pods(walk, protocol);
    if (!service)
        return;
    trip.namespace = service->namespace;
    trip.name = service->name;
    walk_to(walk, trip)->client = cache ? NULL : walk->step->client;
}
