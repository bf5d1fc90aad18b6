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
    const struct allow *allow;
    const char *namespace, *shared_by;
    bool pods_need_allow;
};

/* If there is no --allow at all, the operator has probably forgotten it, so no address is
 * forbidden. A pod that is not probed needs no --allow, since any spec.selector could publish it.
 */
static bool is_forbidden(const cJSON *address, const cJSON *target, const struct limits *limits)
{
    const char *namespace = json_filled(target, "namespace");
    struct ip addr;

    if (limits->shared_by && namespace && strcmp(namespace, limits->namespace) != 0 &&
        !list_has_word(limits->shared_by, namespace))
        return true;
    return limits->allow->count + limits->allow->any > 0 &&
           (limits->pods_need_allow || !text_equal(json_string(target, "kind"), "Pod")) &&
           cJSON_IsString(address) && ip_parse(address->valuestring, &addr) &&
           allow_verdict(limits->allow, &addr) != REASON_OK;
}

/* Takes the endpoints of a slice, or the addresses of a subset. Returns how many it removed. */
static size_t remove_forbidden(cJSON *array, const struct limits *limits)
{
    size_t count = 0;

    for (cJSON *item = array ? array->child : NULL, *next; item; item = next) {
        const cJSON *addresses = json_array(item, "addresses");

        next = item->next;
        if (is_forbidden(addresses ? addresses->child : json_get(item, "ip"),
                         json_get(item, "targetRef"), limits)) {
            cJSON_DetachItemViaPointer(array, item);
            count++;
        }
    }
    return count;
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

/* The object with only its permitted endpoints, in scratch. NULL if no endpoint is forbidden. */
static const char *without_forbidden(const struct identity *id, const cJSON *json,
                                     const struct limits *limits)
{
    cJSON *copy = cJSON_Duplicate(json, true), *subsets = json_array(copy, "subsets");
    size_t count = remove_forbidden(json_array(copy, "endpoints"), limits);
    struct buf text = { 0 };

    for (cJSON *subset = subsets ? subsets->child : NULL, *next; subset; subset = next) {
        cJSON *ready = json_array(subset, "addresses"),
              *not_ready = json_array(subset, "notReadyAddresses");

        next = subset->next;
        count += remove_forbidden(ready, limits) + remove_forbidden(not_ready, limits);
        if (json_is_empty(ready) && json_is_empty(not_ready))
            cJSON_DetachItemViaPointer(subsets, subset);
    }
    if (count == 0)
        return NULL;
    json_set(copy, "metadata", metadata_to_want(id, json_get(json, "metadata")));
    json_add_tree(&text, copy);
    return buf_to_scratch(&text);
}

void withdrawals_see(struct withdrawals *all, const struct identity *id, const cJSON *json,
                     const struct allow *allow)
{
    const struct limits limits = { allow, id->namespace, all->shared_by, all->pods_need_allow };
    const char *object = json ? without_forbidden(id, json, &limits) : NULL;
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
