#include "why/compare/policy_pairs.h"

#include "why/compare/connections.h"
#include "why/path/parties.h"
#include "why/path/reliance.h"
#include "why/path/routing.h"

enum { PAIRS_OF_AN_END = 10, TRIES_AT_LEAST = 200000, TRIES_FOR_EACH_END = 100 };

/* A client for egress, or a Service with one of its pods for ingress, in both states. */
struct pair_end {
    const struct item *item;
    struct connection_end ends[STATES];
    const struct service *services[STATES]; /* NULL for a client */
    bool has_new_rules;                     /* the policies that isolate it have changed */
    bool has_new_traits; /* its labels or ports that policies can match have changed */
    bool is_open;        /* in some state, no policy isolates it */
    size_t tried_for;    /* the number of the last search that came to it */
};

struct pair_ends {
    struct pair_end *items;
    size_t count;
    struct item_index index; /* by "KEY=VALUE" and by namespace; the mark is the position */
};

struct pair_search {
    struct comparison *c;
    struct walk walks[STATES];
    struct item_index keys;                       /* of the labels that any policy asks for */
    struct pair_ends ends[DIRECTION_INGRESS + 1]; /* the clients, and the servers */
    size_t tries_left;

    /* The end whose pairs are being tried. */
    size_t number;
    const struct pair_end *own;
    enum direction direction;
    size_t listed[2];                 /* pairs that a policy now allows, and that it does not */
    const struct pair_end *reachable; /* a server that a client may reach in both states */
    int32_t reachable_port;
};

static void note_keys(struct pair_search *g, const struct item *policy, const cJSON *json)
{
    const cJSON *labels = json_object(json, "matchLabels"), *child;
    const struct indexed_item entry = { .item = policy };

    if (json_string(json, "key"))
        item_index_add(&g->keys, json_text(json, "key"), entry);
    cJSON_ArrayForEach(child, labels)
        item_index_add(&g->keys, child->string, entry);
    cJSON_ArrayForEach(child, json)
        note_keys(g, policy, child);
}

static uint64_t hash_labels(const struct pair_search *g, uint64_t seed, const cJSON *map)
{
    const cJSON *label;
    uint64_t sum = 0;

    cJSON_ArrayForEach(label, map)
        if (item_index_find(&g->keys, label->string))
            sum += hash_text(hash_text(seed, label->string), cJSON_GetStringValue(label));
    return sum;
}

static int32_t target_port(const struct pair_end *server, enum state state,
                           const struct service_port *port)
{
    return member_port(&(struct member){ server->services[state], server->ends[state].item->pod },
                       port);
}

/* Hashes all that a policy's rule can match at this end. A label that no policy mentions, such as a
 * version, is left out. */
static uint64_t hash_traits(const struct pair_search *g, const struct pair_end *e, enum state state)
{
    const struct party *party = &e->ends[state].party;
    const struct service *service = e->services[state];
    uint64_t sum = hash_labels(g, 1, party->labels.map) +
                   hash_labels(g, 2, party->namespace_labels.map) + party->on_host_network;

    for (size_t i = 0; service && i < service->port_count; i++)
        sum += hash_number((uint64_t)service->ports[i].port,
                           (uint64_t)target_port(e, state, &service->ports[i]));
    return sum + (service ? e->ends[state].item->pod->ports->hash : 0);
}

/* 0 if no policy isolates the end. */
static uint64_t hash_rules(const struct connection_end *end, enum direction direction)
{
    uint64_t sum = 0;

    for (const struct policy *p = end->policies; p; p = p->next) {
        const cJSON *rules = json_get(p->spec, direction_word(direction));

        if (policy_isolates(p->spec, direction, &end->party) != TRI_FALSE)
            sum += hash_text(1, json_is_empty(rules) ? "" : json_print(rules));
    }
    return sum;
}

/* The first pod of a Service stands for the others, or its first template if it has no pod. */
static const struct item *first_server(const struct model *model, const struct service *service)
{
    struct pod_list pods;

    if (!service || !service_selects_pods(service))
        return NULL;
    pods = pods_matching(&model->cluster.pods, service->namespace, &service->selector);
    for (size_t i = 0; i < pods.count; i++)
        if (!pod_is_leaving(pods.items[i]))
            return model_find(model, API_POD, service->namespace, pods.items[i]->name);
    pods = pods_matching(&model->templates, service->namespace, &service->selector);
    return pods.count ? model_template_owner(model, pods.items[0]) : NULL;
}

static void index_end(struct pair_ends *ends, const struct pair_end *e)
{
    const struct indexed_item entry = { .item = e->item, .mark = ends->count };
    const cJSON *label;

    item_index_add(&ends->index, e->item->namespace, entry);
    for (enum state state = BEFORE; state < STATES; state++)
        cJSON_ArrayForEach(label, e->ends[state].party.labels.map)
            if (cJSON_IsString(label))
                item_index_add(&ends->index,
                               scratch_printf("%s=%s", label->string, label->valuestring), entry);
}

/* An end that only one state has makes no pair that could change. */
static void add_end(struct pair_search *g, const struct item *item, enum direction direction)
{
    struct pair_end e = { item };
    uint64_t rules[STATES];

    for (enum state state = BEFORE; state < STATES; state++) {
        const struct model *model = g->c->models[state];
        const struct item *pod = model_counterpart(model, item);

        if (direction == DIRECTION_INGRESS) {
            e.services[state] = cluster_service(&model->cluster, item->namespace, item->name);
            pod = first_server(model, e.services[state]);
        } else if (pod && pod->pod) {
            pod = client_pods(&g->walks[state], pod).items[0];
        }
        if (!pod || !pod->pod)
            return;
        e.ends[state] = end_of_item(&g->walks[state], pod);
        rules[state] = hash_rules(&e.ends[state], direction);
    }
    e.has_new_rules = rules[BEFORE] != rules[AFTER];
    e.has_new_traits = hash_traits(g, &e, BEFORE) != hash_traits(g, &e, AFTER);
    e.is_open = !rules[BEFORE] || !rules[AFTER];
    index_end(&g->ends[direction], &e);
    g->ends[direction].items[g->ends[direction].count++] = e;
}

static enum tristate allows(const struct pair_end *client, const struct pair_end *server,
                            enum state state, const struct service_port *port)
{
    const struct connection_end *from = &client->ends[state], *to = &server->ends[state];
    const bool is_ipv6 = server->services[state]->first_family == FAMILY_IPV6;
    const struct policy_flow flow = { &from->party, &to->party, is_ipv6 ? FAMILY_IPV6 : FAMILY_IPV4,
                                      port->protocol, target_port(server, state, port) };
    const enum tristate out = policies_judge(from->policies, DIRECTION_EGRESS, &flow).allows;
    const enum tristate in = policies_judge(to->policies, DIRECTION_INGRESS, &flow).allows;

    return out == TRI_FALSE || in == TRI_FALSE ? TRI_FALSE : out == in ? out : TRI_UNSET;
}

static const struct service_port *same_port(const struct service *service,
                                            const struct service_port *port)
{
    for (size_t i = 0; i < service->port_count; i++)
        if (service->ports[i].port == port->port &&
            strcmp(service->ports[i].protocol, port->protocol) == 0)
            return &service->ports[i];
    return NULL;
}

static void list_pair(struct pair_search *g, const struct pair_end *client,
                      const struct pair_end *server, int32_t port, bool is_shut)
{
    if (g->listed[is_shut] < PAIRS_OF_AN_END || g->c->question.all) {
        g->listed[is_shut] +=
            compare_connection(g->c, client->item, server->item, scratch_printf("%d", port),
                               (struct path_plan){ 0 }) != IMPACT_NONE;
    } else {
        g->listed[is_shut]++;
        walk_mark_unchecked(&g->walks[AFTER],
                            "further pairs that the same policies change; see --all");
    }
}

/* False once enough pairs of this end are listed, or the limit on tries is reached. */
static bool try_pair(struct pair_search *g, struct pair_end *other)
{
    const struct pair_end *client = g->direction == DIRECTION_EGRESS ? g->own : other;
    const struct pair_end *server = g->direction == DIRECTION_EGRESS ? other : g->own;
    const struct service *service = server->services[AFTER];
    const struct scratch_mark mark = scratch_mark();

    if (other->tried_for == g->number || service_has_pod(service, client->ends[AFTER].item))
        return true;
    other->tried_for = g->number;
    if (!g->tries_left) {
        walk_mark_unchecked(&g->walks[AFTER],
                            "some pairs of a workload and a Service, since there are too "
                            "many; see --all");
        return false;
    }
    g->tries_left--;
    for (const struct service_port *p = service->ports; p < service->ports + service->port_count;
         p++) {
        const struct service_port *old = same_port(server->services[BEFORE], p);
        const enum tristate now = allows(client, server, AFTER, p);

        if (old && allows(client, server, BEFORE, old) != now) {
            list_pair(g, client, server, p->port, now != TRI_TRUE);
        } else if (old && now == TRI_TRUE && !g->reachable) {
            g->reachable = server;
            g->reachable_port = p->port;
        }
    }
    scratch_release(mark);
    return g->listed[true] <= PAIRS_OF_AN_END || g->c->question.all;
}

/* With a NULL key, all the other ends are tried, those of the same namespace first. */
static bool try_others(struct pair_search *g, const char *key)
{
    struct pair_ends *others = &g->ends[!g->direction];
    const struct indexed_item *found =
        item_index_find(&others->index, key ? key : g->own->item->namespace);

    for (; found; found = found->next)
        if (!try_pair(g, &others->items[found->mark]))
            return false;
    for (size_t i = 0; !key && i < others->count; i++)
        if (!try_pair(g, &others->items[i]))
            return false;
    return true;
}

/* The index key of the ends that a rule's peer can select, or NULL if it may select any end. */
static const char *peer_key(const struct pair_search *g, const cJSON *peer)
{
    const cJSON *labels = json_object(json_get(peer, "podSelector"), "matchLabels");
    const cJSON *label = labels ? labels->child : NULL;

    if (label && cJSON_IsString(label))
        return scratch_printf("%s=%s", label->string, label->valuestring);
    if (json_get(peer, "namespaceSelector"))
        return json_string(json_at(peer, "namespaceSelector.matchLabels"),
                           "kubernetes.io/metadata.name");
    return json_get(peer, "podSelector") ? g->own->item->namespace : NULL;
}

/* An end that is isolated in both states can only gain or lose a peer that its rules name. */
static void try_peers(struct pair_search *g, const struct connection_end *end)
{
    const cJSON *rule, *peer;

    for (const struct policy *p = end->policies; p; p = p->next) {
        const cJSON *rules = json_array(p->spec, direction_word(g->direction));

        cJSON_ArrayForEach(rule, rules) {
            const cJSON *peers = json_array(rule, g->direction == DIRECTION_EGRESS ? "to" : "from");

            if (json_is_empty(peers) && !try_others(g, NULL))
                return;
            cJSON_ArrayForEach(peer, peers)
                if (!try_others(g, peer_key(g, peer)))
                    return;
        }
    }
}

/* New egress rules may deny DNS, and so break even a pair that they allow. To show that, one
 * allowed pair is also followed in
 * full. */
static void search_end(struct pair_search *g, const struct pair_end *e, enum direction direction)
{
    if (!e->has_new_rules && !e->has_new_traits)
        return;
    g->number++;
    g->own = e;
    g->direction = direction;
    g->listed[false] = g->listed[true] = 0;
    g->reachable = NULL;
    if (e->is_open) {
        try_others(g, NULL);
    } else {
        try_peers(g, &e->ends[BEFORE]);
        try_peers(g, &e->ends[AFTER]);
    }
    if (direction == DIRECTION_EGRESS && e->has_new_rules && g->reachable)
        compare_connection(g->c, e->item, g->reachable->item,
                           scratch_printf("%d", g->reachable_port), (struct path_plan){ 0 });
}

static bool note_policies(struct pair_search *g)
{
    const struct scratch_mark mark = scratch_mark();
    bool has_any = false;

    for (enum state state = BEFORE; state < STATES; state++) {
        const struct model *model = g->c->models[state];

        g->walks[state] = (struct walk){ &g->c->surveys[state], model };
        (model->has_deployed ? walk_needs_all : walk_has_all)(
            &g->walks[state], (struct query){ API_NETWORK_POLICY, g->c->question.namespace });
        for (const struct item_link *l = model_list(model, API_NETWORK_POLICY, NULL); l;
             l = l->next) {
            note_keys(g, l->item, parsed_of(l->item).spec);
            scratch_release(mark);
            has_any = true;
        }
    }
    return has_any;
}

void compare_policy_pairs(struct comparison *c)
{
    const struct scratch_mark mark = scratch_mark();
    const struct model *after = c->models[AFTER];
    const char *scope = c->question.namespace;
    struct pair_search g = { c };

    if (!note_policies(&g))
        return;
    for (enum direction d = DIRECTION_EGRESS; d <= DIRECTION_INGRESS; d++)
        g.ends[d].items = xcalloc(HASH_COUNT(after->items) + 1, sizeof *g.ends[d].items);
    for (const struct item *item = after->items; item; item = item->hh.next)
        if ((!scope || strcmp(item->namespace, scope) == 0) &&
            (item->kind == API_SERVICE || is_client_workload(&c->surveys[AFTER], item)))
            add_end(&g, item, item->kind == API_SERVICE ? DIRECTION_INGRESS : DIRECTION_EGRESS);
    g.tries_left = c->question.all
                       ? SIZE_MAX
                       : TRIES_AT_LEAST + TRIES_FOR_EACH_END * (g.ends[0].count + g.ends[1].count);
    for (enum direction d = DIRECTION_EGRESS; d <= DIRECTION_INGRESS; d++)
        for (size_t i = 0; i < g.ends[d].count; i++)
            search_end(&g, &g.ends[d].items[i], d);
    for (enum direction d = DIRECTION_EGRESS; d <= DIRECTION_INGRESS; d++) {
        free(g.ends[d].items);
        item_index_free(&g.ends[d].index);
    }
    item_index_free(&g.keys);
    scratch_release(mark);
}
