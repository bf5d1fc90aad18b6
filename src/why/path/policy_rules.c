#include "why/path/policy_rules.h"

#include "why/model/label_selector.h"
#include "why/path/subject.h"

/* How a part of a rule fits a flow. Of two parts that do not hold, the nearer one is reported. */
struct policy_fit {
    enum tristate holds;
    int nearness;
    const char *lack;
    bool is_by_address;
};

enum { NEAR_IN_ONE_WAY = 1, NEAR_PORT_HOLDS = 2, NEAR_PEER_HOLDS = 4 };

static const struct policy_fit fits = { TRI_TRUE };

const char *direction_word(enum direction direction)
{
    return direction == DIRECTION_EGRESS ? "egress" : "ingress";
}

static enum tristate both(enum tristate a, enum tristate b)
{
    return a == TRI_FALSE || b == TRI_FALSE ? TRI_FALSE : a == b ? a : TRI_UNSET;
}

/* Compares two alternatives, of which one is enough. If both hold, a selector is preferred to an
 * ipBlock. */
static bool is_better(struct policy_fit a, struct policy_fit b)
{
    static const int ranks[] = { [TRI_FALSE] = 0, [TRI_UNSET] = 1, [TRI_TRUE] = 2 };

    if (a.holds != b.holds)
        return ranks[a.holds] > ranks[b.holds];
    return a.holds == TRI_TRUE ? b.is_by_address && !a.is_by_address : a.nearness > b.nearness;
}

static enum tristate requirement_fits(const struct requirement *requirement,
                                      struct known_labels labels)
{
    const char *value = json_string(labels.map, requirement->key);

    if (!value && (labels.knowledge == LABELS_SOME ||
                   (labels.knowledge == LABELS_TEMPLATE && label_is_added_later(requirement->key))))
        return TRI_UNSET;
    return tristate_of(requirement_holds(requirement, value));
}

/* The result's lack is just the requirement that does not hold, as kubectl -l spells it. */
static struct policy_fit selector_fit(const cJSON *json, struct known_labels labels)
{
    struct selector selector = { 0 };
    struct policy_fit fit = fits;

    if (!label_selector_read(json, &selector))
        fit = (struct policy_fit){ TRI_UNSET, .lack = "that an unknown operator asks for" };
    for (size_t i = 0; i < selector.count && fit.holds != TRI_FALSE; i++) {
        const enum tristate holds = requirement_fits(&selector.items[i], labels);

        if (holds != TRI_TRUE)
            fit = (struct policy_fit){ holds, .lack = scratch_printf(
                                                  "%s", requirement_text(&selector.items[i])) };
    }
    selector_free(&selector);
    return fit;
}

enum tristate labels_match(const cJSON *selector, struct known_labels labels)
{
    return selector_fit(selector, labels).holds;
}

/* Without policyTypes, the API server takes Ingress, and Egress too if there are rules for it. */
enum tristate policy_isolates(const cJSON *spec, enum direction direction, const struct party *pod)
{
    const cJSON *types = json_array(spec, "policyTypes"), *type;
    bool applies = json_is_empty(types) &&
                   (direction == DIRECTION_INGRESS || !json_is_empty(json_get(spec, "egress")));

    cJSON_ArrayForEach(type, types)
        applies |= text_equal(cJSON_GetStringValue(type),
                              direction == DIRECTION_INGRESS ? "Ingress" : "Egress");
    return applies ? labels_match(json_get(spec, "podSelector"), pod->labels) : TRI_FALSE;
}

static enum tristate range_covers(const char *cidr, const struct party *peer, enum family family)
{
    struct ip_range range;

    if (!cidr || !ip_range_parse(cidr, &range))
        return TRI_UNSET;
    if (range.base.family != family)
        return TRI_FALSE;
    if (!(peer->families & FAMILY_BIT(family)))
        return range.bits ? TRI_UNSET : TRI_TRUE;
    return tristate_of(ip_range_covers(&range, &peer->ips[family]));
}

static struct policy_fit block_fit(const cJSON *block, const struct party *peer, enum family family,
                                   const char *role)
{
    const cJSON *exceptions = json_array(block, "except"), *exception;
    struct policy_fit fit = { range_covers(json_string(block, "cidr"), peer, family),
                              .lack = scratch_printf("needs the %s's address to be in %s", role,
                                                     json_text(block, "cidr")),
                              .is_by_address = true };

    cJSON_ArrayForEach(exception, exceptions) {
        const char *cidr = cJSON_GetStringValue(exception);
        const enum tristate is_excepted = range_covers(cidr, peer, family);

        if (fit.holds == TRI_FALSE || is_excepted == TRI_FALSE)
            continue;
        fit.holds = is_excepted == TRI_TRUE ? TRI_FALSE : TRI_UNSET;
        fit.nearness = NEAR_IN_ONE_WAY;
        fit.lack = scratch_printf("needs the %s's address to be outside %s", role,
                                  cidr ? cidr : "a range");
    }
    return fit;
}

static struct policy_fit namespace_fit(const cJSON *selector, const struct party *peer,
                                       const char *home, const char *role)
{
    struct policy_fit fit;

    if (!selector)
        return (struct policy_fit){
            peer->namespace ? tristate_of(strcmp(peer->namespace, home) == 0) : TRI_UNSET,
            .lack = scratch_printf("has no namespaceSelector, so it needs the %s "
                                   "to be in the namespace %s",
                                   role, home)
        };
    fit = selector_fit(selector, peer->namespace_labels);
    if (fit.lack)
        fit.lack = scratch_printf("needs the %s's namespace to have the label %s", role, fit.lack);
    return fit;
}

/* The specification leaves open whether a selector matches a pod on the host's network. */
static struct policy_fit selectors_fit(const cJSON *entry, const struct party *peer,
                                       const char *home, const char *role)
{
    const struct policy_fit space =
        namespace_fit(json_get(entry, "namespaceSelector"), peer, home, role);
    const struct policy_fit pod = selector_fit(json_get(entry, "podSelector"), peer->labels);
    struct policy_fit fit = { both(space.holds, pod.holds),
                              space.holds == TRI_TRUE || pod.holds == TRI_TRUE ? NEAR_IN_ONE_WAY
                                                                               : 0,
                              space.lack };

    if (peer->is_outside)
        return (struct policy_fit){ TRI_FALSE, .lack = "selects only pods" };
    if (pod.holds != TRI_TRUE && space.holds != fit.holds)
        fit.lack = scratch_printf("needs the %s to have the label %s", role, pod.lack);
    if (fit.holds == TRI_TRUE && (peer->on_host_network || !peer->namespace))
        return (struct policy_fit){ TRI_UNSET, .lack = scratch_printf(
                                                   "needs the %s to be on the pod network", role) };
    return fit;
}

static struct policy_fit peers_fit(const cJSON *rule, enum direction direction,
                                   const struct policy_flow *flow)
{
    const bool is_egress = direction == DIRECTION_EGRESS;
    const cJSON *entries = json_array(rule, is_egress ? "to" : "from"), *entry;
    const struct party *peer = is_egress ? flow->server : flow->client;
    const char *home = (is_egress ? flow->client : flow->server)->namespace;
    const char *role = is_egress ? "server" : "client";
    struct policy_fit best = fits;

    cJSON_ArrayForEach(entry, entries) {
        const cJSON *block = json_get(entry, "ipBlock");
        const struct policy_fit fit = block ? block_fit(block, peer, flow->family, role)
                                            : selectors_fit(entry, peer, home, role);

        if (entry == entries->child || is_better(fit, best))
            best = fit;
    }
    return best;
}

/* A name is that of one of the server's ports, in both directions. */
static enum tristate name_covers(const char *name, const struct policy_flow *flow)
{
    const struct pod_ports *ports = flow->server->ports;

    if (!ports)
        return flow->server->is_outside ? TRI_FALSE : TRI_UNSET;
    for (const struct pod_port *p = ports->items; p < ports->items + ports->count; p++)
        if (text_equal(p->name, name) && strcmp(p->protocol, flow->protocol) == 0 &&
            (p->number == flow->port || !flow->port))
            return flow->port ? TRI_TRUE : TRI_UNSET;
    return TRI_FALSE;
}

static const char *protocol_of(const cJSON *entry)
{
    return json_filled(entry, "protocol") ? json_text(entry, "protocol") : "TCP";
}

static enum tristate port_covers(const cJSON *entry, const struct policy_flow *flow)
{
    const int64_t first = json_int(entry, "port", 0);

    if (strcmp(protocol_of(entry), flow->protocol) != 0)
        return TRI_FALSE;
    if (json_string(entry, "port"))
        return name_covers(json_text(entry, "port"), flow);
    if (!json_get(entry, "port"))
        return TRI_TRUE;
    return flow->port
               ? tristate_of(flow->port >= first && flow->port <= json_int(entry, "endPort", first))
               : TRI_UNSET;
}

static const char *port_title(const cJSON *entry)
{
    const int first = (int)json_int(entry, "port", 0), last = (int)json_int(entry, "endPort", 0);

    if (json_string(entry, "port"))
        return scratch_printf("the server's %s port named %s", protocol_of(entry),
                              json_text(entry, "port"));
    if (!first)
        return protocol_of(entry);
    return last ? scratch_printf("%d-%d/%s", first, last, protocol_of(entry))
                : scratch_printf("%d/%s", first, protocol_of(entry));
}

static struct policy_fit ports_fit(const cJSON *rule, const struct policy_flow *flow)
{
    const cJSON *entries = json_array(rule, "ports"), *entry;
    cJSON *titles = cJSON_CreateArray();
    struct policy_fit fit = { TRI_FALSE };
    const char *hint = "";

    if (json_is_empty(entries))
        return fits;
    cJSON_ArrayForEach(entry, entries) {
        const enum tristate covers = port_covers(entry, flow);

        if (covers == TRI_TRUE)
            return fits;
        fit.holds = covers == TRI_UNSET ? covers : fit.holds;
        names_add(titles, port_title(entry));
        if (flow->service_port != flow->port && flow->port &&
            json_int(entry, "port", -1) == flow->service_port) {
            fit.nearness = NEAR_IN_ONE_WAY;
            hint =
                scratch_printf(" (%d is the Service's port, but a policy sees the pod's port %d)",
                               flow->service_port, flow->port);
        }
    }
    fit.lack = scratch_printf("allows only %s%s", names_in_brief(titles), hint);
    return fit;
}

static struct policy_fit rule_fit(const cJSON *rule, enum direction direction,
                                  const struct policy_flow *flow)
{
    const struct policy_fit peer = peers_fit(rule, direction, flow), port = ports_fit(rule, flow);
    struct policy_fit fit = { both(peer.holds, port.holds),
                              (peer.holds == TRI_FALSE ? peer.nearness : NEAR_PEER_HOLDS) +
                                  (port.holds == TRI_FALSE ? port.nearness : NEAR_PORT_HOLDS),
                              .is_by_address = peer.is_by_address };

    if (fit.holds == TRI_TRUE)
        return fit;
    if (peer.holds == port.holds)
        fit.lack = scratch_printf("%s, and %s", peer.lack, port.lack);
    else
        fit.lack = peer.holds == fit.holds ? peer.lack : port.lack;
    return fit;
}

/* The best of a policy's rules. Its number is 0 if there are none. */
static struct policy_fit rules_fit(const cJSON *spec, enum direction direction,
                                   const struct policy_flow *flow, int *number)
{
    const cJSON *rules = json_array(spec, direction_word(direction)), *rule;
    struct policy_fit best = { TRI_FALSE, -1,
                               scratch_printf("has no %s rule", direction_word(direction)) };
    int count = 0;

    *number = 0;
    cJSON_ArrayForEach(rule, rules) {
        const struct policy_fit fit = rule_fit(rule, direction, flow);

        count++;
        if (is_better(fit, best)) {
            best = fit;
            *number = count;
        }
    }
    return best;
}

/* Policies add up. One that only may select the pod can neither allow nor deny for certain. */
static struct ruling judge_by_rules(const struct policy *policies, enum direction direction,
                                    const struct policy_flow *flow, const struct party *pod)
{
    struct ruling ruling = { TRI_TRUE };
    struct policy_fit best = fits;
    bool is_surely_isolated = false;

    for (const struct policy *policy = policies; policy; policy = policy->next) {
        const enum tristate isolates = policy_isolates(policy->spec, direction, pod);
        struct policy_fit fit;
        int rule;

        if (isolates == TRI_FALSE)
            continue;
        is_surely_isolated |= isolates == TRI_TRUE;
        fit = rules_fit(policy->spec, direction, flow, &rule);
        if (isolates == TRI_UNSET && fit.holds == TRI_TRUE)
            fit = (struct policy_fit){ TRI_UNSET,
                                       .lack = "allows it only if the policy selects the pod" };
        if (ruling.is_isolated && !is_better(fit, best))
            continue;
        best = fit;
        ruling = (struct ruling){ fit.holds, true, fit.holds == TRI_TRUE && fit.is_by_address,
                                  policy,    rule, fit.lack };
    }
    if (ruling.allows == TRI_FALSE && !is_surely_isolated) {
        ruling.allows = TRI_UNSET;
        ruling.lack = scratch_printf("%s, if the policy selects the pod", ruling.lack);
    }
    return ruling;
}

/* A pod cannot be cut off from itself, or from what its own node sends. Whether policies hold for
 * a pod on the host's network is up to the network plugin. */
struct ruling policies_judge(const struct policy *policies, enum direction direction,
                             const struct policy_flow *flow)
{
    const bool is_egress = direction == DIRECTION_EGRESS;
    const struct party *pod = is_egress ? flow->client : flow->server;
    const struct party *peer = is_egress ? flow->server : flow->client;
    const bool is_own_node =
        peer->on_host_network && pod->node && text_equal(pod->node, peer->node);
    const bool may_be_own_node =
        is_own_node || (peer->on_host_network && !(pod->node && peer->node));
    struct ruling ruling;

    if (!pod->namespace || (is_own_node && !is_egress) ||
        (pod->pod_name && text_equal(pod->pod_name, peer->pod_name) &&
         text_equal(pod->namespace, peer->namespace)))
        return (struct ruling){ TRI_TRUE };
    ruling = judge_by_rules(policies, direction, flow, pod);
    if (ruling.allows == TRI_FALSE && (pod->on_host_network || may_be_own_node)) {
        ruling.allows = TRI_UNSET;
        ruling.lack = scratch_printf("%s, but a pod with hostNetwork may be exempt", ruling.lack);
    }
    return ruling;
}
