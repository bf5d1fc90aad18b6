#include "apply/shadow/diff.h"

#include "apply/plan/plan.h"
#include "base/texts.h"
#include "k8s/endpoint.h"
#include "k8s/labels.h"
#include "k8s/subsets.h"

/* Separates the description of an endpoint from its port, until join_ports merges the ports. */
#define PORT_MARK "\x01"

static void add(struct sentences *sentences, const char *text)
{
    if (sentences->count == sentences->room) {
        const char **more = scratch_array(sentences->room = sentences->room * 2 + 16, sizeof *more);

        if (sentences->count > 0)
            memcpy(more, sentences->items, sentences->count * sizeof *more);
        sentences->items = more;
    }
    sentences->items[sentences->count++] = text;
}

static void tidy(struct sentences *sentences)
{
    size_t kept = 0;

    if (sentences->count > 0)
        qsort(sentences->items, sentences->count, sizeof *sentences->items, texts_compare);
    for (size_t i = 0; i < sentences->count; i++)
        if (kept == 0 || strcmp(sentences->items[kept - 1], sentences->items[i]) != 0)
            sentences->items[kept++] = sentences->items[i];
    sentences->count = kept;
}

static const char *joined(const char *opening, struct sentences *parts)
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
    struct sentences names = { 0 };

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

static void add_endpoint(struct sentences *sentences, const char *description, struct ports ports)
{
    for (const struct port *p = ports.items; p && p < ports.items + ports.count; p++)
        add(sentences,
            scratch_printf("%s" PORT_MARK "%s%s%d/%s%s%s", description, p->name,
                           *p->name ? "=" : "", (int)p->number, p->protocol,
                           p->app_protocol ? "/" : "", p->app_protocol ? p->app_protocol : ""));
    if (ports.count == 0)
        add(sentences, scratch_printf("%s" PORT_MARK "none", description));
}

static void add_slice(struct sentences *sentences, const cJSON *slice)
{
    const struct ports ports = ports_read(json_array(slice, "ports"));
    const cJSON *endpoints = json_array(slice, "endpoints"), *json;

    cJSON_ArrayForEach(json, endpoints) {
        const struct endpoint endpoint = endpoint_read(json);

        add_endpoint(sentences, describe(&endpoint, json_get(json, "hints")), ports);
    }
}

static void add_metadata(struct sentences *sentences, const cJSON *metadata)
{
    const cJSON *labels = json_object(metadata, "labels"), *label;
    const cJSON *owner = object_controller(metadata);
    struct sentences pairs = { 0 };

    cJSON_ArrayForEach(label, labels)
        add(&pairs, scratch_printf("%s=%s", label->string, json_text(labels, label->string)));
    add(sentences, joined("labels", &pairs));
    if (owner)
        add(sentences, scratch_printf("owner %s %s, uid %s", json_text(owner, "kind"),
                                      json_text(owner, "name"), json_text(owner, "uid")));
}

/* Makes one sentence of those that differ only in their port, which sorting has put side by
 * side. */
static struct sentences join_ports(struct sentences *pairs)
{
    struct sentences sentences = { 0 };

    tidy(pairs);
    for (size_t i = 0; i < pairs->count;) {
        const char *first = pairs->items[i];
        const size_t len = strcspn(first, PORT_MARK);
        struct sentences ports = { 0 };

        for (; i < pairs->count && strncmp(pairs->items[i], first, len + 1) == 0; i++)
            add(&ports, pairs->items[i] + len + 1);
        add(&sentences, joined(scratch_printf("%.*s, ports", (int)len, first), &ports));
    }
    return sentences;
}

/* One side of the comparison. The metadata of an object with no endpoints is left out, since it
 * affects no traffic. */
struct diff_side {
    struct sentences endpoints, metadata;
};

/* Before Kubernetes 1.33, the controller of Endpoints wrote no such label. */
static bool lacks_manager_label(const struct object_state *item)
{
    const struct span labels = span_member(manifest_metadata(&item->live.manifest), "labels");

    return item->id.kind == KIND_ENDPOINTS && !span_member(labels, LABEL_ENDPOINTS_MANAGER).p;
}

static void add_object(struct diff_side *side, const struct object_state *item,
                       const struct manifest *manifest)
{
    const cJSON *object = json_tree(manifest_text(manifest));
    const struct offers offers = subsets_offers(subsets_read(json_array(object, "subsets")));
    const size_t before = side->endpoints.count;

    if (lacks_manager_label(item) && json_at(object, "metadata.labels"))
        json_set(json_at(object, "metadata.labels"), LABEL_ENDPOINTS_MANAGER, NULL);
    add_slice(&side->endpoints, object);
    for (struct offer *offer = offers.items; offer < offers.items + offers.count; offer++) {
        offer->endpoint.serving = offer->endpoint.ready;
        add_endpoint(&side->endpoints, describe(&offer->endpoint, NULL), offer->ports);
    }
    if (side->endpoints.count > before)
        add_metadata(&side->metadata, json_get(object, "metadata"));
}

static void add_unshared(struct group_diff *result, struct sentences wanted, struct sentences live)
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

static enum action due_action(struct object_state *item)
{
    return plan_action(item, &item->want.manifest, false);
}

struct group_diff diff_group(const struct slice_group *group)
{
    struct group_diff result = { 0 };
    struct diff_side wanted = { 0 }, live = { 0 };

    if (!object_lists_endpoints(group->items) || group->items->want.kind == DESIRED_PATCH) {
        if (due_action(group->items) != ACTION_NONE)
            add(&result.wanted, action_name(due_action(group->items)));
        return result;
    }
    for (struct object_state *item = group->items; item; item = item->next_in_group) {
        add_object(&live, item, &item->live.manifest);
        add_object(&wanted, item,
                   due_action(item) == ACTION_NONE ? &item->live.manifest : &item->want.manifest);
    }
    add_unshared(&result, join_ports(&wanted.endpoints), join_ports(&live.endpoints));
    if (wanted.metadata.count > 0 && live.metadata.count > 0)
        add_unshared(&result, wanted.metadata, live.metadata);
    tidy(&result.wanted);
    tidy(&result.live);
    return result;
}
