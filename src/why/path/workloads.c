/* The workloads whose templates the selector matches: why they have no pods, or too few. */
#include <ctype.h>

#include "why/model/events.h"
#include "why/model/quantity.h"
#include "why/path/command.h"
#include "why/path/placement.h"
#include "why/path/reliance.h"
#include "why/path/subject.h"

enum { CREATION_GRACE_MS = 60000 };

/* An ordinary HorizontalPodAutoscaler never scales to zero, and does nothing once somebody else has
 * scaled its workload to
 * zero. */
static bool scales_to_zero(const struct item *autoscaler)
{
    const cJSON *json = item_json(autoscaler);

    return json_int(json_get(json, "spec"), "minReplicas", 1) == 0 ||
           span_starts_with(span_of(autoscaler->name), "keda-hpa-") ||
           json_get(json_at(json, "metadata.labels"), "scaledobject.keda.sh/name") ||
           object_controller(json_get(json, "metadata"));
}

/* Whether a ScaledObject works, and is set to allow zero replicas or is paused. */
static bool permits_zero(const struct item *scaled_object)
{
    const cJSON *json = item_json(scaled_object), *spec = json_get(json, "spec");

    if (text_equal(json_string(condition_of(json, "Ready"), "status"), "False"))
        return false;
    return json_int(spec, "minReplicaCount", 0) == 0 ||
           json_int(spec, "idleReplicaCount", 1) == 0 ||
           text_equal(item_annotation(scaled_object, "autoscaling.keda.sh/paused-replicas"), "0") ||
           text_equal(item_annotation(scaled_object, "autoscaling.keda.sh/paused"), "true");
}

static const struct item_link *scalers_of(const struct walk *walk, enum api_kind kind,
                                          const struct item *workload)
{
    return model_children(walk->model, kind, workload->kind_name, workload->namespace,
                          workload->name);
}

/* What keeps the workload at zero on purpose, or NULL. KEDA makes a HorizontalPodAutoscaler for
 * each ScaledObject, so that autoscaler counts only if the ScaledObject itself is not seen. */
static const char *scaler_of(struct walk *walk, const struct item *workload)
{
    const cJSON *annotations = json_object(item_metadata(workload), "annotations"), *annotation;
    const struct item_link *scaled_objects = scalers_of(walk, API_SCALED_OBJECT, workload);

    cJSON_ArrayForEach(annotation, annotations)
        if (HAS_ANY_PART(annotation->string, "downscaler/original-replicas", "idling."))
            return scratch_printf("the tool that wrote its annotation %s", annotation->string);
    walk_has_all(walk, (struct query){ API_SCALED_OBJECT, workload->namespace });
    for (const struct item_link *l = scaled_objects; l; l = l->next)
        if (permits_zero(l->item))
            return item_title(l->item);
    if (scaled_objects)
        return NULL;
    (workload->is_deployed ? walk_needs_all : walk_has_all)(
        walk, (struct query){ API_AUTOSCALER, workload->namespace });
    for (const struct item_link *l = scalers_of(walk, API_AUTOSCALER, workload); l; l = l->next)
        if (scales_to_zero(l->item))
            return item_title(l->item);
    return NULL;
}

/* An owner may have stopped the workload on purpose, but nothing shows that a request wakes it. */
static void blame_zero(struct subject *s, const struct item *workload)
{
    const char *scaler = scaler_of(s->walk, workload);
    const cJSON *owner = object_controller(item_metadata(workload));
    struct cause cause = { CAUSE_SCALED_TO_ZERO, workload,
                           "its pods would match, but it is scaled to zero replicas" };

    if (scaler) {
        cause.message = scratch_printf("%s has scaled it to zero", scaler);
        cause.harm = HARM_NOTE;
    } else if (owner) {
        cause.message = scratch_printf("%s %s has scaled it to zero", json_text(owner, "kind"),
                                       json_text(owner, "name"));
        cause.harm = service_user(s->walk, s->walk->step, NULL) ? HARM_LEAVES_EMPTY : HARM_NOTE;
        cause.advice = "if it should serve, have its owner scale it up";
    } else if (scalers_of(s->walk, API_SCALED_OBJECT, workload)) {
        cause.advice =
            "read the status of its ScaledObject, which is not ready or does not allow zero";
    } else {
        cause.harm = subject_loses_workload(s) ? HARM_FAULT : HARM_USUAL;
        cause.command =
            command_if_live(s->walk, COMMAND_ON(s->walk, workload, "scale", "--replicas=1"));
    }
    walk_blame(s->walk, cause);
}

/* What one more pod adds to an entry of a quota, such as requests.cpu. */
static double quota_cost(const cJSON *spec, const char *entry)
{
    if (strcmp(entry, "pods") == 0 || strcmp(entry, "count/pods") == 0)
        return 1;
    if (span_starts_with(span_of(entry), "limits."))
        return pod_quantity(spec, "limits", entry + strlen("limits."));
    return pod_quantity(
        spec, "requests",
        entry + (span_starts_with(span_of(entry), "requests.") ? strlen("requests.") : 0));
}

/* The server's own refusal, if it is known, says whether a quota is the cause at all. */
static bool blame_quota(struct walk *walk, const struct item *workload, const char *refusal)
{
    const cJSON *spec = json_get(template_of(item_json(workload)), "spec"), *limit;

    walk_has_all(walk, (struct query){ API_QUOTA, workload->namespace });
    for (const struct item_link *l = model_list(walk->model, API_QUOTA, workload->namespace); l;
         l = l->next) {
        const cJSON *quota = item_json(l->item),
                    *hard = json_object(json_get(quota, "status"), "hard");
        const bool is_scoped =
            json_at(quota, "spec.scopes") || json_at(quota, "spec.scopeSelector");

        if (*refusal ? !strstr(refusal, l->item->name) : is_scoped)
            continue;
        cJSON_ArrayForEach(limit, hard) {
            const char *entry = limit->string;
            const double used = quantity_of(json_get(json_at(quota, "status.used"), entry));
            const double cost = quota_cost(spec, entry);

            if (cost <= 0 || used + cost - quantity_of(limit) < 0.0005)
                continue;
            walk_blame(
                walk,
                (struct cause){
                    CAUSE_CANNOT_CREATE_PODS, workload,
                    scratch_printf("it cannot create pods: the ResourceQuota %s allows %s of "
                                   "%s, %s is in use, and a pod needs %s",
                                   l->item->name, quantity_text(quantity_of(limit), entry), entry,
                                   quantity_text(used, entry), quantity_text(cost, entry)),
                    .advice = "raise the quota, free some of it, or have the pods ask for less",
                    .root = l->item->key });
            return true;
        }
    }
    return false;
}

static bool is_short_of_pods(const cJSON *json)
{
    const cJSON *status = json_get(json, "status");

    return json_int(status, "replicas", json_int(status, "currentNumberScheduled", 0)) <
           json_int(status, "desiredNumberScheduled",
                    json_int(json_get(json, "spec"), "replicas", 1));
}

/* The message of the server's refusal to create a pod, which may be ""; or NULL if there is none. A
 * StatefulSet or a DaemonSet reports one only in an Event. */
static const char *refusal_of(const struct model *model, const struct item *workload)
{
    const cJSON *json = item_json(workload), *failure = condition_of(json, "ReplicaFailure");
    const char *refusal = NULL;

    if (condition_is_true(failure))
        return json_text(failure, "message");
    if (!is_short_of_pods(json))
        return NULL;
    refusal = warning_about(model, workload, (struct warning_filter){ "FailedCreate" }).message;
    for (const struct item_link *l = model_children(model, API_REPLICA_SET, workload->kind_name,
                                                    workload->namespace, workload->name);
         l && !refusal && workload->kind != API_REPLICA_SET; l = l->next)
        refusal = refusal_of(model, l->item);
    return refusal;
}

static void blame_no_eligible_node(struct walk *walk, const struct item *workload)
{
    const struct obstacle obstacle = placement_obstacle(
        walk, workload->namespace, json_get(template_of(item_json(workload)), "spec"));

    walk_blame(walk,
               (struct cause){ CAUSE_NO_ELIGIBLE_NODE, workload,
                               scratch_printf("its pods would match, but no node may run one%s",
                                              message_after_colon(obstacle.text)) });
}

static bool has_terminating_pod(const struct subject *s)
{
    for (size_t i = 0; i < s->pods.count; i++)
        if (pod_is_leaving(s->pods.items[i]->pod) && s->pods.items[i]->pod->phase != POD_FINISHED)
            return true;
    return false;
}

/* A workload may be waiting for a terminating pod to go, which the hop for pods reports. */
static void blame_missing_pods(struct subject *s, const struct item *workload)
{
    struct walk *walk = s->walk;
    const cJSON *json = item_json(workload);
    const bool is_new = walk_is_recent(
        walk, time_of(json_get(json, "metadata"), "creationTimestamp"), CREATION_GRACE_MS);

    if (workload->kind == API_JOB)
        walk_blame(walk,
                   (struct cause){ CAUSE_FINISHED, workload, "it runs no pod now", HARM_NOTE });
    else if (workload->kind == API_DAEMON_SET && json_at(json, "status.observedGeneration") &&
             !json_int(json_get(json, "status"), "desiredNumberScheduled", 0))
        blame_no_eligible_node(walk, workload);
    else if (json_tristate(json_get(json, "spec"), "paused") == TRI_TRUE)
        walk_blame(walk,
                   (struct cause){ CAUSE_PAUSED, workload,
                                   "its pods would match, but it is paused and has none",
                                   .command = command_if_live(
                                       walk, COMMAND_ON(walk, workload, "rollout resume", NULL)) });
    else if (!blame_quota(walk, workload, "") && !has_terminating_pod(s))
        walk_blame(walk, (struct cause){
                             CAUSE_CANNOT_CREATE_PODS, workload,
                             "its pods would match, but it has created none",
                             is_new || workload->kind == API_OTHER ? HARM_LEAVES_EMPTY : HARM_USUAL,
                             "if it stays so, read its Events, and check that its controller runs",
                             COMMAND_ON(walk, workload, "describe", NULL) });
}

static bool is_at_zero(const struct item *workload)
{
    return json_int(json_get(item_json(workload), "spec"), "replicas", 1) == 0;
}

static void judge_workload(struct subject *s, const struct item *workload, bool has_pods)
{
    const cJSON *replicas = json_at(item_json(workload), "spec.replicas");
    const char *refusal = workload->is_deployed ? refusal_of(s->walk->model, workload) : NULL;

    if (replicas && !cJSON_IsNumber(replicas))
        walk_blame(s->walk, (struct cause){ CAUSE_UNREADABLE, workload,
                                            scratch_printf("spec.replicas cannot be read: %.63s",
                                                           cJSON_PrintUnformatted(replicas)) });
    else if (refusal && !blame_quota(s->walk, workload, refusal))
        walk_blame(s->walk, (struct cause){ CAUSE_CANNOT_CREATE_PODS, workload,
                                            scratch_printf("the API server refuses its pods%s",
                                                           message_after_colon(refusal)) });
    else if (!refusal && !has_pods && s->sees_pods && s->basis != BASIS_TEMPLATES)
        blame_missing_pods(s, workload);
}

/* "Deployment web" for a pod of one of its ReplicaSets. NULL for a pod that no workload owns. */
static const char *owner_title(const struct model *model, const struct item *item)
{
    const char *hash = pod_label(item->pod, "pod-template-hash"), *title = NULL;
    const cJSON *owner;

    if (item->is_template)
        return item->kind == API_POD ? NULL : item_title(item);
    for (int depth = 0; depth < 3 && item && (owner = object_controller(item_metadata(item)));
         depth++) {
        const char *kind = json_text(owner, "kind"), *name = json_text(owner, "name");
        const char *dash = strrchr(name, '-');

        if (strcmp(kind, "Node") == 0)
            return NULL;
        item = model_owner(model, item);
        title = !item && dash && text_equal(dash + 1, hash)
                    ? scratch_printf("Deployment %.*s", (int)(dash - name), name)
                    : scratch_printf("%s %s", kind, name);
    }
    return title;
}

static bool names_a_release(const char *word)
{
    static const char *const words[] = { "canary",  "stable", "baseline", "primary",
                                         "preview", "blue",   "green",    "old",
                                         "new",     "next",   "spot",     "ondemand" };

    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcmp(word, words[i]) == 0)
            return true;
    return strlen(word) == 1 || isdigit((unsigned char)word[word[0] == 'v']);
}

/* web, web-canary and web-v2 are releases of one application, and share a Service on purpose. */
static uint64_t application_of(const char *title)
{
    char *rest = scratch_printf("%s", title);
    uint64_t hash = strcmp(strsep(&rest, " "), "Job") == 0;

    for (const char *word; (word = strsep(&rest, "-."));)
        hash = names_a_release(word) ? hash : hash_text(hash, word);
    return hash;
}

static void find_second_workload(struct subject *s)
{
    const struct item_array *servers = subject_servers(s);
    const char *first = NULL;

    for (size_t i = 0; i < servers->count && servers->count > 1; i++) {
        const char *owner = owner_title(s->walk->model, servers->items[i]);

        if (!owner || servers->items[i]->pod->phase == POD_FINISHED)
            continue;
        first = first ? first : owner;
        if (application_of(owner) == application_of(first))
            continue;
        walk_blame(s->walk,
                   (struct cause){ CAUSE_SECOND_WORKLOAD, NULL,
                                   scratch_printf("the selector %s takes in the pods of both "
                                                  "%s and %s",
                                                  selector_text(s->selector), first, owner) });
        return;
    }
}

bool hop_workload(struct walk *walk, struct path_step *step)
{
    struct subject *s = step->subject;
    bool has_pods = false, any_wants_pods = false;

    if (!s->selector)
        return false;
    for (size_t i = 0; i < s->pods.count; i++)
        has_pods |= !pod_is_leaving(s->pods.items[i]->pod);
    for (size_t i = 0; i < s->workloads.count; i++) {
        const struct item *workload = s->workloads.items[i];

        walk_pass(walk, workload);
        if (is_at_zero(workload))
            continue;
        any_wants_pods = true;
        judge_workload(s, workload, has_pods || (workload->kind == API_JOB && s->pods.count));
    }
    /* A workload at zero beside others that run is the idle half of a blue-green pair. */
    for (size_t i = 0; i < s->workloads.count && !has_pods && !any_wants_pods; i++)
        blame_zero(s, s->workloads.items[i]);
    if (!s->service->headless) /* several workloads often share a headless Service */
        find_second_workload(s);
    return true;
}
