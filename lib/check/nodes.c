#include "check/nodes.h"

#include "k8s/endpoint.h"
#include "k8s/labels.h"

struct seen_node {
    UT_hash_handle hh;
    char *facts; /* JSON */
    char name[];
};

static const char *facts_of(const struct change *change)
{
    struct buf facts = { 0 };

    json_open(&facts, NULL, '{');
    json_put_string(&facts, "uid", change->id.uid);
    json_put_tree(&facts, "labels", json_at(change->json, "metadata.labels"));
    json_put_tree(&facts, "addresses", json_at(change->json, "status.addresses"));
    json_put_bool(&facts, "ready", object_is_ready(change->json));
    json_close(&facts, '}');
    return buf_to_scratch(&facts);
}

static void forget(struct seen_node **nodes, struct seen_node *node)
{
    HASH_DEL(*nodes, node);
    free(node->facts);
    free(node);
}

bool nodes_update(struct seen_node **nodes, const struct change *change)
{
    struct seen_node *node;

    HASH_FIND_STR(*nodes, change->id.name, node);
    if (!change->json) {
        if (!node)
            return false;
        forget(nodes, node);
        return true;
    }
    if (!node) {
        node = xcalloc(1, sizeof *node + strlen(change->id.name) + 1);
        stpcpy(node->name, change->id.name);
        TABLE_ADD(*nodes, node->name, node);
    }
    return text_replace(&node->facts, facts_of(change));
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

/* The first address of that type in each of the Service's families. False if there is none. */
static bool put_node(struct buf *out, const char *name, const cJSON *facts,
                     const struct service *service, const char *type)
{
    const bool ready = json_tristate(facts, "ready") == TRI_TRUE;
    unsigned missing = service->families;
    const cJSON *item;
    struct ip addr;

    json_open(out, NULL, '{');
    json_put_string(out, "name", name);
    json_open(out, "endpoints", '[');
    cJSON_ArrayForEach(item, json_array(facts, "addresses")) {
        if (strcmp(json_text(item, "type"), type) != 0 ||
            !ip_parse(json_text(item, "address"), &addr) || !(missing & FAMILY_BIT(addr.family)))
            continue;
        missing &= ~FAMILY_BIT(addr.family);
        endpoint_add(
            out, &(struct endpoint){
                     .address = scratch_printf("%s", ip_format(&addr).text),
                     .node = name,
                     .zone = json_filled(json_get(facts, "labels"), LABEL_ZONE),
                     .target = { .kind = "Node", .name = name, .uid = json_filled(facts, "uid") },
                     .ready = tristate_of(ready || service->publish_not_ready),
                     .serving = tristate_of(ready || service->publish_not_ready),
                     .terminating = TRI_FALSE });
    }
    json_close(out, ']');
    json_close(out, '}');
    return missing != service->families;
}

const char *nodes_selected(const struct seen_node *nodes, const struct service *service,
                           struct request *request)
{
    const char *first_lacking = NULL;
    size_t selected = 0, lacking = 0;
    struct buf out = { 0 };

    json_open(&out, NULL, '[');
    for (const struct seen_node *node = nodes; node; node = node->hh.next) {
        const struct scratch_mark mark = scratch_mark();
        const cJSON *facts = json_tree(span_of(node->facts));

        if (matches(&request->node_selector, json_get(facts, "labels"))) {
            selected++;
            if (!put_node(&out, node->name, facts, service, request->node_address) &&
                lacking++ == 0)
                first_lacking = node->name;
        }
        scratch_release(mark);
    }
    json_close(&out, ']');
    if (selected == 0)
        request_note(request, (struct problem){ PROBLEM_NO_NODES,
                                                OUR_PREFIX "node-selector matches no Node" });
    if (lacking > 0)
        request_note(
            request,
            (struct problem){
                PROBLEM_NO_NODE_ADDRESS,
                scratch_printf("the Node %s%s no %s of the Service's IP families", first_lacking,
                               lacking > 1 ? scratch_printf(" and %zu more have", lacking - 1)
                                           : " has",
                               request->node_address) });
    return buf_to_scratch(&out);
}
