#include "health/sources/selected.h"

/* "Connections" is the name of an enum connections, or NULL. */
static void put(struct backends *backends, struct listing *draft, struct ports ports,
                const cJSON *json, const char *connections)
{
    const struct endpoint endpoint = json ? endpoint_read(json) : (struct endpoint){ 0 };
    struct ip addr;

    draft->connections =
        connections_named(connections, connections_word((struct connection_notes){ 0 }, &endpoint));
    if (json && ip_parse(endpoint.address, &addr))
        backends_put(backends, draft, &addr, ports, &endpoint);
    else
        backends_drop(backends, draft->key);
}

/* A pod or a Node, with an address in each family. */
static void update_named(struct backends *backends, struct listing draft, struct ports ports,
                         const cJSON *element)
{
    const cJSON *by_family[FAMILY_COUNT] = { 0 }, *json;

    draft.rank = listing_rank(draft.source == SOURCE_POD ? RANK_PODS : RANK_NODES, 0, 0);
    cJSON_ArrayForEach(json, json_array(element, "endpoints"))
        by_family[strchr(endpoint_read(json).address, ':') ? FAMILY_IPV6 : FAMILY_IPV4] = json;
    for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++) {
        draft.key = hash_number(draft.server, family);
        put(backends, &draft, ports, by_family[family], NULL);
    }
}

static void update_borrowed(struct backends *backends, const struct group_spec *spec,
                            struct listing draft, struct ports ports, const cJSON *element)
{
    const cJSON *json = cJSON_GetArrayItem(json_array(element, "endpoints"), 0);
    const char *address = json ? endpoint_read(json).address : json_text(element, "address");
    const size_t item = (size_t)json_int(element, "item", 0) % MAX_TARGETS;

    draft.backup = item < spec->item_count && spec->items[item].backup;
    draft.rank = listing_rank(draft.backup ? RANK_BACKUPS : RANK_TARGETS, item, 0);
    draft.key = hash_text(hash_text(hash_number(item, first_port(ports)), draft.from), address);
    if (draft.from && strchr(draft.from, '/'))
        put(backends, &draft, ports, json, json_string(element, "connections"));
}

void selected_update(struct backends *backends, const struct group_spec *spec,
                     enum listing_source source, const cJSON *element)
{
    const char *name = json_text(element, "name");
    const char *from = source == SOURCE_BORROWED ? json_string(element, "from") : NULL;
    const struct listing draft = { .source = source,
                                   .server = hash_text(hash_text(source, from), name),
                                   .name = (char *)name,
                                   .from = (char *)from };
    const struct ports ports = source == SOURCE_NODE || spec->has_one_port
                                   ? port_set_ports(spec->ports)
                                   : ports_read(json_array(element, "ports"));

    if (!spec->takes_selected)
        return;
    if (source != SOURCE_BORROWED)
        update_named(backends, draft, ports, element);
    else if (!spec->has_one_port)
        update_borrowed(backends, spec, draft, ports, element);
}

void selected_set(struct backends *backends, const struct group_spec *spec, const cJSON *want,
                  bool lists_changed)
{
    static const char *const arrays[] = {
        [SOURCE_BORROWED] = "borrowed", [SOURCE_NODE] = "nodes", [SOURCE_POD] = "pods"
    };
    const unsigned selected = SOURCE_BIT(SOURCE_POD) | SOURCE_BIT(SOURCE_NODE);
    const struct scratch_mark mark = scratch_mark();
    const cJSON *element;

    backends_mark(backends, selected | SOURCE_BIT(SOURCE_BORROWED));
    for (enum listing_source source = SOURCE_POD; source > SOURCE_LISTED; source--) {
        cJSON_ArrayForEach(element, json_array(want, arrays[source])) {
            selected_update(backends, spec, source, element);
            scratch_release(mark);
        }
    }
    backends_sweep(backends, selected | (lists_changed ? SOURCE_BIT(SOURCE_BORROWED) : 0));
}
