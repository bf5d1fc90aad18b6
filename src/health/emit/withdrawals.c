#include "health/emit/withdrawals.h"

#include "base/hash.h"
#include "check/target.h"

struct withdrawal {
    struct withdrawal *next;
    enum kind kind;
    char *object;   /* what is wanted of it, as JSON; NULL if it is to be released */
    int64_t number; /* of its stamp */
    bool is_printed;
    char name[];
};

struct limits {
    const struct group *targets;
    const struct allow *allow;
    const char *namespace, *shared_by;
};

/* If there is no --allow at all, the operator has probably forgotten it, so it forbids nothing. */
static bool is_forbidden(const struct offer *offer, const struct limits *limits)
{
    const char *namespace = offer->endpoint.target.namespace;

    if (limits->shared_by && namespace && strcmp(namespace, limits->namespace) != 0 &&
        !list_has_word(limits->shared_by, namespace))
        return true;
    return limits->allow->count + limits->allow->any > 0 &&
           group_refuses_offer(limits->targets, offer, limits->allow);
}

static bool has_forbidden(struct offers offers, const struct limits *limits)
{
    for (size_t i = 0; i < offers.count; i++)
        if (is_forbidden(&offers.items[i], limits))
            return true;
    return false;
}

/* Takes the endpoints of a slice or the addresses of a subset, and the offer that was read from the
 * first of them. Returns the offer that follows theirs. */
static const struct offer *remove_forbidden(cJSON *array, const struct offer *offer,
                                            const struct limits *limits)
{
    for (cJSON *item = array ? array->child : NULL, *next; item; item = next, offer++) {
        next = item->next;
        if (is_forbidden(offer, limits))
            cJSON_DetachItemViaPointer(array, item);
    }
    return offer;
}

/* k8s-apply keeps the annotations that a want leaves out, except those that ride along with each
 * write. The primary's memory is one of those, so it must be repeated. */
static cJSON *metadata_to_want(const struct identity *id, const cJSON *live)
{
    static const char *const repeated[] = { ANNOTATION_MEMORY, ANNOTATION_REASONS };
    cJSON *metadata = cJSON_CreateObject();

    json_set(metadata, "name", cJSON_CreateString(id->name));
    json_set(metadata, "namespace", cJSON_CreateString(id->namespace));
    json_set(metadata, "labels", cJSON_Duplicate(json_get(live, "labels"), true));
    for (size_t i = 0; i < COUNT_OF(repeated); i++) {
        const char *value = json_string(json_get(live, "annotations"), repeated[i]);

        if (value)
            json_set(json_ensure_object(metadata, "annotations"), repeated[i],
                     cJSON_CreateString(value));
    }
    return metadata;
}

/* The object with only its permitted endpoints, in scratch. */
static const char *without_forbidden(const struct identity *id, const cJSON *json,
                                     struct offers offers, const struct limits *limits)
{
    cJSON *copy = cJSON_Duplicate(json, true), *endpoints = json_array(copy, "endpoints");
    cJSON *subsets = endpoints ? NULL : json_array(copy, "subsets");
    const struct offer *offer = remove_forbidden(endpoints, offers.items, limits);
    struct buf text = { 0 };

    for (cJSON *subset = subsets ? subsets->child : NULL, *next; subset; subset = next) {
        cJSON *ready = json_array(subset, "addresses"),
              *not_ready = json_array(subset, "notReadyAddresses");

        next = subset->next;
        offer = remove_forbidden(ready, offer, limits);
        offer = remove_forbidden(not_ready, offer, limits);
        if (json_is_empty(ready) && json_is_empty(not_ready))
            cJSON_DetachItemViaPointer(subsets, subset);
    }
    json_set(copy, "metadata", metadata_to_want(id, json_get(json, "metadata")));
    json_add_tree(&text, copy);
    return buf_to_scratch(&text);
}

void withdrawals_see(struct withdrawals *all, const struct identity *id, const cJSON *json,
                     const struct group *targets, const struct allow *allow)
{
    const struct limits limits = { targets, allow, id->namespace, all->shared_by };
    const struct offers offers = offers_read(json);
    const char *object =
        has_forbidden(offers, &limits) ? without_forbidden(id, json, offers, &limits) : NULL;
    struct withdrawal *one = all->list;

    while (one && (one->kind != id->kind || strcmp(one->name, id->name) != 0))
        one = one->next;
    if (!one && !object)
        return;
    if (!one) {
        one = xcalloc(1, sizeof *one + strlen(id->name) + 1);
        stpcpy(one->name, id->name);
        one->kind = id->kind;
        LL_APPEND(all->list, one);
    }
    text_replace(&one->object, object);
    one->number =
        stamp_parse(json_string(json_at(json, "metadata.annotations"), ANNOTATION_DECISION)).number;
    one->is_printed = false;
}

static void forget(struct withdrawals *all, struct withdrawal *one)
{
    LL_DELETE(all->list, one);
    free(one->object);
    free(one);
}

void withdrawals_emit(struct withdrawals *all, const struct outlet *outlet)
{
    struct withdrawal *one, *next;

    LL_FOREACH_SAFE(all->list, one, next) {
        const struct identity id = object_named(one->kind, outlet->namespace, one->name, NULL);

        if (!one->object) {
            emit_release(outlet->emitter, &id);
            forget(all, one);
        } else if (!one->is_printed) {
            struct buf *out = outlet_begin_apply(outlet, one->number);

            json_put_bool(out, "updateOnly", true);
            json_put_raw(out, "object", span_of(one->object));
            emit_end(outlet->emitter);
            one->is_printed = true;
        }
    }
}

void withdrawals_release(struct withdrawals *all, const struct outlet *outlet)
{
    for (struct withdrawal *one = all->list; one; one = one->next)
        text_replace(&one->object, NULL);
    withdrawals_emit(all, outlet);
}

void withdrawals_forget(struct withdrawals *all, enum kind kind)
{
    struct withdrawal *one, *next;

    LL_FOREACH_SAFE(all->list, one, next)
        if (one->kind == kind)
            forget(all, one);
}

void withdrawals_free(struct withdrawals *all)
{
    while (all->list)
        forget(all, all->list);
    text_replace(&all->shared_by, NULL);
}
