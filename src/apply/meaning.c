#include "meaning.h"

#include "endpoint.h"
#include "plan.h"

/* A sentence about an endpoint ends in this, and then one port; see join_ports. */
#define PORT_MARK "\x01"

static void add(struct facts *facts, const char *text)
{
    if (facts->count == facts->room) {
        const char **more = scratch_array(facts->room = facts->room * 2 + 16, sizeof *more);

        if (facts->count > 0)
            memcpy(more, facts->items, facts->count * sizeof *more);
        facts->items = more;
    }
    facts->items[facts->count++] = text;
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void tidy(struct facts *facts)
{
    size_t kept = 0;

    if (facts->count > 0)
        qsort(facts->items, facts->count, sizeof *facts->items, by_text);
    for (size_t i = 0; i < facts->count; i++)
        if (kept == 0 || strcmp(facts->items[kept - 1], facts->items[i]) != 0)
            facts->items[kept++] = facts->items[i];
    facts->count = kept;
}

static const char *joined(const char *opening, struct facts *parts)
{
    struct buf text = { 0 };

    tidy(parts);
    buf_add(&text, opening);
    for (size_t i = 0; i < parts->count; i++)
        buf_printf(&text, " %s", parts->items[i]);
    return buf_to_scratch(&text);
}

static void add_detail(struct buf *text, const char *name, const char *value)
{
    if (value)
        buf_printf(text, ", %s %s", name, value);
}

static void add_hints(struct buf *text, const cJSON *hints, const char *key)
{
    const cJSON *list = json_array(hints, key), *hint;
    struct facts names = { 0 };

    cJSON_ArrayForEach(hint, list)
        add(&names, json_text(hint, "name"));
    if (names.count > 0)
        buf_printf(text, ", %s", joined(key, &names));
}

static const char *describe(const struct endpoint *endpoint, const cJSON *hints)
{
    const bool ready = endpoint_is_ready(endpoint);
    const struct target_ref *target = &endpoint->target;
    struct buf text = { 0 };

    buf_printf(&text, "%s %s", endpoint->address, ready ? "ready" : "not ready");
    if (ready != (endpoint->serving != TRI_FALSE))
        buf_add(&text, ready ? ", not serving" : ", serving");
    if (endpoint->terminating == TRI_TRUE)
        buf_add(&text, ", terminating");
    add_detail(&text, target->kind ? target->kind : "target", target->name);
    add_detail(&text, "uid", target->uid);
    add_detail(&text, "hostname", endpoint->hostname);
    add_detail(&text, "node", endpoint->node);
    add_detail(&text, "zone", endpoint->zone);
    add_hints(&text, hints, "forZones");
    add_hints(&text, hints, "forNodes");
    return buf_to_scratch(&text);
}

static void add_endpoint(struct facts *facts, const char *description, struct ports ports)
{
    for (const struct port *p = ports.items; p && p < ports.items + ports.count; p++)
        add(facts,
            scratch_printf("%s" PORT_MARK "%s%s%d/%s%s%s", description, p->name,
                           *p->name ? "=" : "", (int)p->number, p->protocol,
                           p->app_protocol ? "/" : "", p->app_protocol ? p->app_protocol : ""));
    if (ports.count == 0)
        add(facts, scratch_printf("%s" PORT_MARK "none", description));
}

static void add_slice(struct facts *facts, const cJSON *slice)
{
    const struct ports ports = ports_read(json_array(slice, "ports"));
    const cJSON *endpoints = json_array(slice, "endpoints"), *json;

    cJSON_ArrayForEach(json, endpoints) {
        const struct endpoint endpoint = endpoint_read(json);

        add_endpoint(facts, describe(&endpoint, json_get(json, "hints")), ports);
    }
}

static void add_addresses(struct facts *facts, const cJSON *subset, bool ready)
{
    const struct ports ports = ports_read(json_array(subset, "ports"));
    const cJSON *addresses = json_array(subset, ready ? "addresses" : "notReadyAddresses"), *json;

    cJSON_ArrayForEach(json, addresses) {
        struct endpoint endpoint = endpoint_read(json);

        endpoint.address = json_text(json, "ip");
        endpoint.ready = endpoint.serving = tristate_of(ready);
        add_endpoint(facts, describe(&endpoint, NULL), ports);
    }
}

static void add_metadata(struct facts *facts, const cJSON *metadata)
{
    const cJSON *labels = json_object(metadata, "labels"), *label;
    const cJSON *owner = object_controller(metadata);
    struct facts pairs = { 0 };

    cJSON_ArrayForEach(label, labels)
        add(&pairs, scratch_printf("%s=%s", label->string, json_text(labels, label->string)));
    add(facts, joined("labels", &pairs));
    if (owner)
        add(facts, scratch_printf("owner %s %s, uid %s", json_text(owner, "kind"),
                                  json_text(owner, "name"), json_text(owner, "uid")));
}

/* Makes one sentence of those that differ only in their port, which sorting has put side by side.
 */
static struct facts join_ports(struct facts *pairs)
{
    struct facts facts = { 0 };

    tidy(pairs);
    for (size_t i = 0; i < pairs->count;) {
        const char *first = pairs->items[i];
        const size_t len = strcspn(first, PORT_MARK);
        struct facts ports = { 0 };

        for (; i < pairs->count && strncmp(pairs->items[i], first, len + 1) == 0; i++)
            add(&ports, pairs->items[i] + len + 1);
        add(&facts, joined(scratch_printf("%.*s, ports", (int)len, first), &ports));
    }
    return facts;
}

/* One side of the comparison. The labels of an object with no endpoints steer no traffic. */
struct side {
    struct facts endpoints, metadata;
};

static void add_object(struct side *side, const struct doc *doc)
{
    const cJSON *object = json_tree(doc_text(doc)), *subsets = json_array(object, "subsets"),
                *subset;
    const size_t before = side->endpoints.count;

    add_slice(&side->endpoints, object);
    cJSON_ArrayForEach(subset, subsets) {
        add_addresses(&side->endpoints, subset, true);
        add_addresses(&side->endpoints, subset, false);
    }
    if (side->endpoints.count > before)
        add_metadata(&side->metadata, json_get(object, "metadata"));
}

static void add_unshared(struct disagreement *result, struct facts wanted, struct facts live)
{
    size_t w = 0, l = 0;

    tidy(&wanted);
    tidy(&live);
    while (w < wanted.count || l < live.count) {
        const int order = w == wanted.count ? 1
                          : l == live.count ? -1
                                            : strcmp(wanted.items[w], live.items[l]);

        if (order < 0)
            add(&result->wanted, wanted.items[w]);
        if (order > 0)
            add(&result->live, live.items[l]);
        w += order <= 0;
        l += order >= 0;
    }
}

static enum action due_action(struct item *item)
{
    return plan_action(item, &item->want.doc, false);
}

struct disagreement meaning_compare(const struct kin *kin)
{
    struct disagreement result = { 0 };
    struct side wanted = { 0 }, live = { 0 };

    if (!item_lists_endpoints(kin->items) || kin->items->want.kind == WANT_PATCH) {
        if (due_action(kin->items) != ACTION_NONE)
            add(&result.wanted, action_name(due_action(kin->items)));
        return result;
    }
    for (struct item *item = kin->items; item; item = item->next_kin) {
        add_object(&live, &item->live.doc);
        add_object(&wanted, due_action(item) == ACTION_NONE ? &item->live.doc : &item->want.doc);
    }
    add_unshared(&result, join_ports(&wanted.endpoints), join_ports(&live.endpoints));
    if (wanted.metadata.count > 0 && live.metadata.count > 0)
        add_unshared(&result, wanted.metadata, live.metadata);
    tidy(&result.wanted);
    tidy(&result.live);
    return result;
}
