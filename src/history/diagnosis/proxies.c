/* From the endpoint to the client: what kube-proxy makes of the slices. It pairs a slice with a
 * Service by label, by address family, and by each port's name and protocol. Then traffic policies
 * and hints narrow the choice on each node. */
#include "history/diagnosis/subject.h"
#include "k8s/labels.h"

#define LABEL_PROXY_NAME "service.kubernetes.io/service-proxy-name"
#define LABEL_NO_BALANCER "node.kubernetes.io/exclude-from-external-load-balancers"

/* A set of nodes, zones or addresses. */
struct place {
    UT_hash_handle hh;
    const char *name;
};

/* An endpoint that proxies would use. */
struct route {
    const struct endpoint *endpoint;
    const cJSON *zones; /* its hints.forZones, or NULL */
    struct backend *backend;
};

struct routing {
    struct subject *subject;
    struct route *routes;
    size_t count;
    bool *port_is_served;
    struct place *nodes; /* that have an endpoint */
};

static bool has_place(struct place *set, const char *name)
{
    struct place *place;

    HASH_FIND_STR(set, name, place);
    return place != NULL;
}

static void add_place(struct place **set, const char *name)
{
    struct place *place;

    if (!name || has_place(*set, name))
        return;
    place = scratch_array(1, sizeof *place);
    place->name = name;
    TABLE_ADD(*set, place->name, place);
}

static void mark_unreached(struct subject *s, const struct endpoint *endpoint, const char *why)
{
    struct diagnosis *d = s->diagnosis;

    d->unreached[d->unreached_count++] = (struct unreached){ endpoint->address, why };
}

static struct cause cause_in(const struct slice *slice, const char *reason, const char *message,
                             const char *advice)
{
    return (struct cause){ CERTAIN,           reason,  slice->item->kind_name,
                           slice->item->name, message, advice };
}

/* The reason is NULL unless proxies skip the whole slice. */
static struct cause slice_skipped(const struct subject *s, const struct slice *slice)
{
    const char *type = json_string(slice->json, "addressType");
    const enum family family = family_named(type);

    if (type && family == FAMILY_COUNT)
        return cause_in(slice, "slice-address-type",
                        scratch_printf("its addressType is %s, which proxies ignore", type),
                        "list IP addresses, or use a Service of type ExternalName");
    if (s->service->headless)
        return (struct cause){ 0 };
    if (type && !(s->service->families & FAMILY_BIT(family)))
        return cause_in(slice, "slice-family",
                        scratch_printf("its addresses are %s, and the Service has no %s cluster IP",
                                       type, type),
                        "set the Service's ipFamilies to match");
    if (json_get(json_at(slice->json, "metadata.labels"), LABEL_HEADLESS))
        return cause_in(slice, "slice-headless",
                        "it has the label " LABEL_HEADLESS ", so proxies ignore it",
                        "remove the label");
    return (struct cause){ 0 };
}

static bool pairs(const struct service_port *port, struct ports ports)
{
    for (const struct port *have = ports.items; have < ports.items + ports.count; have++)
        if (have->number && strcmp(have->name, port->name) == 0 &&
            strcmp(have->protocol, port->protocol) == 0)
            return true;
    return false;
}

static const char *quoted_name(const char *name)
{
    return *name ? scratch_printf("is named %s", name) : "has no name";
}

static struct cause port_unpaired(const struct slice *slice, struct ports ports,
                                  const struct service_port *port)
{
    for (const struct port *have = ports.items; have < ports.items + ports.count; have++) {
        if (strcmp(have->name, port->name) != 0)
            continue;
        if (!have->number)
            return cause_in(slice, "slice-port", "its port has no number, so proxies skip it",
                            "set the port's number");
        return cause_in(slice, "slice-port-protocol",
                        scratch_printf("its port is %s and the Service's is %s, so proxies do not "
                                       "pair them",
                                       have->protocol, port->protocol),
                        "give both the same protocol");
    }
    if (!ports.count)
        return cause_in(slice, "slice-port", "it lists no port, so proxies pair nothing",
                        scratch_printf("add the port %s", service_port_title(port)));
    return cause_in(slice, "slice-port-name",
                    scratch_printf("its port %s and the Service's port %d %s, so proxies do not "
                                   "pair them",
                                   quoted_name(ports.items[0].name), port->port,
                                   quoted_name(port->name)),
                    "ports pair by name, not by number: give both the same name");
}

/* A pod that lacks a named port is the business of ports.c. */
static bool is_pods_own_lack(const struct backend *backend, const struct service_port *port,
                             const struct subject *s)
{
    return backend->pod && !member_port(&(struct member){ s->service, backend->pod }, port);
}

static struct cause address_unroutable(struct subject *s, const struct endpoint *endpoint)
{
    const struct item *owner = s->service->headless || endpoint->target.name
                                   ? NULL
                                   : inventory_service_at(s->inventory, endpoint->address);

    if (!owner)
        return (struct cause){ 0 };
    return (
        struct cause){ CERTAIN,
                       "cluster-ip-target",
                       "Target",
                       endpoint->address,
                       scratch_printf("it is the cluster IP of the Service %s/%s, and kube-proxy "
                                      "does not route from one cluster IP to another",
                                      owner->namespace, owner->name),
                       scratch_printf("list service:%s/%s in " OUR_PREFIX "targets, or use a "
                                      "Service of type ExternalName",
                                      owner->namespace, owner->name) };
}

/* Counts the Service's ports that reach the endpoint. With none, says why. */
static size_t pair_ports(struct routing *r, const struct slice *slice, const struct offer *offer,
                         const struct backend *backend)
{
    const struct service *service = r->subject->service;
    size_t paired = 0;

    for (size_t i = 0; i < service->port_count; i++) {
        if (pairs(&service->ports[i], offer->ports)) {
            r->port_is_served[i] = true;
            paired++;
        }
    }
    if (!paired && slice->item && !is_pods_own_lack(backend, service->ports, r->subject))
        subject_add_cause(r->subject, port_unpaired(slice, offer->ports, service->ports));
    return paired;
}

/* Whether a proxy would send the endpoint anything. A headless Service has DNS, and no proxy. */
static bool is_reached(struct routing *r, const struct slice *slice, const struct offer *offer,
                       const struct backend *backend)
{
    struct subject *s = r->subject;
    struct cause cause = slice_skipped(s, slice);

    if (!cause.reason)
        cause = address_unroutable(s, &offer->endpoint);
    if (cause.reason) {
        /* The targets job lists both families of a name, whichever the Service has. */
        if (!slice->is_checked || strcmp(cause.reason, "slice-family") != 0)
            subject_add_cause(s, cause);
        mark_unreached(s, &offer->endpoint, "no proxy routes to it");
        return false;
    }
    if (s->service->headless || !s->service->port_count || pair_ports(r, slice, offer, backend))
        return true;
    mark_unreached(s, &offer->endpoint, "no port of the Service leads to it");
    return false;
}

static void route_slice(struct routing *r, const struct slice *slice)
{
    const cJSON *json = cJSON_GetArrayItem(json_array(slice->json, "endpoints"), 0);

    for (size_t i = 0; i < slice->offers.count; i++, json = json ? json->next : NULL) {
        const struct offer *offer = &slice->offers.items[i];
        const struct endpoint *endpoint = &offer->endpoint;
        struct backend *backend = subject_backend(r->subject, slice, offer);

        backend->drains |= endpoint->serving == TRI_TRUE && endpoint->terminating == TRI_TRUE;
        if (!endpoint->address || !endpoint_is_ready(endpoint) ||
            !is_reached(r, slice, offer, backend))
            continue;
        backend->takes_traffic = true;
        add_place(&r->nodes, endpoint->node);
        r->routes[r->count++] =
            (struct route){ endpoint, json_at(json, "hints.forZones"), backend };
    }
}

/* One slice may be of no use, and another list the same address properly. */
static void forget_reached(const struct routing *r)
{
    struct diagnosis *d = r->subject->diagnosis;
    struct place *reached = NULL;
    size_t kept = 0;

    for (size_t i = 0; i < r->count && d->unreached_count; i++)
        add_place(&reached, r->routes[i].endpoint->address);
    for (size_t i = 0; i < d->unreached_count; i++)
        if (!has_place(reached, d->unreached[i].address))
            d->unreached[kept++] = d->unreached[i];
    d->unreached_count = kept;
    HASH_CLEAR(hh, reached);
}

static void find_unserved_ports(struct routing *r)
{
    struct subject *s = r->subject;

    for (size_t i = 0; i < s->service->port_count; i++) {
        const struct service_port *port = &s->service->ports[i];

        if (r->port_is_served[i] || is_pods_own_lack(r->routes[0].backend, port, s))
            continue;
        subject_add_cause(
            s,
            (struct cause){ CERTAIN, "port-not-published",
                            .message = scratch_printf("no slice has its port %s, by that name and "
                                                      "protocol, so clients of it get nothing",
                                                      service_port_title(port)),
                            .advice = "add the port to the slices, or drop it from the Service" });
    }
}

static cJSON *nodes_without_endpoint(const struct routing *r)
{
    cJSON *names = cJSON_CreateArray();

    for (const struct item *node = r->subject->inventory->nodes; node; node = node->next)
        if (node->hosts_clients && !has_place(r->nodes, node->name))
            names_add(names, node->name);
    return names;
}

static void blame_policy(struct subject *s, enum certainty certainty, const char *field,
                         const char *effect)
{
    subject_add_cause(
        s, (struct cause){ certainty, "local-traffic-policy",
                           .message = scratch_printf("%s is Local, and %s", field, effect),
                           .advice = scratch_printf("set %s to Cluster, or run an endpoint on each "
                                                    "node that gets clients",
                                                    field) });
}

static void judge_internal_policy(struct routing *r)
{
    static const char field[] = "internalTrafficPolicy";
    struct subject *s = r->subject;
    const cJSON *bare = nodes_without_endpoint(r);

    if (!r->nodes) {
        blame_policy(s, CERTAIN, field, "no endpoint is on a node, so no client gets anything");
        for (size_t i = 0; i < r->count; i++) {
            r->routes[i].backend->takes_traffic = false;
            mark_unreached(s, r->routes[i].endpoint, "it is local to no node");
        }
        r->count = 0;
    } else if (bare->child) {
        blame_policy(s, CERTAIN, field,
                     scratch_printf("clients on %s get nothing: no endpoint is ready there",
                                    names_in_brief(bare)));
    } else if (!s->inventory->nodes) {
        subject_add_note(s, "internalTrafficPolicy is Local, so clients on a node with no endpoint "
                            "get nothing.");
    }
}

static bool balancer_reaches_any(const struct routing *r)
{
    for (const struct place *place = r->nodes; place; place = place->hh.next) {
        const struct item *node = inventory_find(r->subject->inventory, "Node", "", place->name);

        if (!node || !json_get(json_at(item_json(node), "metadata.labels"), LABEL_NO_BALANCER))
            return true;
    }
    return false;
}

/* A load balancer asks each node whether it has an endpoint. A node port's client does not. */
static void judge_external_policy(struct routing *r)
{
    static const char field[] = "externalTrafficPolicy";
    struct subject *s = r->subject;
    const bool is_balanced = strcmp(json_text(s->spec, "type"), "LoadBalancer") == 0;
    const cJSON *bare = nodes_without_endpoint(r);

    if (!r->nodes)
        blame_policy(s, CERTAIN, field,
                     "no endpoint is on a node, so clients from outside get nothing");
    else if (is_balanced && !balancer_reaches_any(r))
        blame_policy(s, CERTAIN, field,
                     "every node with an endpoint has the label " LABEL_NO_BALANCER);
    else if (bare->child && !is_balanced)
        blame_policy(s, SUSPECTED, field,
                     scratch_printf("traffic from outside that arrives at %s is dropped: no "
                                    "endpoint is ready there",
                                    names_in_brief(bare)));
    else if (bare->child)
        subject_add_note(s, scratch_printf("externalTrafficPolicy is Local: traffic from outside "
                                           "that arrives at %s is dropped, so the load balancer "
                                           "must use its health check.",
                                           names_in_brief(bare)));
}

static bool is_hinted_for(const struct route *route, struct place *zones)
{
    const cJSON *zone;

    cJSON_ArrayForEach(zone, route->zones)
        if (has_place(zones, json_text(zone, "name")))
            return true;
    return false;
}

/* A node whose zone no hint names uses every endpoint, so then none is left out. */
static void find_unhinted(struct routing *r, struct place *hinted)
{
    struct subject *s = r->subject;
    struct place *zones = NULL;
    cJSON *unhinted = cJSON_CreateArray();

    for (const struct item *node = s->inventory->nodes; node; node = node->next) {
        const char *zone = cluster_node(&s->inventory->cluster, node->name)->zone;

        if (node->is_ready && (!zone || !has_place(hinted, zone)))
            names_add(unhinted, node->name);
        else if (node->is_ready)
            add_place(&zones, zone);
    }
    if (unhinted->child)
        subject_add_note(s, scratch_printf("No hint names the zone of %s, so clients there use "
                                           "every endpoint.",
                                           names_in_brief(unhinted)));
    for (size_t i = 0; i < r->count && zones && !unhinted->child; i++) {
        const struct route *route = &r->routes[i];

        if (is_hinted_for(route, zones))
            continue;
        route->backend->takes_traffic = false;
        mark_unreached(s, route->endpoint, "its hint names no node's zone");
        subject_add_cause(
            s, (struct cause){ CERTAIN, "zone-hints", route->backend->pod ? "Pod" : "Target",
                               route->backend->name,
                               scratch_printf("it is hinted for the zone %s, which has no ready "
                                              "node, so no client is sent to it",
                                              json_text(route->zones->child, "name")),
                               "correct the hint or the nodes' zone labels, or turn hints off" });
    }
    HASH_CLEAR(hh, zones);
}

static void judge_hints(struct routing *r)
{
    struct place *hinted = NULL;
    size_t with_hints = 0;

    for (size_t i = 0; i < r->count; i++) {
        const cJSON *zone;

        with_hints += !json_is_empty(r->routes[i].zones) && cJSON_IsArray(r->routes[i].zones);
        cJSON_ArrayForEach(zone, r->routes[i].zones)
            add_place(&hinted, json_text(zone, "name"));
    }
    if (with_hints == r->count)
        find_unhinted(r, hinted);
    else if (with_hints)
        subject_add_note(r->subject,
                         "Some endpoints have no zone hint, so proxies ignore them all.");
    else if (r->subject->service->auto_hints && r->subject->diagnosis->basis == BASIS_PUBLISHED)
        subject_add_note(r->subject, "Topology hints are asked for and none is published, so "
                                     "traffic goes to every zone.");
    HASH_CLEAR(hh, hinted);
}

static bool is_local(const struct subject *s, const char *field)
{
    return strcmp(json_text(s->spec, field), "Local") == 0;
}

static void judge_routes(struct routing *r)
{
    struct subject *s = r->subject;

    find_unserved_ports(r);
    if (is_local(s, "externalTrafficPolicy"))
        judge_external_policy(r);
    if (is_local(s, "internalTrafficPolicy"))
        judge_internal_policy(r);
    else
        judge_hints(r);
}

static void count_backends(struct subject *s)
{
    size_t draining = 0;

    for (const struct backend *backend = s->backends; backend; backend = backend->hh.next) {
        s->diagnosis->total++;
        s->diagnosis->ready += backend->takes_traffic;
        draining += backend->drains;
    }
    if (draining && !s->diagnosis->ready && !s->service->headless)
        subject_add_note(s, "While nothing is ready, kube-proxy falls back to the terminating "
                            "endpoints that still serve.");
}

void diagnose_proxies(struct subject *s)
{
    const char *proxy = json_string(json_at(s->json, "metadata.labels"), LABEL_PROXY_NAME);
    struct routing r = { s, .port_is_served = scratch_array(s->service->port_count, sizeof(bool)) };
    size_t offers = 0;

    for (const struct slice *slice = s->slices; slice; slice = slice->next)
        offers += slice->offers.count;
    r.routes = scratch_array(offers, sizeof *r.routes);
    s->diagnosis->unreached = scratch_array(offers, sizeof *s->diagnosis->unreached);
    for (const struct slice *slice = s->slices; slice; slice = slice->next)
        route_slice(&r, slice);
    forget_reached(&r);
    if (r.count && !s->service->headless)
        judge_routes(&r);
    HASH_CLEAR(hh, r.nodes);
    count_backends(s);
    if (offers && !s->service->selector.count && !s->service->headless)
        subject_need(s, "services?namespace="); /* to know a cluster IP among its addresses */
    if (proxy)
        subject_add_cause(
            s, (struct cause){ SUSPECTED, "other-proxy",
                               .message = scratch_printf("kube-proxy ignores it, since its "
                                                         "label " LABEL_PROXY_NAME " names %s",
                                                         proxy),
                               .advice = "remove the label, unless that proxy runs" });
}
