/* From the endpoint to the client: what kube-proxy makes of the slices. It pairs a slice with a
 * Service by label, by address family, and by each port's name and protocol. Then traffic policies
 * and hints narrow the choice on each node. */
#include "why/path/parties.h"
#include "why/path/reliance.h"
#include "why/path/subject.h"

#define LABEL_PROXY_NAME "service.kubernetes.io/service-proxy-name"
#define LABEL_NO_BALANCER "node.kubernetes.io/exclude-from-external-load-balancers"

/* A set of nodes, zones or addresses. */
struct name_set {
    UT_hash_handle hh;
    const char *name;
    const struct offer *first; /* in a set of addresses, the first endpoint that has this one */
};

/* An endpoint that proxies would use. */
struct usable_endpoint {
    const struct endpoint *endpoint;
    const cJSON *zones; /* its hints.forZones, or NULL */
    struct destination *destination;
};

struct proxy_view {
    struct subject *subject;
    struct usable_endpoint *routes;
    size_t count;
    bool *port_is_served;
    struct name_set *nodes;          /* that have a ready endpoint */
    struct name_set *draining_nodes; /* that have a terminating one which still serves */
};

static struct name_set *set_find(struct name_set *set, const char *name)
{
    struct name_set *place;

    HASH_FIND_STR(set, name, place);
    return place;
}

static bool set_has(struct name_set *set, const char *name)
{
    return set_find(set, name) != NULL;
}

static struct name_set *set_add(struct name_set **set, const char *name)
{
    struct name_set *place = name ? set_find(*set, name) : NULL;

    if (name && !place) {
        place = scratch_array(1, sizeof *place);
        place->name = name;
        TABLE_ADD(*set, place->name, place);
    }
    return place;
}

static void mark_unreached(struct subject *s, const struct endpoint *endpoint, const char *why)
{
    s->unreached[s->unreached_count++] = (struct unreached){ endpoint->address, why };
}

/* The type is CAUSE_NONE unless proxies skip the whole slice. */
static struct cause slice_skipped(const struct subject *s, const struct subject_slice *slice)
{
    const char *type = json_string(slice->json, "addressType");
    const enum family family = family_named(type);

    if (type && family == FAMILY_COUNT)
        return (
            struct cause){ CAUSE_SLICE_ADDRESS_TYPE, slice->item,
                           scratch_printf("its addressType is %s, which proxies ignore", type) };
    if (s->service->headless)
        return (struct cause){ 0 };
    if (type && !(s->service->families & FAMILY_BIT(family)))
        return (struct cause){
            CAUSE_SLICE_FAMILY, slice->item,
            scratch_printf("its addresses are %s, and the Service has no %s cluster IP", type, type)
        };
    if (json_get(json_at(slice->json, "metadata.labels"), LABEL_HEADLESS))
        return (struct cause){ CAUSE_SLICE_HEADLESS, slice->item,
                               "it has the label " LABEL_HEADLESS ", so proxies ignore it" };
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

static struct cause port_unpaired(const struct subject_slice *slice, struct ports ports,
                                  const struct service_port *port)
{
    for (const struct port *have = ports.items; have < ports.items + ports.count; have++) {
        if (strcmp(have->name, port->name) != 0)
            continue;
        if (!have->number)
            return (struct cause){ CAUSE_SLICE_PORT, slice->item,
                                   "its port has no number, so proxies skip it" };
        return (struct cause){
            CAUSE_SLICE_PORT_PROTOCOL, slice->item,
            scratch_printf("its port is %s and the Service's is %s, so proxies do not pair them",
                           have->protocol, port->protocol)
        };
    }
    if (!ports.count)
        return (struct cause){ CAUSE_SLICE_PORT, slice->item,
                               "it lists no port, so proxies pair nothing" };
    return (struct cause){
        CAUSE_SLICE_PORT_NAME, slice->item,
        scratch_printf("its port %s and the Service's port %d %s, so proxies do not pair them",
                       quoted_name(ports.items[0].name), port->port, quoted_name(port->name))
    };
}

/* ports.c reports a pod that lacks a named port, so its slice is not blamed too. */
static bool is_pods_own_lack(const struct destination *destination, const struct service_port *port,
                             const struct subject *s)
{
    return destination->pod && !member_port(&(struct member){ s->service, destination->pod }, port);
}

static struct cause address_unroutable(struct subject *s, const struct endpoint *endpoint)
{
    const struct item *owner = s->service->headless || endpoint->target.name
                                   ? NULL
                                   : model_service_at(s->walk->model, endpoint->address);

    if (!owner)
        return (struct cause){ 0 };
    return (struct cause){
        CAUSE_CLUSTER_IP_TARGET,
        .message = scratch_printf("it is the cluster IP of the Service %s/%s, and kube-proxy "
                                  "does not route from one cluster IP to another",
                                  owner->namespace, owner->name),
        .advice = scratch_printf("list service:%s/%s in " OUR_PREFIX "targets, or use a "
                                 "Service of type ExternalName",
                                 owner->namespace, owner->name),
        .kind = "Target", .name = endpoint->address
    };
}

/* Counts the Service's ports that reach the endpoint. With none, says why. */
static size_t pair_ports(struct proxy_view *r, const struct subject_slice *slice,
                         const struct offer *offer, const struct destination *destination)
{
    const struct subject *s = r->subject;
    size_t paired = 0;

    for (size_t i = 0; i < s->port_count; i++) {
        if (pairs(&s->ports[i], offer->ports)) {
            r->port_is_served[i] = true;
            paired++;
        }
    }
    if (!paired && slice->item && !is_pods_own_lack(destination, s->ports, s))
        walk_blame(r->subject->walk, port_unpaired(slice, offer->ports, s->ports));
    return paired;
}

/* Whether a proxy would send the endpoint anything. A headless Service has DNS, and no proxy. */
static bool is_reached(struct proxy_view *r, const struct subject_slice *slice,
                       const struct offer *offer, const struct destination *destination)
{
    struct subject *s = r->subject;
    struct cause cause = slice_skipped(s, slice);

    if (!cause.type)
        cause = address_unroutable(s, &offer->endpoint);
    if (cause.type) {
        /* The targets job lists both families of a name, whichever the Service has. */
        if (!slice->is_checked || cause.type != CAUSE_SLICE_FAMILY)
            walk_blame(s->walk, cause);
        mark_unreached(s, &offer->endpoint, "no proxy routes to it");
        return false;
    }
    if (s->service->headless || !s->service->port_count || pair_ports(r, slice, offer, destination))
        return true;
    mark_unreached(s, &offer->endpoint, "no port of the Service leads to it");
    return false;
}

/* Of the entries for one address, kube-proxy believes the first. Only on the endpoint's own node
 * does a later one replace it. */
static bool is_shadowed(struct subject *s, const struct subject_slice *slice,
                        const struct offer *offer, struct name_set **addresses)
{
    struct ip parsed;
    struct name_set *place;

    if (s->service->headless || !slice->item || slice->item->kind != API_SLICE ||
        !ip_parse(offer->endpoint.address, &parsed))
        return false;
    place = set_add(addresses, offer->endpoint.address);
    place->first = place->first ? place->first : offer;
    if (endpoint_is_ready(&place->first->endpoint) || !endpoint_is_ready(&offer->endpoint))
        return false;
    walk_blame(s->walk,
               (struct cause){
                   CAUSE_DUPLICATE_ADDRESS, slice->item,
                   scratch_printf(
                       "it lists %s twice, first for %s, which is not ready, and then for "
                       "%s; kube-proxy believes the first",
                       offer->endpoint.address, subject_destination(s, slice, place->first)->name,
                       subject_destination(s, slice, offer)->name) });
    mark_unreached(s, &offer->endpoint, "its address is also listed as not ready");
    return true;
}

static void route_slice(struct proxy_view *r, const struct subject_slice *slice)
{
    const cJSON *json = cJSON_GetArrayItem(json_array(slice->json, "endpoints"), 0);
    struct name_set *addresses = NULL;

    for (size_t i = 0; i < slice->offers.count; i++, json = json ? json->next : NULL) {
        const struct offer *offer = &slice->offers.items[i];
        const struct endpoint *endpoint = &offer->endpoint;
        struct destination *destination = subject_destination(r->subject, slice, offer);

        if (endpoint->serving == TRI_TRUE && endpoint->terminating == TRI_TRUE) {
            destination->drains = true;
            set_add(&r->draining_nodes, endpoint->node);
        }
        if (!endpoint->address || is_shadowed(r->subject, slice, offer, &addresses) ||
            !endpoint_is_ready(endpoint) || !is_reached(r, slice, offer, destination))
            continue;
        destination->takes_traffic = true;
        set_add(&r->nodes, endpoint->node);
        r->routes[r->count++] =
            (struct usable_endpoint){ endpoint, json_at(json, "hints.forZones"), destination };
    }
    HASH_CLEAR(hh, addresses);
}

/* An address is reached if any slice lists it properly, even if another slice does not. */
static void forget_reached(const struct proxy_view *r)
{
    struct subject *s = r->subject;
    struct name_set *reached = NULL;
    size_t kept = 0;

    for (size_t i = 0; i < r->count && s->unreached_count; i++)
        set_add(&reached, r->routes[i].endpoint->address);
    for (size_t i = 0; i < s->unreached_count; i++)
        if (!set_has(reached, s->unreached[i].address))
            s->unreached[kept++] = s->unreached[i];
    s->unreached_count = kept;
    HASH_CLEAR(hh, reached);
}

static void find_unserved_ports(struct proxy_view *r)
{
    struct subject *s = r->subject;

    for (size_t i = 0; i < s->port_count; i++) {
        const struct service_port *port = &s->ports[i];

        if (r->port_is_served[i] || is_pods_own_lack(r->routes[0].destination, port, s))
            continue;
        walk_blame(
            s->walk,
            (struct cause){ CAUSE_PORT_NOT_PUBLISHED, NULL,
                            scratch_printf("no slice has its port %s, by that name and protocol, "
                                           "so clients of it get nothing",
                                           service_port_title(port)),
                            service_user(s->walk, s->walk->step, port) ? HARM_FAULT : HARM_USUAL });
    }
}

/* Under a Local policy, kube-proxy falls back to a node's terminating endpoints that still
 * serve. */
static cJSON *nodes_without_endpoint(const struct proxy_view *r)
{
    cJSON *names = cJSON_CreateArray();

    for (const struct item_link *l = model_list(r->subject->walk->model, API_NODE, NULL); l;
         l = l->next)
        if (l->item->hosts_clients && !set_has(r->nodes, l->item->name) &&
            !set_has(r->draining_nodes, l->item->name))
            names_add(names, l->item->name);
    return names;
}

static void blame_policy(struct subject *s, enum harm harm, const char *field, const char *effect)
{
    walk_blame(s->walk,
               (struct cause){ CAUSE_LOCAL_TRAFFIC_POLICY, NULL,
                               scratch_printf("%s is Local, and %s", field, effect), harm });
}

/* A pod that is set to use the Service from a node that has no endpoint, or NULL. The policy may
 * well be meant for only some of the nodes, so only such a client shows an outage. */
static const struct item *stranded_client(const struct proxy_view *r)
{
    const struct subject *s = r->subject;

    for (const struct service_mention *m =
             mentions_of(&s->walk->survey->mentions, s->walk->model, s->item);
         m; m = m->next) {
        const struct pod *pod = m->by->is_template ? NULL : m->by->pod;

        if (pod && *pod->node && !service_has_pod(s->service, m->by) &&
            !set_has(r->nodes, pod->node) && !set_has(r->draining_nodes, pod->node))
            return m->by;
    }
    return NULL;
}

/* False if the question has no client, or none of the client's pods is on a node yet. */
static bool judge_nodes_of_client(const struct proxy_view *r)
{
    struct subject *s = r->subject;
    struct path_step *step = s->walk->step;
    const struct item_array clients =
        step->client ? client_pods(s->walk, step->client) : (struct item_array){ 0 };
    cJSON *stranded = cJSON_CreateArray();
    int placed = 0;

    for (size_t i = 0; i < clients.count; i++) {
        const char *node = clients.items[i]->pod ? clients.items[i]->pod->node : "";

        placed += *node != '\0';
        if (*node && !set_has(r->nodes, node) && !set_has(r->draining_nodes, node))
            names_add(stranded, scratch_printf("%s on %s", clients.items[i]->name, node));
    }
    if (stranded->child)
        blame_policy(s, HARM_FAULT, "internalTrafficPolicy",
                     scratch_printf("no endpoint is ready on the node of the client: %s",
                                    names_in_brief(stranded)));
    if (stranded->child && cJSON_GetArraySize(stranded) == placed) {
        step->outcome = OUTCOME_FAILS;
        step->verdict = "no endpoint is on the client's node";
    }
    return placed > 0;
}

static void judge_internal_policy(struct proxy_view *r)
{
    static const char field[] = "internalTrafficPolicy";
    struct subject *s = r->subject;
    const cJSON *bare = nodes_without_endpoint(r);

    if (!r->nodes) {
        blame_policy(s, HARM_FAULT, field, "no endpoint is on a node, so no client gets anything");
        for (size_t i = 0; i < r->count; i++) {
            r->routes[i].destination->takes_traffic = false;
            mark_unreached(s, r->routes[i].endpoint, "it is local to no node");
        }
        r->count = 0;
    } else if (judge_nodes_of_client(r)) {
        return;
    } else if (bare->child) {
        const struct item *client = stranded_client(r);

        blame_policy(s, client ? HARM_FAULT : HARM_SUSPECT, field,
                     scratch_printf("clients on %s get nothing: no endpoint is ready there%s",
                                    names_in_brief(bare),
                                    client ? scratch_printf("; %s on %s is set to use the Service",
                                                            item_title(client), client->pod->node)
                                           : ""));
    } else if (!walk_needs_all(s->walk, (struct query){ API_NODE })) {
        walk_note(
            s->walk,
            "internalTrafficPolicy is Local, so clients on a node with no endpoint get nothing.");
    }
}

static bool balancer_reaches_any(const struct proxy_view *r)
{
    for (const struct name_set *place = r->nodes; place; place = place->hh.next) {
        const struct item *node = model_find(r->subject->walk->model, API_NODE, "", place->name);

        if (!node || !json_get(json_get(item_metadata(node), "labels"), LABEL_NO_BALANCER))
            return true;
    }
    return false;
}

/* Such a balancer sends to the endpoints' own addresses, and never to a node port. */
static bool balancer_bypasses_nodes(const struct subject *s)
{
    const char *type =
        item_annotation(s->item, "service.beta.kubernetes.io/aws-load-balancer-type");

    return json_tristate(s->spec, "allocateLoadBalancerNodePorts") == TRI_FALSE ||
           text_equal(type, "nlb-ip") ||
           text_equal(item_annotation(
                          s->item, "service.beta.kubernetes.io/aws-load-balancer-nlb-target-type"),
                      "ip");
}

/* A load balancer asks each node whether it has an endpoint. A node port's client does not. Not
 * every balancer heeds the label that excludes a node. */
static void judge_external_policy(struct proxy_view *r)
{
    static const char field[] = "externalTrafficPolicy";
    struct subject *s = r->subject;
    const bool is_balanced = strcmp(json_text(s->spec, "type"), "LoadBalancer") == 0;
    const cJSON *bare = nodes_without_endpoint(r);

    if (is_balanced && balancer_bypasses_nodes(s))
        return;
    if (!r->nodes)
        blame_policy(s, json_filled(s->spec, "loadBalancerClass") ? HARM_SUSPECT : HARM_FAULT,
                     field, "no endpoint is on a node, so clients from outside get nothing");
    else if (is_balanced && !balancer_reaches_any(r))
        blame_policy(s, HARM_SUSPECT, field,
                     "every node with an endpoint has the label " LABEL_NO_BALANCER);
    else if (bare->child && !is_balanced)
        blame_policy(
            s, HARM_SUSPECT, field,
            scratch_printf(
                "traffic from outside that arrives at %s is dropped: no endpoint is ready there",
                names_in_brief(bare)));
    else if (bare->child)
        walk_note(s->walk,
                  scratch_printf(
                      "externalTrafficPolicy is Local: traffic from outside that arrives at %s "
                      "is dropped, so the load balancer must use its health check.",
                      names_in_brief(bare)));
}

static bool is_hinted_for(const struct usable_endpoint *route, struct name_set *zones)
{
    const cJSON *zone;

    cJSON_ArrayForEach(zone, route->zones)
        if (set_has(zones, json_text(zone, "name")))
            return true;
    return false;
}

/* A node whose zone no hint names uses every endpoint, so then none is left out. */
static void find_unhinted(struct proxy_view *r, struct name_set *hinted)
{
    struct subject *s = r->subject;
    struct name_set *zones = NULL;
    cJSON *unhinted = cJSON_CreateArray();

    for (const struct item_link *l = model_list(s->walk->model, API_NODE, NULL); l; l = l->next) {
        const struct item *node = l->item;
        const char *zone = cluster_node(&s->walk->model->cluster, node->name)->zone;

        if (node->is_ready && (!zone || !set_has(hinted, zone)))
            names_add(unhinted, node->name);
        else if (node->is_ready)
            set_add(&zones, zone);
    }
    if (unhinted->child)
        walk_note(s->walk, scratch_printf("No hint names the zone of %s, so clients there use "
                                          "every endpoint.",
                                          names_in_brief(unhinted)));
    for (size_t i = 0; i < r->count && zones && !unhinted->child; i++) {
        const struct usable_endpoint *route = &r->routes[i];

        if (is_hinted_for(route, zones))
            continue;
        route->destination->takes_traffic = false;
        mark_unreached(s, route->endpoint, "its hint names no node's zone");
        walk_blame(s->walk, (struct cause){ CAUSE_ZONE_HINTS,
                                            .message = scratch_printf(
                                                "it is hinted for the zone %s, which has no "
                                                "ready node, so no client is sent to it",
                                                json_text(route->zones->child, "name")),
                                            .kind = route->destination->pod ? "Pod" : "Target",
                                            .name = route->destination->name });
    }
    HASH_CLEAR(hh, zones);
}

static void judge_hints(struct proxy_view *r)
{
    struct name_set *hinted = NULL;
    size_t with_hints = 0;

    for (size_t i = 0; i < r->count; i++) {
        const cJSON *zone;

        with_hints += !json_is_empty(r->routes[i].zones) && cJSON_IsArray(r->routes[i].zones);
        cJSON_ArrayForEach(zone, r->routes[i].zones)
            set_add(&hinted, json_text(zone, "name"));
    }
    if (with_hints == r->count)
        find_unhinted(r, hinted);
    else if (with_hints)
        walk_note(r->subject->walk,
                  "Some endpoints have no zone hint, so proxies ignore them all.");
    else if (r->subject->service->auto_hints && r->subject->basis == BASIS_PUBLISHED)
        walk_note(r->subject->walk, "Topology hints are asked for and none is published, so "
                                    "traffic goes to every zone.");
    HASH_CLEAR(hh, hinted);
}

static bool is_local(const struct subject *s, const char *field)
{
    return strcmp(json_text(s->spec, field), "Local") == 0;
}

/* A pod that a change would start has no node yet. */
static bool has_unplaced_pod(const struct subject *s)
{
    for (size_t i = 0; s->item->has_outdated_slices && i < s->pods.count; i++)
        if (s->pods.items[i]->pod->ready && !*s->pods.items[i]->pod->node)
            return true;
    return false;
}

static void judge_routes(struct proxy_view *r)
{
    struct subject *s = r->subject;
    const struct path_step *step = s->walk->step;
    const bool is_backend = is_called_by_route(step) && !step->is_side_trip;

    find_unserved_ports(r);
    if (is_backend && !api_kinds[step->from->kind].is_cluster_wide)
        return; /* a route's controller sends to the endpoints themselves, past kube-proxy */
    if (has_unplaced_pod(s)) {
        if (is_local(s, "externalTrafficPolicy") || is_local(s, "internalTrafficPolicy"))
            walk_mark_unchecked(s->walk,
                                "a Local traffic policy, since the new pods have no nodes yet");
        return;
    }
    if (!is_backend && !step->client && is_local(s, "externalTrafficPolicy"))
        judge_external_policy(r);
    if (is_local(s, "internalTrafficPolicy"))
        judge_internal_policy(r);
    else
        judge_hints(r);
}

static void count_destinations(struct subject *s, struct path_step *step)
{
    for (const struct destination *d = s->destinations; d; d = d->hh.next) {
        s->total++;
        s->ready += d->takes_traffic;
        s->draining += d->drains && !s->service->headless;
    }
    if (s->draining && !s->ready)
        walk_note(s->walk, "While nothing is ready, kube-proxy falls back to the terminating "
                           "endpoints that still serve.");
    else if (s->basis == BASIS_PUBLISHED || s->basis == BASIS_PODS)
        step->serves = tristate_of(s->ready > 0);
}

bool hop_proxy(struct walk *walk, struct path_step *step)
{
    struct subject *s = step->subject;
    const char *proxy = json_string(json_at(s->json, "metadata.labels"), LABEL_PROXY_NAME);
    struct proxy_view r = { s, .port_is_served = scratch_array(s->port_count, sizeof(bool)) };
    size_t offers = 0;

    if (s->basis == BASIS_ALIAS)
        return false;
    for (const struct subject_slice *slice = s->slices; slice; slice = slice->next)
        offers += slice->offers.count;
    r.routes = scratch_array(offers, sizeof *r.routes);
    s->unreached = scratch_array(offers, sizeof *s->unreached);
    for (const struct subject_slice *slice = s->slices; slice; slice = slice->next)
        route_slice(&r, slice);
    forget_reached(&r);
    if (r.count && !s->service->headless)
        judge_routes(&r);
    HASH_CLEAR(hh, r.nodes);
    HASH_CLEAR(hh, r.draining_nodes);
    qsort(s->unreached, s->unreached_count, sizeof *s->unreached, unreached_compare);
    count_destinations(s, step);
    if (offers && !s->service->selector.count && !s->service->headless)
        walk_has_all(walk,
                     (struct query){ API_SERVICE }); /* to know a cluster IP among its addresses */
    if (proxy)
        walk_blame(walk,
                   (struct cause){
                       CAUSE_OTHER_PROXY, NULL,
                       scratch_printf("kube-proxy ignores it, since its label " LABEL_PROXY_NAME
                                      " names %s",
                                      proxy) });
    return true;
}
