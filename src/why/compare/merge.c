#include "why/compare/merge.h"

#include "k8s/labels.h"
#include "why/model/model.h"

bool json_includes(const cJSON *whole, const cJSON *part)
{
    const cJSON *counterpart = whole ? whole->child : NULL, *member;

    if (json_is_empty(part))
        return !cJSON_IsArray(part) || json_is_empty(whole);
    if (!cJSON_IsObject(part) && !cJSON_IsArray(part))
        return cJSON_Compare(whole, part, true);
    if (cJSON_IsArray(part) && cJSON_GetArraySize(whole) != cJSON_GetArraySize(part))
        return false;
    cJSON_ArrayForEach(member, part) {
        if (!json_includes(cJSON_IsArray(part) ? counterpart : json_get(whole, member->string),
                           member))
            return false;
        counterpart = counterpart ? counterpart->next : NULL;
    }
    return true;
}

/* Copies a member from the live object to the result, unless the result has it already. */
static void keep(cJSON *result, const cJSON *live, const char *key)
{
    if (cJSON_IsObject(result) && json_get(live, key) && !json_get(result, key))
        json_set(result, key, cJSON_Duplicate(json_get(live, key), true));
}

static void keep_foreign_containers(cJSON *result, const cJSON *live, const cJSON *previous)
{
    const cJSON *container;

    cJSON_ArrayForEach(container, live)
        if (!element_named(previous, json_text(container, "name")) &&
            !element_named(result, json_text(container, "name")))
            cJSON_AddItemToArray(result, cJSON_Duplicate(container, true));
}

/* A three-way merge: the result gains what the live object has and the previous manifest lacked. */
static void keep_foreign(cJSON *result, const cJSON *live, const cJSON *previous)
{
    for (const cJSON *member = cJSON_IsObject(live) ? live->child : NULL; member;
         member = member->next) {
        const char *key = member->string;

        if (json_object(result, key))
            keep_foreign(json_object(result, key), member, json_get(previous, key));
        else if (json_array(result, key) && strcasestr(key, "containers"))
            keep_foreign_containers(json_array(result, key), member, json_get(previous, key));
        else if (!json_get(previous, key))
            keep(result, live, key);
    }
}

/* Charts leave such a member empty for somebody else to fill. "Cg==" is a newline in base64. */
static void keep_over_placeholder(cJSON *result, const cJSON *live, const char *key)
{
    const char *value = json_string(result, key);

    if (value && (!*value || strcmp(value, "Cg==") == 0))
        json_set(result, key, NULL);
    keep(result, live, key);
}

/* The server allocates a Service's addresses, and an injector writes the CA bundles. */
static void keep_assigned(cJSON *result, const cJSON *live)
{
    static const char *const addresses[] = { "clusterIP", "clusterIPs", "ipFamilies" };
    const cJSON *live_spec = json_get(live, "spec"), *webhooks = json_array(result, "webhooks");
    cJSON *spec = json_get(result, "spec"), *webhook;

    for (size_t i = 0; i < COUNT_OF(addresses) && !json_get(spec, "externalName"); i++)
        keep_over_placeholder(spec, live_spec, addresses[i]);
    keep_over_placeholder(spec, live_spec, "caBundle");
    cJSON_ArrayForEach(webhook, webhooks)
        keep_over_placeholder(
            json_get(webhook, "clientConfig"),
            json_get(element_named(json_array(live, "webhooks"), json_text(webhook, "name")),
                     "clientConfig"),
            "caBundle");
}

/* Without the previous manifest, these are the members that somebody else has most likely set: an
 * autoscaler the replicas, the scheduler a pod's node, and admission an Ingress's default class. */
static void keep_likely_foreign(cJSON *result, const cJSON *live)
{
    const cJSON *live_spec = json_get(live, "spec");
    cJSON *spec = json_get(result, "spec");

    keep(spec, live_spec, "replicas");
    keep(spec, live_spec, "nodeName");
    if (!json_get(json_at(result, "metadata.annotations"), "kubernetes.io/ingress.class"))
        keep(spec, live_spec, "ingressClassName");
}

/* A controller's conditions about the old spec say nothing about a new spec, so they are dropped.
 * The addresses in the status stay, unless the object moves to another class. A pod's status always
 * stays. */
static cJSON *status_after(const cJSON *live, const cJSON *result)
{
    static const char *const verdicts[] = { "conditions", "parents", "listeners" };
    static const char *const classes[] = { "spec.ingressClassName", "spec.gatewayClassName" };
    cJSON *status = cJSON_Duplicate(json_object(live, "status"), true);

    if (!status || strcmp(json_text(live, "kind"), "Pod") == 0 ||
        json_includes(json_get(live, "spec"), json_get(result, "spec")))
        return status;
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (!json_includes(json_at(live, classes[i]), json_at(result, classes[i])))
            return NULL;
    for (size_t i = 0; i < COUNT_OF(verdicts); i++)
        json_set(status, verdicts[i], NULL);
    return status;
}

cJSON *merged_object(const cJSON *live, const cJSON *manifest)
{
    static const char *const identity[] = { "uid", "creationTimestamp", "deletionTimestamp",
                                            "generation", "ownerReferences" };
    const char *applied =
        json_string(json_at(live, "metadata.annotations"), ANNOTATION_LAST_APPLIED);
    const cJSON *previous = applied ? json_parse(span_of(applied), NULL) : NULL;
    cJSON *result = cJSON_Duplicate(manifest, true);

    if (previous)
        keep_foreign(result, live, previous);
    else
        keep_likely_foreign(result, live);
    keep_assigned(result, live);
    for (size_t i = 0; i < COUNT_OF(identity); i++)
        keep(json_get(result, "metadata"), json_get(live, "metadata"), identity[i]);
    json_set(result, "status", status_after(live, result));
    return result;
}

cJSON *merged_pod(const cJSON *pod, const cJSON *old_template, const cJSON *new_template)
{
    cJSON *result = cJSON_Duplicate(new_template, true);

    json_ensure_object(json_ensure_object(result, "metadata"), "labels");
    json_set(json_get(result, "metadata"), "name", NULL);
    json_ensure_object(result, "spec");
    keep_foreign(result, pod, old_template);
    keep(json_get(result, "metadata"), json_get(pod, "metadata"), "name");
    return result;
}
