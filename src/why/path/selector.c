/* Why the selector matches no pod and no template, and whether that is a mistake or is meant. */
#include "why/path/reliance.h"
#include "why/path/subject.h"

static const enum api_kind serving_kinds[] = {
    API_DEPLOYMENT, API_STATEFUL_SET, API_DAEMON_SET, API_OTHER, API_REPLICATION_CONTROLLER, API_POD
};

static bool has_name(const struct item *item, const char *name)
{
    return strcmp(item->name, name) == 0;
}

/* Whether a Service of its own namespace selects the pod. A search that is cut short says yes. */
static bool is_served(const struct walk *walk, const struct pod *pod)
{
    size_t left = walk->search_limit;

    for (const struct item_link *l = model_list(walk->model, API_SERVICE, pod->namespace); l;
         l = l->next) {
        const struct service *service =
            cluster_service(&walk->model->cluster, pod->namespace, l->item->name);

        if (!left-- || (service_selects_pods(service) && !pod_first_miss(pod, &service->selector)))
            return true;
    }
    return false;
}

/* A mistake that is plain to see shows that the Service should have endpoints. */
static enum harm harm_of_mistake(const struct subject *s, bool is_plain)
{
    if (!is_plain && !subject_loses_workload(s))
        return HARM_USUAL;
    return s->basis == BASIS_TEMPLATES ? HARM_FAULT : HARM_LOSES_ENDPOINT;
}

/* If workloads cannot be seen, the cause may simply be a workload that is scaled to zero. */
static bool sees_workloads(const struct subject *s)
{
    return walk_has_all(s->walk, (struct query){ API_DEPLOYMENT, s->item->namespace });
}

static bool explain_own_labels(struct subject *s)
{
    const struct model *model = s->walk->model;
    const struct pod_list found =
        pods_matching(&model->own_labels, s->item->namespace, s->selector);

    for (size_t i = 0; i < found.count; i++) {
        const struct item *workload = model_template_owner(model, found.items[i]);

        if (workload->kind == API_JOB || model_owner(model, workload))
            continue;
        walk_blame(
            s->walk,
            (struct cause){ CAUSE_WORKLOAD_LABELS, workload,
                            scratch_printf("the selector matches its own labels, and not those of "
                                           "its pod template: %s",
                                           explain_miss(workload->pod, s->selector).detail),
                            harm_of_mistake(s, has_name(workload, s->item->name) ||
                                                   !is_served(s->walk, workload->pod)) });
        return true;
    }
    return false;
}

/* A workload of the Service's own name is taken before any other, and a workload before a pod. */
static const struct item *nearest(const struct subject *s)
{
    const struct model *model = s->walk->model;
    const struct item *best = NULL;
    size_t least = SIZE_MAX;

    for (size_t i = 0; i < COUNT_OF(serving_kinds); i++) {
        const struct item *item =
            model_find(model, serving_kinds[i], s->item->namespace, s->item->name);

        if (item && item->is_template && item->kind != API_POD &&
            pod_first_miss(item->pod, s->selector))
            return item;
    }
    for (size_t i = 0; i < COUNT_OF(serving_kinds) && !(best && serving_kinds[i] == API_POD); i++) {
        size_t left = s->walk->search_limit;

        for (const struct item_link *l = model_list(model, serving_kinds[i], s->item->namespace);
             l && left--; l = l->next) {
            const struct pod *pod = l->item->pod;

            if (pod && pod->phase != POD_FINISHED && pod_first_miss(pod, s->selector) &&
                is_near_miss(pod, s->selector, s->item->name) &&
                selector_distance(pod, s->selector) < least && !item_is_hook(l->item)) {
                least = selector_distance(pod, s->selector);
                best = l->item;
            }
        }
    }
    return best;
}

static const char *wanted_value(const struct requirement *need)
{
    return need->op == SELECT_IN && need->value_count ? need->values[0] : "";
}

static bool names_a_follower(const char *word)
{
    return HAS_ANY_PART(word, "replica", "slave", "standby", "secondary", "follower", "passive");
}

static bool names_a_role(const char *word)
{
    return names_a_follower(word) || HAS_ANY_PART(word, "leader", "primary", "master", "active");
}

/* Whether manifests let some pod change the labels of pods. */
static bool may_label_pods(const struct model *model, enum api_kind role_kind)
{
    for (const struct item_link *l = model_list(model, role_kind, NULL); l; l = l->next) {
        const cJSON *rules = json_array(item_json(l->item), "rules"), *rule;

        cJSON_ArrayForEach(rule, rules)
            if (json_get(rule, "resources") && json_get(rule, "verbs") &&
                HAS_ANY_PART(cJSON_PrintUnformatted(json_get(rule, "resources")), "\"pods\"",
                             "\"*\"") &&
                HAS_ANY_PART(cJSON_PrintUnformatted(json_get(rule, "verbs")), "patch", "update",
                             "*"))
                return true;
    }
    return false;
}

/* Patroni and its like label a pod with its role while it runs. Gives such a requirement, if the
 * candidate meets all the others. */
static const struct requirement *missing_role(const struct subject *s, const struct item *near)
{
    const struct requirement *role = NULL;

    for (const struct requirement *need = s->selector->items;
         need < s->selector->items + s->selector->count; need++) {
        const char *value = pod_label(near->pod, need->key), *wanted = wanted_value(need);
        const bool is_role = label_is_added_later(need->key) || strcasestr(need->key, "role") ||
                             names_a_role(need->key) || names_a_role(wanted);

        if (requirement_holds(need, value))
            continue;
        if (!is_role || s->selector->count == 1 ||
            (value && !label_is_added_later(need->key) && is_typo_of(value, wanted)))
            return NULL;
        role = need;
    }
    return role;
}

/* Whether a pod that lacks only the role is not ready, and so may be the one that should have
 * it. */
static bool has_unready_candidate(const struct subject *s)
{
    for (const struct item_link *l = model_list(s->walk->model, API_POD, s->item->namespace); l;
         l = l->next)
        if (l->item->pod && !l->item->is_template && !l->item->pod->ready &&
            !pod_is_leaving(l->item->pod) && missing_role(s, l->item))
            return true;
    return false;
}

/* A cluster should have a primary. It may well have no replica, unless a client needs one or a
 * member is failing. */
static void blame_role(struct subject *s, const struct item *near, const struct requirement *role)
{
    const bool is_follower = names_a_follower(wanted_value(role)) || names_a_follower(role->key);

    if (s->basis == BASIS_TEMPLATES)
        walk_blame(s->walk,
                   (struct cause){ CAUSE_NO_ROLE, NULL,
                                   scratch_printf("it selects %s, which the pods of %s can get "
                                                  "only while they run",
                                                  requirement_text(role), item_title(near)),
                                   HARM_NOTE });
    else
        walk_blame(s->walk,
                   (struct cause){ CAUSE_NO_ROLE, NULL,
                                   scratch_printf("no pod has the label %s now; %s has the others",
                                                  requirement_text(role), item_title(near)),
                                   is_follower && !service_user(s->walk, s->walk->step, NULL) &&
                                           !has_unready_candidate(s)
                                       ? HARM_NOTE
                                       : HARM_USUAL });
}

/* Whether each label that it misses is there, with nearly the wanted value. Values that differ in a
 * number, as v1 and v2 do, are two releases or two shards. */
static bool misses_by_typos(const struct subject *s, const struct pod *pod)
{
    for (const struct requirement *need = s->selector->items;
         need < s->selector->items + s->selector->count; need++) {
        const char *value = pod_label(pod, need->key);

        if (!requirement_holds(need, value) &&
            (!value || !is_typo_of(value, wanted_value(need)) || strpbrk(value, "0123456789")))
            return false;
    }
    return true;
}

static bool is_plain_mistake(const struct subject *s, const struct item *near)
{
    const struct model *model = s->walk->model;
    const bool lacks_key = !pod_label(near->pod, pod_first_miss(near->pod, s->selector)->key);

    if (subject_owner(s) ||
        (s->basis == BASIS_TEMPLATES && lacks_key &&
         (may_label_pods(model, API_ROLE) || may_label_pods(model, API_CLUSTER_ROLE))))
        return false;
    if (has_name(near, s->item->name))
        return true;
    if (is_served(s->walk, near->pod))
        return false;
    return misses_by_typos(s, near->pod) ||
           (s->basis != BASIS_TEMPLATES && !s->service->headless && sees_workloads(s) &&
            span_starts_with(span_of(near->name), s->item->name));
}

/* The components of one chart share most of their labels. A component that has its own Service is
 * not a near miss for this Service. */
static bool is_sibling(const struct subject *s, const struct item *near)
{
    return !span_starts_with(span_of(s->item->name), near->name) &&
           !span_starts_with(span_of(near->name), s->item->name) &&
           !misses_by_typos(s, near->pod) &&
           (s->service->headless || is_served(s->walk, near->pod));
}

static bool explain_near_miss(struct subject *s, const struct item *near)
{
    if (!near || is_sibling(s, near))
        return false;
    walk_blame(s->walk,
               (struct cause){ CAUSE_SELECTOR_MISMATCH, NULL,
                               scratch_printf("no pod matches. The nearest is %s%s: %s",
                                              near->kind == API_POD ? "" : "the template of ",
                                              item_title(near),
                                              explain_miss(near->pod, s->selector).detail),
                               harm_of_mistake(s, is_plain_mistake(s, near)) });
    return true;
}

/* Pods that have a Service of this name are another copy of the application, as in staging. */
static bool explain_other_namespace(struct subject *s)
{
    const struct model *model = s->walk->model;
    const char *selector = selector_text(s->selector);
    const enum api_kind kind = s->basis == BASIS_TEMPLATES ? API_DEPLOYMENT : API_POD;
    size_t left = s->walk->search_limit;

    if (!sees_workloads(s))
        return false;
    walk_has_all(s->walk, (struct query){ API_POD, NULL, selector });
    for (const struct item_link *l = model_list(model, kind, NULL); l && left--; l = l->next) {
        const char *other = l->item->namespace;
        size_t count;

        if (!l->item->pod || pod_first_miss(l->item->pod, s->selector) ||
            !walk_has_all(s->walk, (struct query){ API_SERVICE, other }) ||
            is_served(s->walk, l->item->pod))
            continue;
        count = pods_matching(kind == API_POD ? &model->cluster.pods : &model->templates, other,
                              s->selector)
                    .count;
        walk_blame(
            s->walk,
            (struct cause){ CAUSE_OTHER_NAMESPACE, NULL,
                            scratch_printf("no pod here matches %s, but %zu %s in the namespace %s",
                                           selector, count, count == 1 ? "does" : "do", other),
                            harm_of_mistake(s, !s->service->headless) });
        return true;
    }
    return false;
}

/* Manifests may count on pods that an operator makes, or that another chart has. A headless Service
 * with nothing behind it is how charts offer a part for monitoring, whether or not it exists. */
static void blame_no_pods(struct subject *s, const struct path_step *step)
{
    const bool deployed = s->basis != BASIS_TEMPLATES;
    const char *owner = subject_owner(s);
    const bool is_meant =
        (owner || s->service->headless || (!deployed && s->walk->model->custom_resources)) &&
        !(deployed && service_user(s->walk, step, NULL));

    walk_blame(
        s->walk,
        (struct cause){ CAUSE_NO_PODS, NULL,
                        scratch_printf("no pod%s matches the selector %s%s",
                                       deployed ? "" : " template in the input",
                                       selector_text(s->selector),
                                       owner ? scratch_printf(", which %s has set", owner) : ""),
                        subject_loses_workload(s) ? HARM_FAULT
                        : is_meant                ? HARM_NOTE
                                                  : HARM_USUAL });
}

bool hop_selector(struct walk *walk, struct path_step *step)
{
    struct subject *s = step->subject;
    const struct item *near;
    const struct requirement *role;

    if (!s->selector)
        return false;
    if (s->pods.count || s->workloads.count || !(s->sees_pods || s->basis == BASIS_TEMPLATES))
        return !s->sees_pods;
    near = nearest(s);
    role = near ? missing_role(s, near) : NULL;
    if (role)
        blame_role(s, near, role);
    else if (!explain_own_labels(s) && !explain_near_miss(s, near) && !explain_other_namespace(s))
        blame_no_pods(s, step);
    return walk->model->input != INPUT_FILES;
}
