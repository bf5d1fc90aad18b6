/* From the Service to the workload: why the selector finds no pods, or finds strangers. */
#include <ctype.h>
#include <inttypes.h>

#include "history/diagnosis/subject.h"

static const char *workload_command(const struct item *workload, const char *verb)
{
    return scratch_printf("kubectl -n %s %s %s/%s", workload->namespace, verb,
                          workload->kind == KIND_OTHER ? workload->kind_name
                                                       : kinds[workload->kind].resource,
                          workload->name);
}

static struct cause cause_in(const struct item *workload, const char *reason, const char *message,
                             const char *advice)
{
    return (struct cause){ CERTAIN, reason, workload->kind_name, workload->name, message, advice };
}

/* For a workload whose template matches. The reason is NULL if it says nothing against itself. */
static struct cause workload_trouble(const struct item *workload)
{
    const cJSON *json = item_json(workload), *failure = condition_of(json, "ReplicaFailure");
    const cJSON *replicas = json_at(json, "spec.replicas");

    if (replicas && !cJSON_IsNumber(replicas))
        return cause_in(
            workload, "unreadable",
            scratch_printf("spec.replicas cannot be read: %.63s", cJSON_PrintUnformatted(replicas)),
            "write it as a number, without quotes");
    if (replicas && replicas->valueint == 0)
        return cause_in(workload, "scaled-to-zero",
                        "its pods would match, but it is scaled to zero replicas",
                        scratch_printf("%s --replicas=1", workload_command(workload, "scale")));
    if (strcmp(json_text(failure, "status"), "True") == 0)
        return cause_in(workload, "cannot-create-pods",
                        scratch_printf("it cannot create pods (%s): %.400s",
                                       json_text(failure, "reason"), json_text(failure, "message")),
                        "lift the quota or policy that refuses them, or mend the template");
    return (struct cause){ 0 };
}

static struct cause missing_pods(const struct item *workload)
{
    const cJSON *json = item_json(workload);

    if (workload->kind == KIND_DAEMON_SET && json_at(json, "status.observedGeneration") &&
        !json_int(json_get(json, "status"), "desiredNumberScheduled", 0))
        return cause_in(workload, "no-eligible-node",
                        "its pods would match, but no node is eligible to run one",
                        "check its nodeSelector, affinity and tolerations");
    if (json_tristate(json_get(json, "spec"), "paused") == TRI_TRUE)
        return cause_in(workload, "paused", "its pods would match, but it is paused and has none",
                        workload_command(workload, "rollout resume"));
    return cause_in(
        workload, "cannot-create-pods", "its pods would match, but it has created none",
        scratch_printf("look for FailedCreate Events: %s", workload_command(workload, "describe")));
}

/* One that is scaled to zero beside others that run is the idle half of a blue-green pair. */
static void explain_templates(struct subject *s, bool has_pods)
{
    const bool deployed = s->diagnosis->basis != BASIS_TEMPLATES;

    for (size_t i = 0; i < s->templates.count; i++) {
        const struct item *workload = inventory_workload_of(s->inventory, s->templates.items[i]);
        struct cause cause = workload_trouble(workload);

        if (text_equal(cause.reason, "scaled-to-zero")) {
            if (has_pods || (!deployed && s->templates.count > 1))
                continue;
            cause.certainty = deployed && !s->diagnosis->ready ? CERTAIN : SUSPECTED;
        }
        if (!cause.reason && deployed && !has_pods && s->sees_pods)
            cause = missing_pods(workload);
        if (cause.reason)
            subject_add_cause(s, cause);
    }
}

static bool blame_own_labels(struct subject *s, const struct item *workload)
{
    if (!workload || !workload->pod || pod_first_miss(workload->own_labels, s->selector))
        return false;
    subject_add_cause(
        s, cause_in(workload, "workload-labels",
                    scratch_printf("the selector matches its own labels, and not those of its pod "
                                   "template: %s",
                                   explain_miss(workload->pod, s->selector).detail),
                    "select the labels under spec.template.metadata.labels, or add them there"));
    return true;
}

static bool explain_own_labels(struct subject *s, const struct namespace_items *here)
{
    size_t left = s->inventory->search_limit;

    if (blame_own_labels(
            s, inventory_find(s->inventory, "Deployment", s->item->namespace, s->item->name)))
        return true;
    for (const struct item *item = here ? here->workloads : NULL; item && left--; item = item->next)
        if (blame_own_labels(s, item))
            return true;
    return false;
}

/* The Deployment of the Service's own name is tried even past the limit of the search. */
static const struct item *nearest(const struct subject *s, const struct item *items)
{
    const struct item *best =
        inventory_find(s->inventory, "Deployment", s->item->namespace, s->item->name);
    size_t left = s->inventory->search_limit;
    size_t least = best && best->pod ? selector_distance(best->pod, s->selector) : SIZE_MAX;

    best = least < SIZE_MAX ? best : NULL;
    for (const struct item *item = items; item && left--; item = item->next) {
        size_t distance;

        if (item->pod->phase == POD_FINISHED ||
            !is_near_miss(item->pod, s->selector, s->item->name))
            continue;
        distance = selector_distance(item->pod, s->selector);
        if (distance < least) {
            least = distance;
            best = item;
        }
    }
    return best;
}

/* Patroni and its like label a pod with its role while it runs, which no manifest shows. */
static bool may_be_labelled_later(const struct subject *s, const struct pod *template)
{
    for (size_t i = 0; i < s->selector->count; i++) {
        const struct requirement *need = &s->selector->items[i];
        const char *value = pod_label(template, need->key);

        if (!requirement_holds(need, value) &&
            (value || !(label_is_added_later(need->key) || strcasestr(need->key, "role") ||
                        strcasestr(need->key, "active") || strcasestr(need->key, "master") ||
                        strcasestr(need->key, "leader"))))
            return false;
    }
    return s->diagnosis->basis == BASIS_TEMPLATES;
}

static bool explain_near_miss(struct subject *s, const struct namespace_items *here)
{
    const struct item *near = here ? nearest(s, here->workloads) : NULL;

    near = near || !here ? near : nearest(s, here->pods);
    if (!near)
        return false;
    subject_add_cause(
        s, (struct cause){
               may_be_labelled_later(s, near->pod) ? SUSPECTED : CERTAIN, "selector-mismatch",
               .message =
                   scratch_printf("no pod matches. The nearest is %s%s: %s",
                                  near->kind == KIND_POD ? "" : "the template of ",
                                  item_title(near), explain_miss(near->pod, s->selector).detail),
               .advice = "correct the selector, or the pods' labels" });
    return true;
}

static bool explain_other_namespace(struct subject *s)
{
    const struct inventory *inventory = s->inventory;
    cJSON *places = cJSON_CreateArray();
    size_t left = inventory->search_limit;

    subject_need(s, scratch_printf("pods?namespace=&selector=%s", selector_text(s->selector)));
    for (const struct namespace_items *other = inventory->namespaces; other && left--;
         other = other->hh.next) {
        const size_t pods = pods_matching(&inventory->cluster.pods, other->name, s->selector).count;
        const char *place = NULL;

        if (strcmp(other->name, s->item->namespace) == 0)
            continue;
        if (pods)
            place = scratch_printf("%zu %s in the namespace %s", pods, pods == 1 ? "does" : "do",
                                   other->name);
        else if (pods_matching(&inventory->templates, other->name, s->selector).count)
            place = scratch_printf("a pod template does in the namespace %s", other->name);
        /* Pods that have no such Service of their own are the likelier ones. */
        if (place && inventory_find(inventory, "Service", other->name, s->item->name))
            names_add(places, place);
        else if (place)
            cJSON_InsertItemInArray(places, 0, cJSON_CreateString(place));
    }
    if (places->child)
        subject_add_cause(
            s, (struct cause){
                   CERTAIN, "other-namespace",
                   .message = scratch_printf("no pod here matches %s, but %s",
                                             selector_text(s->selector), names_in_brief(places)),
                   .advice = "a Service selects only in its own namespace: move the one "
                             "to the other" });
    return places->child != NULL;
}

/* Manifests may count on pods that an operator makes, or that another chart has. */
static void explain_no_match(struct subject *s)
{
    const struct namespace_items *here = inventory_namespace(s->inventory, s->item->namespace);
    const bool deployed = s->diagnosis->basis != BASIS_TEMPLATES;
    const bool certain = deployed ? !s->diagnosis->ready
                                  : here && here->workloads && !s->inventory->has_custom_resources;

    if (explain_own_labels(s, here) || explain_near_miss(s, here) || explain_other_namespace(s))
        return;
    subject_add_cause(
        s, (struct cause){ certain ? CERTAIN : SUSPECTED, "no-pods",
                           .message = scratch_printf("no pod%s matches the selector %s",
                                                     deployed ? "" : " template in the input",
                                                     selector_text(s->selector)),
                           .advice = "deploy the workload, or correct the selector" });
}

/* "Deployment web" for a pod of one of its ReplicaSets. NULL for a pod that nothing owns. */
static const char *owner_of(const struct subject *s, const struct pod *pod)
{
    const struct item *item = inventory_find(s->inventory, "Pod", pod->namespace, pod->name);
    const char *hash = pod_label(pod, "pod-template-hash"), *title = NULL;
    const cJSON *owner;

    for (int depth = 0;
         depth < 3 && item && (owner = object_controller(json_get(item_json(item), "metadata")));
         depth++) {
        const char *kind = json_text(owner, "kind"), *name = json_text(owner, "name");
        const char *dash = strrchr(name, '-');

        item = inventory_find(s->inventory, kind, pod->namespace, name);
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
    const bool deployed = s->diagnosis->basis != BASIS_TEMPLATES;
    const struct pod_list *list = deployed ? &s->pods : &s->templates;
    const char *first = NULL;

    for (size_t i = 0; i < list->count && list->count > 1; i++) {
        const struct pod *pod = list->items[i];
        const struct item *workload = deployed ? NULL : inventory_workload_of(s->inventory, pod);
        const char *owner = deployed ? owner_of(s, pod) : item_title(workload);

        if (!owner || pod->phase == POD_FINISHED || (workload && workload->kind == KIND_POD) ||
            span_starts_with(span_of(owner), "Node "))
            continue;
        first = first ? first : owner;
        if (application_of(owner) == application_of(first))
            continue;
        subject_add_cause(
            s,
            (struct cause){ SUSPECTED, "second-workload",
                            .message = scratch_printf("the selector %s takes in the pods of both "
                                                      "%s and %s",
                                                      selector_text(s->selector), first, owner),
                            .advice = "if only one should get the traffic, select a label that "
                                      "only its pods have" });
        return;
    }
}

void diagnose_workloads(struct subject *s)
{
    bool has_pods = false;

    if (!s->selector)
        return;
    for (size_t i = 0; i < s->pods.count; i++)
        has_pods |= s->pods.items[i]->phase != POD_FINISHED && !s->pods.items[i]->terminating;
    explain_templates(s, has_pods);
    if (!s->pods.count && !s->templates.count &&
        (s->sees_pods || s->diagnosis->basis == BASIS_TEMPLATES))
        explain_no_match(s);
    if (!s->service->headless) /* which is how the parts of one system find each other */
        find_second_workload(s);
}
