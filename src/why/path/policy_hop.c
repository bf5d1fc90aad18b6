/* From the clients of a Service to each of its endpoints: what the NetworkPolicies at both ends
 * make of it. The clients are those of --from, or the pods of an ingress controller or Gateway. */
#include "why/path/policy_hop.h"

#include "why/path/dns_records.h"
#include "why/path/resolver.h"
#include "why/path/routing.h"
#include "why/path/vendor_policies.h"

enum { MOST_CLIENTS = 50 };

/* The flows of one step, as they are judged. */
struct flow_tally {
    struct walk *walk;
    enum direction last; /* egress, if only the clients' policies are judged */
    struct connection_end *clients;
    size_t client_count;
    const char *purpose;     /* appended to messages, as " for DNS"; or "" */
    bool stays_on_node;      /* kube-proxy sends a client only to the endpoints on its own node */
    struct party cluster_ip; /* that the clients dial; it has no family if they dial the pods */
    size_t denied, total;
};

static const char *port_text(const struct policy_flow *flow)
{
    return flow->port ? scratch_printf(" on %d/%s", flow->port, flow->protocol) : "";
}

static const char *nearest_rule(const struct ruling *ruling, enum direction direction)
{
    return ruling->rule ? scratch_printf("its %s rule %d %s", direction_word(direction),
                                         ruling->rule, ruling->lack)
                        : scratch_printf("it %s", ruling->lack);
}

/* A side trip's outcome counts only if it fails, so its doubt is handed to the step before it. */
static void pass_doubt_back(const struct path_step *step)
{
    if (step->is_side_trip && !step->from->doubt)
        step->from->doubt = step->doubt;
}

static void doubt(struct walk *walk, const struct item *item, const char *sentence)
{
    walk_doubts(walk, item, sentence);
    pass_doubt_back(walk->step);
}

/* Pods that a rule fails in the same way are one cause, which names the first of them. */
static void report(const struct flow_tally *t, const struct ruling *ruling,
                   enum direction direction, const struct policy_flow *flow, const char *route,
                   enum harm harm)
{
    const char *rule = nearest_rule(ruling, direction);
    const struct item *policy = ruling->policy->item;

    if (ruling->allows == TRI_FALSE)
        walk_blame(t->walk,
                   (struct cause){
                       direction == DIRECTION_EGRESS ? CAUSE_EGRESS_DENIED : CAUSE_INGRESS_DENIED,
                       policy,
                       scratch_printf("no policy allows %s %s; %s", direction_word(direction),
                                      route, rule),
                       harm,
                       *t->purpose && direction == DIRECTION_EGRESS
                           ? "add an egress rule for the pods of cluster DNS, with both UDP and TCP"
                           : NULL,
                       .summary = scratch_printf("%s %s%s", policy->name, rule, port_text(flow)) });
    else if (ruling->allows == TRI_UNSET)
        doubt(t->walk, policy,
              scratch_printf("the objects do not show whether it allows %s%s%s; %s",
                             direction_word(direction), port_text(flow), t->purpose, rule));
}

static void note_once(struct walk *walk, const char *note)
{
    const cJSON *earlier;

    cJSON_ArrayForEach(earlier, walk->notes)
        if (strcmp(earlier->valuestring, note) == 0)
            return;
    walk_note(walk, note);
}

static void note_address_rule(struct walk *walk, const struct item *policy)
{
    note_once(
        walk,
        scratch_printf(
            "Only an ipBlock of the %s allows it. Cilium does not match pods by their addresses.",
            full_title(policy)));
}

/* True if something that is not modelled may overrule the NetworkPolicies at this end. */
static bool doubt_vendors(struct walk *walk, const struct connection_end *own,
                          const struct connection_end *server, enum direction direction,
                          bool is_isolated)
{
    const struct item *vendor = vendor_policy_for(walk->model, &own->party, direction, is_isolated);
    const bool is_tunnelled = is_isolated && is_in_ambient_mesh(server->pod);

    if (vendor)
        doubt(walk, vendor,
              scratch_printf("it may select the %s for %s, and its rules are not modelled",
                             direction == DIRECTION_EGRESS ? "client" : "server",
                             direction_word(direction)));
    else if (is_tunnelled)
        doubt(walk, server->item,
              "it is in Istio's ambient mesh, so a NetworkPolicy may see the port 15008");
    return vendor || is_tunnelled;
}

/* A denial of the pod's own port is not certain if the policies allow the port of its sidecar. */
static struct ruling judge_end(struct walk *walk, const struct connection_end *own,
                               const struct connection_end *server, enum direction direction,
                               const struct policy_flow *flow)
{
    struct ruling ruling = policies_judge(own->policies, direction, flow);
    const struct sidecar *sidecar =
        ruling.allows == TRI_FALSE ? sidecar_of(walk, server->item, server->pod) : NULL;
    struct policy_flow to_sidecar = *flow;

    to_sidecar.port = sidecar ? sidecar->inbound_port : 0;
    if (to_sidecar.port &&
        policies_judge(own->policies, direction, &to_sidecar).allows != TRI_FALSE) {
        ruling.allows = TRI_UNSET;
        ruling.lack = scratch_printf("%s, but a mesh may use the port %d of the server's sidecar",
                                     ruling.lack, to_sidecar.port);
    }
    return ruling;
}

/* The specification leaves open whether a policy sees a connection before or after the Service has
 * translated its address. Gives a sentence if an ipBlock allows the address before, or else
 * NULL. */
static const char *cluster_ip_allowance(const struct flow_tally *t,
                                        const struct connection_end *client,
                                        struct policy_flow flow)
{
    struct ruling ruling;

    if (!(t->cluster_ip.families & FAMILY_BIT(flow.family)))
        return NULL;
    flow.server = &t->cluster_ip;
    flow.port = flow.service_port;
    ruling = policies_judge(client->policies, DIRECTION_EGRESS, &flow);
    if (!ruling.is_by_address)
        return NULL;
    return scratch_printf(
        "An ipBlock of the %s holds the cluster IP of the Service %s/%s. Enforcers differ: most "
        "see only the pod's address, and some see the cluster IP.",
        full_title(ruling.policy->item), t->walk->step->namespace, t->walk->step->name);
}

/* Gives a sentence if the denial rests on a label that the server is only assumed to have. */
static const char *assumed_label_allowance(const struct connection_end *client,
                                           const struct connection_end *server,
                                           struct policy_flow flow)
{
    struct party unlabelled = server->party;

    unlabelled.labels.map = NULL;
    flow.server = &unlabelled;
    if (!server->has_assumed_labels ||
        policies_judge(client->policies, DIRECTION_EGRESS, &flow).allows == TRI_FALSE)
        return NULL;
    return "The pods of cluster DNS were not found, so they were taken to have the usual label.";
}

/* True if the client's policies deny the flow, and may yet let the connection through. */
static bool doubt_egress_denial(const struct flow_tally *t, const struct connection_end *client,
                                const struct connection_end *server, const struct policy_flow *flow)
{
    const char *note = cluster_ip_allowance(t, client, *flow);

    note = note ? note : assumed_label_allowance(client, server, *flow);
    if (!note)
        return false;
    note_once(t->walk, note);
    if (!t->walk->step->doubt)
        t->walk->step->doubt =
            scratch_printf("a NetworkPolicy may deny the connection%s", t->purpose);
    pass_doubt_back(t->walk->step);
    return true;
}

static bool is_denied(const struct flow_tally *t, const struct connection_end *client,
                      const struct connection_end *server, const struct policy_flow *flow)
{
    bool denied = false;

    for (enum direction direction = DIRECTION_EGRESS; direction <= t->last; direction++) {
        const struct connection_end *own = direction == DIRECTION_EGRESS ? client : server;
        const struct connection_end *peer = direction == DIRECTION_EGRESS ? server : client;
        const struct ruling ruling = judge_end(t->walk, own, server, direction, flow);
        const bool is_open = doubt_vendors(t->walk, own, server, direction, ruling.is_isolated) ||
                             (direction == DIRECTION_EGRESS && ruling.allows == TRI_FALSE &&
                              doubt_egress_denial(t, client, server, flow));

        if (ruling.allows != TRI_TRUE)
            report(t, &ruling, direction, flow,
                   scratch_printf("from %s to %s%s%s", client->title, server->title,
                                  port_text(flow), t->purpose),
                   is_open ? HARM_SUSPECT : HARM_USUAL);
        else if (ruling.is_by_address && peer->party.namespace)
            note_address_rule(t->walk, ruling.policy->item);
        denied |= ruling.allows == TRI_FALSE && !is_open;
    }
    return denied;
}

static void judge_server(struct flow_tally *t, const struct connection_end *server,
                         struct policy_flow flow)
{
    flow.server = &server->party;
    for (const struct connection_end *client = t->clients; client < t->clients + t->client_count;
         client++) {
        if (t->stays_on_node && client->party.node && server->party.node &&
            strcmp(client->party.node, server->party.node) != 0)
            continue;
        flow.client = &client->party;
        t->denied += is_denied(t, client, server, &flow);
        t->total++;
    }
}

/* A dump may have left policies out, so the answer says if it has none. Manifests are taken as
 * complete. */
static bool has_policies(struct walk *walk, const char *namespace)
{
    (walk->model->has_deployed ? walk_needs_all : walk_has_all)(
        walk, (struct query){ API_NETWORK_POLICY, namespace });
    return vendor_policies_exist(walk, namespace) ||
           model_list(walk->model, API_NETWORK_POLICY, namespace);
}

/* False if no policy could matter, which spares the reading of every pod. With no clients, the
 * sender is a controller whose pods were not found. */
static bool begin_tally(struct flow_tally *t, struct item_array clients,
                        const char *server_namespace)
{
    const bool at_client = clients.count && has_policies(t->walk, clients.items[0]->namespace);
    const bool at_server = server_namespace && has_policies(t->walk, server_namespace);

    if (!at_client && !at_server)
        return false;
    if (clients.count > MOST_CLIENTS) {
        walk_mark_unchecked(
            t->walk,
            scratch_printf("the policies for more than %d pods of one client", MOST_CLIENTS));
        clients.count = MOST_CLIENTS;
    }
    t->client_count = clients.count ? clients.count : 1;
    t->clients = scratch_array(t->client_count, sizeof *t->clients);
    t->clients->title = "the controller";
    for (size_t i = 0; i < clients.count; i++)
        t->clients[i] = end_of_item(t->walk, clients.items[i]);
    return true;
}

static void conclude(const struct flow_tally *t)
{
    struct path_step *step = t->walk->step;

    if (!t->denied || step->outcome == OUTCOME_FAILS || step->serves == TRI_FALSE)
        return;
    step->outcome = t->denied == t->total ? OUTCOME_FAILS : OUTCOME_PARTLY;
    step->verdict = t->denied == t->total
                        ? scratch_printf("a NetworkPolicy denies the connection%s", t->purpose)
                        : scratch_printf("a NetworkPolicy denies %zu of %zu ways from a client to "
                                         "an endpoint%s",
                                         t->denied, t->total, t->purpose);
}

void policies_check_beyond(struct walk *walk, const struct connection_end *server,
                           struct policy_flow flow, const char *purpose)
{
    struct flow_tally t = { walk, DIRECTION_EGRESS, .purpose = purpose };

    if (!begin_tally(&t, client_pods(walk, walk->step->client), NULL))
        return;
    if (t.clients->item->pod && t.clients->party.families && !server->party.families)
        flow.family = t.clients->item->pod->first_family;
    judge_server(&t, server, flow);
    conclude(&t);
}

static int32_t published_port(struct ports ports, const struct service_port *port)
{
    for (const struct port *have = ports.items; have < ports.items + ports.count; have++)
        if (strcmp(have->name, port->name) == 0 && strcmp(have->protocol, port->protocol) == 0)
            return have->number;
    return 0;
}

/* The offer is NULL for a server that is not published. */
static void judge_ports(struct flow_tally *t, const struct connection_end *server,
                        const struct offer *offer, enum family family)
{
    const struct path_step *step = t->walk->step;
    const struct subject *s = step->subject;
    const int32_t direct = untranslated_port(step);

    if (direct) {
        const bool is_declared = s->port_count == 1 && s->ports->port == direct;

        judge_server(t, server,
                     (struct policy_flow){
                         .family = family, is_declared ? s->ports->protocol : "TCP", direct });
        return;
    }
    for (const struct service_port *port = s->ports; port < s->ports + s->port_count; port++) {
        const struct pod *pod = server->item ? server->item->pod : NULL;
        const int32_t number = offer ? published_port(offer->ports, port)
                               : pod ? member_port(&(struct member){ s->service, pod }, port)
                                     : port->target_number;

        if (number || (!offer && !pod))
            judge_server(
                t, server,
                (struct policy_flow){ .family = family, port->protocol, number, port->port });
    }
}

static struct connection_end unseen_server(const struct subject *s)
{
    return end_of_unseen_pod(s->walk, scratch_printf("the pods of %s", full_title(s->item)),
                             s->item->namespace, json_object(s->spec, "selector"));
}

/* An endpoint that names no pod is taken to be outside the cluster, unless the Service has a
 * selector. */
static struct connection_end server_at(const struct subject *s, const struct endpoint *endpoint)
{
    const struct target_ref *target = &endpoint->target;
    const char *namespace = target->namespace ? target->namespace : s->item->namespace;
    struct connection_end end = { { .is_outside = true },
                                  scratch_printf("the address %s", endpoint->address) };
    struct ip ip;

    if (text_equal(target->kind, "Pod") && target->name) {
        const struct item *pod = model_find(s->walk->model, API_POD, namespace, target->name);

        has_policies(s->walk, namespace);
        if (!pod && !s->sees_pods)
            walk_has_all(s->walk, (struct query){ API_POD, namespace, .name = target->name });
        end = pod ? end_of_item(s->walk, pod)
                  : end_of_unseen_pod(s->walk, scratch_printf("Pod %s/%s", namespace, target->name),
                                      namespace, json_object(s->spec, "selector"));
    } else if (service_selects_pods(s->service)) {
        end = unseen_server(s);
    }
    if (ip_parse(endpoint->address, &ip)) {
        end.party.ips[ip.family] = ip;
        end.party.families |= FAMILY_BIT(ip.family);
    }
    return end;
}

/* False if no endpoint of that family takes traffic. */
static bool judge_endpoints(struct flow_tally *t, enum family family)
{
    const struct path_step *step = t->walk->step;
    struct subject *s = step->subject;
    bool found = false;

    for (const struct subject_slice *slice = s->slices; slice; slice = slice->next) {
        for (size_t i = 0; i < slice->offers.count; i++) {
            const struct offer *offer = &slice->offers.items[i];
            struct connection_end server;
            struct ip ip;

            if (!offer->endpoint.address || !ip_parse(offer->endpoint.address, &ip) ||
                ip.family != family || !endpoint_is_ready(&offer->endpoint) ||
                !subject_destination(s, slice, offer)->takes_traffic ||
                (step->hostname && !endpoint_goes_by(&offer->endpoint, step->hostname)))
                continue;
            server = server_at(s, &offer->endpoint);
            judge_ports(t, &server, offer, family);
            found = true;
        }
    }
    return found;
}

/* Clients use the Service's first family. Where no endpoint takes traffic, the pods or templates
 * stand in, so that a policy is named before they are mended or deployed. */
static void judge_service(struct flow_tally *t)
{
    const struct subject *s = t->walk->step->subject;
    const struct item_array *servers = subject_servers(s);
    const enum family family = s->service->first_family == FAMILY_IPV6 ? FAMILY_IPV6 : FAMILY_IPV4;
    struct connection_end server;

    if (judge_endpoints(t, family) ||
        judge_endpoints(t, family == FAMILY_IPV4 ? FAMILY_IPV6 : FAMILY_IPV4))
        return;
    for (size_t i = 0; i < servers->count; i++) {
        server = end_of_item(t->walk, servers->items[i]);
        judge_ports(t, &server, NULL, family);
    }
    if (!servers->count && !s->sees_pods && service_selects_pods(s->service)) {
        server = unseen_server(s);
        judge_ports(t, &server, NULL, family);
    }
}

static struct party cluster_ips_of(const cJSON *spec)
{
    const char *addresses[] = { json_string(spec, "clusterIP"),
                                cJSON_GetStringValue(
                                    cJSON_GetArrayItem(json_array(spec, "clusterIPs"), 1)) };
    struct party party = { .is_outside = true };
    struct ip ip;

    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        if (addresses[i] && ip_parse(addresses[i], &ip)) {
            party.ips[ip.family] = ip;
            party.families |= FAMILY_BIT(ip.family);
        }
    }
    return party;
}

bool hop_policies(struct walk *walk, struct path_step *step)
{
    struct flow_tally t = { walk, DIRECTION_INGRESS,
                            .purpose = step->is_side_trip ? PURPOSE_DNS : "" };
    struct item_array clients;

    if (step->subject->basis == BASIS_ALIAS || step->outcome == OUTCOME_FAILS ||
        !step_senders(walk, &clients))
        return false;
    if (step->client && !step->hostname)
        t.cluster_ip = cluster_ips_of(step->subject->spec);
    t.stays_on_node = step->client && !step->hostname && !step->subject->service->headless &&
                      strcmp(json_text(step->subject->spec, "internalTrafficPolicy"), "Local") == 0;
    if (begin_tally(&t, clients, step->namespace)) {
        judge_service(&t);
        conclude(&t);
    }
    return true;
}
