#include "targets/nodes.h"

#include "k8s/labels.h"

struct seen_node {
    UT_hash_handle hh;
    struct node_facts facts;
    char *labels; /* JSON */
    uint64_t hash;
};

static struct node_addresses read_addresses(const cJSON *node, const char *type)
{
    struct node_addresses found = { 0 };
    const cJSON *item;
    struct ip addr;

    cJSON_ArrayForEach(item, json_array(json_get(node, "status"), "addresses")) {
        if (strcmp(json_text(item, "type"), type) != 0 ||
            !ip_parse(json_text(item, "address"), &addr) ||
            found.families & FAMILY_BIT(addr.family))
            continue;
        found.ips[addr.family] = addr;
        found.families |= FAMILY_BIT(addr.family);
    }
    return found;
}

struct node_facts node_facts_read(const struct change *change)
{
    return (struct node_facts){
        .name = xstrdup(change->id.name),
        .uid = xstrdup(*change->id.uid ? change->id.uid : NULL),
        .zone = xstrdup(json_filled(json_at(change->json, "metadata.labels"), LABEL_ZONE)),
        .internal = read_addresses(change->json, "InternalIP"),
        .external = read_addresses(change->json, "ExternalIP"),
        .ready = object_is_ready(change->json),
    };
}

void node_facts_free(struct node_facts *node)
{
    free(node->name);
    free(node->uid);
    free(node->zone);
}

uint64_t node_hash(const struct change *change)
{
    struct buf text = { 0 };

    json_put_string(&text, "uid", change->id.uid);
    json_put_tree(&text, "labels", json_at(change->json, "metadata.labels"));
    json_put_tree(&text, "addresses", json_at(change->json, "status.addresses"));
    return hash_text(object_is_ready(change->json), buf_to_scratch(&text));
}

size_t node_endpoints(const struct node_facts *node, const struct service *service,
                      const char *address_type, struct endpoint endpoints[FAMILY_COUNT])
{
    const struct node_addresses *addresses =
        strcmp(address_type, "ExternalIP") == 0 ? &node->external : &node->internal;
    const enum tristate ready = tristate_of(node->ready || service->publish_not_ready);
    size_t count = 0;

    for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++) {
        if (!(addresses->families & service->families & FAMILY_BIT(family)))
            continue;
        endpoints[count++] = (struct endpoint){
            .address = scratch_printf("%s", ip_format(&addresses->ips[family]).text),
            .node = node->name,
            .zone = node->zone,
            .target = { .kind = "Node", .name = node->name, .uid = node->uid },
            .ready = ready,
            .serving = ready,
            .terminating = TRI_FALSE,
        };
    }
    return count;
}

void node_census_add(struct node_census *census, const struct node_facts *node,
                     size_t endpoint_count)
{
    census->selected++;
    if (endpoint_count > 0)
        return;
    if (census->lacking++ == 0 || strcmp(node->name, census->first_lacking) < 0)
        census->first_lacking = node->name;
}

void node_census_note(const struct node_census *census, struct request *request)
{
    if (census->selected == 0)
        request_note(request, (struct problem){ PROBLEM_NO_NODES,
                                                OUR_PREFIX "node-selector matches no Node" });
    if (census->lacking > 0) {
        const char *verb =
            census->lacking > 1 ? scratch_printf("and %zu more have", census->lacking - 1) : "has";

        request_note(
            request,
            (struct problem){ PROBLEM_NO_NODE_ADDRESS,
                              scratch_printf("the Node %s %s no %s of the Service's IP families",
                                             census->first_lacking, verb, request->node_address) });
    }
}

static void forget(struct seen_node **nodes, struct seen_node *node)
{
    HASH_DEL(*nodes, node);
    node_facts_free(&node->facts);
    free(node->labels);
    free(node);
}

bool nodes_update(struct seen_node **nodes, const struct change *change)
{
    const uint64_t hash = change->json ? node_hash(change) : 0;
    struct buf labels = { 0 };
    struct seen_node *node;

    HASH_FIND_STR(*nodes, change->id.name, node);
    if (hash == (node ? node->hash : 0))
        return false;
    if (node)
        forget(nodes, node);
    if (!change->json)
        return true;
    json_add_tree(&labels, json_object(json_get(change->json, "metadata"), "labels"));
    node = xmalloc(sizeof *node);
    *node = (struct seen_node){ .facts = node_facts_read(change),
                                .labels = buf_take(&labels),
                                .hash = hash };
    TABLE_ADD(*nodes, node->facts.name, node);
    return true;
}

void nodes_free(struct seen_node **nodes)
{
    while (*nodes)
        forget(nodes, *nodes);
}

static bool matches(const struct selector *selector, const cJSON *labels)
{
    for (size_t i = 0; i < selector->count; i++)
        if (!requirement_holds(&selector->items[i], json_string(labels, selector->items[i].key)))
            return false;
    return true;
}

const char *nodes_selected(const struct seen_node *nodes, const struct service *service,
                           struct request *request)
{
    const struct scratch_mark mark = scratch_mark();
    struct node_census census = { 0 };
    struct buf out = { 0 };

    json_open(&out, NULL, '[');
    for (const struct seen_node *node = nodes; node; node = node->hh.next, scratch_release(mark)) {
        struct endpoint endpoints[FAMILY_COUNT];
        size_t count;

        if (!matches(&request->node_selector, json_tree(span_of(node->labels))))
            continue;
        count = node_endpoints(&node->facts, service, request->node_address, endpoints);
        node_census_add(&census, &node->facts, count);
        json_open(&out, NULL, '{');
        json_put_string(&out, "name", node->facts.name);
        endpoints_put(&out, endpoints, count);
        json_close(&out, '}');
    }
    json_close(&out, ']');
    node_census_note(&census, request);
    return buf_to_scratch(&out);
}
