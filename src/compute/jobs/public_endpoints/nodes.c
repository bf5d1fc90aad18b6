#include "compute/jobs/public_endpoints/nodes.h"

#include "base/hash.h"
#include "base/ip.h"
#include "k8s/object.h"
#include "k8s/validate.h"

struct node_ip {
    UT_hash_handle hh;
    char *name, *address;
    char *candidate; /* its address if that may be shown for all nodes, or NULL */
};

static const char *address_of(const cJSON *json)
{
    const cJSON *addresses = json_array(json_get(json, "status"), "addresses"), *item;
    const char *annotated =
        json_filled(json_at(json, "metadata.annotations"), "rke.cattle.io/external-ip");
    const char *internal = "";

    cJSON_ArrayForEach(item, addresses) {
        const char *type = json_text(item, "type"), *address = json_filled(item, "address");

        if (address && strcmp(type, "ExternalIP") == 0)
            return address;
        if (address && strcmp(type, "InternalIP") == 0)
            internal = address;
    }
    return annotated ? annotated : internal;
}

static bool is_ready_worker(const cJSON *json)
{
    const cJSON *labels = json_at(json, "metadata.labels");

    return text_equal(json_string(labels, "node-role.kubernetes.io/worker"), "true") &&
           object_is_ready(json);
}

static const char *candidate_of(const cJSON *json, const char *address)
{
    struct ip addr;

    if (!*address || !is_ready_worker(json))
        return NULL;
    if (ip_parse(address, &addr))
        return scratch_printf("%s", ip_format(&addr).text);
    return dns_label_valid(address) ? address : NULL;
}

static struct node_ip *find(const struct node_ips *nodes, const char *name)
{
    struct node_ip *node;

    HASH_FIND_STR(nodes->by_name, name, node);
    return node;
}

/* The search for the least address is repeated only if this node had it, or now has a lesser
 * one. */
static void set_candidate(struct node_ips *nodes, struct node_ip *node, const char *new)
{
    const bool was_least = node->candidate && text_equal(node->candidate, nodes->all_nodes);

    if (text_replace(&node->candidate, new) &&
        (was_least || (new && (!nodes->all_nodes || strcmp(new, nodes->all_nodes) < 0))))
        nodes->stale = true;
}

static void forget(struct node_ips *nodes, struct node_ip *node)
{
    set_candidate(nodes, node, NULL);
    HASH_DEL(nodes->by_name, node); // NOLINT(*.NullDereference): the table holds this node
    free(node->name);
    free(node->address);
    free(node);
}

bool node_ips_update(struct node_ips *nodes, const char *name, const cJSON *json)
{
    struct node_ip *node = find(nodes, name);
    const char *address = address_of(json);

    if (!json) {
        if (!node)
            return false;
        forget(nodes, node);
        return true;
    }
    if (!node) {
        node = xcalloc(1, sizeof *node);
        node->name = xstrdup(name);
        TABLE_ADD(nodes->by_name, node->name, node);
    }
    set_candidate(nodes, node, candidate_of(json, address));
    return text_replace(&node->address, address);
}

bool node_ips_refresh(struct node_ips *nodes)
{
    const char *least = NULL;

    if (!nodes->stale)
        return false;
    nodes->stale = false;
    for (const struct node_ip *node = nodes->by_name; node; node = node->hh.next)
        if (node->candidate && (!least || strcmp(node->candidate, least) < 0))
            least = node->candidate;
    return text_replace(&nodes->all_nodes, least);
}

const char *node_ip_of(const struct node_ips *nodes, const char *name)
{
    const struct node_ip *node = find(nodes, name);

    return node ? node->address : NULL;
}

void node_ips_free(struct node_ips *nodes)
{
    struct node_ip *node, *next;

    HASH_ITER(hh, nodes->by_name, node, next)
        forget(nodes, node);
    free(nodes->all_nodes);
}
