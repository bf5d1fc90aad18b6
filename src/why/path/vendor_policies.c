#include "why/path/vendor_policies.h"

#include "why/path/parties.h"
#include "why/path/routing.h"

static bool has_rules(const cJSON *spec, enum direction direction)
{
    return json_get(spec, direction_word(direction)) ||
           json_get(spec, scratch_printf("%sDeny", direction_word(direction)));
}

/* Cilium has labels of its own for a pod's namespace, and lets a key name its source. */
static struct known_labels labels_for_cilium(const struct party *pod)
{
    cJSON *plain = pod->labels.map ? cJSON_Duplicate(pod->labels.map, true) : cJSON_CreateObject();
    cJSON *all = cJSON_CreateObject();
    const cJSON *label;

    json_set(plain, "io.kubernetes.pod.namespace", cJSON_CreateString(pod->namespace));
    cJSON_ArrayForEach(label, plain) {
        json_set(all, label->string, cJSON_Duplicate(label, false));
        json_set(all, scratch_printf("k8s:%s", label->string), cJSON_Duplicate(label, false));
        json_set(all, scratch_printf("any:%s", label->string), cJSON_Duplicate(label, false));
    }
    return (struct known_labels){ all, pod->labels.knowledge };
}

static bool cilium_rule_selects(const cJSON *spec, const struct party *pod,
                                enum direction direction)
{
    const cJSON *selector = json_get(spec, "endpointSelector");

    return selector && has_rules(spec, direction) &&
           (strstr(json_print(selector), "io.cilium.") ||
            labels_match(selector, labels_for_cilium(pod)) != TRI_FALSE);
}

static bool cilium_selects(const struct parsed *policy, const struct party *pod,
                           enum direction direction)
{
    const cJSON *specs = json_array(policy->json, "specs"), *spec;

    cJSON_ArrayForEach(spec, specs)
        if (cilium_rule_selects(spec, pod, direction))
            return true;
    return cilium_rule_selects(policy->spec, pod, direction);
}

/* Of Calico's expressions, only terms of the form key == 'value' that && joins are understood. */
static bool expression_may_match(const char *expression, struct known_labels labels)
{
    char *rest = scratch_printf("%s", expression), *term;

    if (strpbrk(expression, "|!"))
        return true;
    while ((term = strsep(&rest, "&"))) {
        char *place;
        const char *key = strtok_r(term, " =", &place);
        const char *value = key && strchr(place, '=') ? strtok_r(NULL, " ='\"", &place) : NULL;
        cJSON *selector = cJSON_CreateObject();

        if (!value || strchr(expression, '(') || text_begins_with(key, "projectcalico.org/"))
            continue;
        json_set(json_ensure_object(selector, "matchLabels"), key, cJSON_CreateString(value));
        if (labels_match(selector, labels) == TRI_FALSE)
            return false;
    }
    return true;
}

static bool calico_selects(const struct parsed *policy, const struct party *pod,
                           enum direction direction)
{
    const cJSON *spec = policy->spec, *types = json_get(spec, "types");
    const bool applies = !json_is_empty(types)
                             ? HAS_ANY_PART(json_print(types), direction_word(direction))
                             : has_rules(spec, direction) || !has_rules(spec, DIRECTION_EGRESS);

    return applies && expression_may_match(json_text(spec, "selector"), pod->labels) &&
           expression_may_match(json_text(spec, "namespaceSelector"), pod->namespace_labels);
}

static bool selectors_may_match(const cJSON *selectors, const struct party *pod)
{
    return labels_match(json_get(selectors, "podSelector"), pod->labels) != TRI_FALSE &&
           labels_match(json_get(selectors, "namespaceSelector"), pod->namespace_labels) !=
               TRI_FALSE;
}

/* Without appliedTo in the spec, each rule has its own. */
static bool antrea_selects(const struct parsed *policy, const struct party *pod,
                           enum direction direction)
{
    const cJSON *entries = json_array(policy->spec, "appliedTo"), *entry;

    cJSON_ArrayForEach(entry, entries)
        if (selectors_may_match(entry, pod))
            break;
    return has_rules(policy->spec, direction) && (entry || json_is_empty(entries));
}

static bool subject_selects(const struct parsed *policy, const struct party *pod,
                            enum direction direction)
{
    const cJSON *subject = json_get(policy->spec, "subject");

    return has_rules(policy->spec, direction) &&
           selectors_may_match(json_get(subject, "pods"), pod) &&
           labels_match(json_get(subject, "namespaces"), pod->namespace_labels) != TRI_FALSE;
}

static const struct vendor_kind {
    enum api_kind kind;
    bool (*selects)(const struct parsed *policy, const struct party *pod, enum direction direction);
} vendor_kinds[] = {
    { API_CILIUM_POLICY, cilium_selects },   { API_CILIUM_CLUSTER_POLICY, cilium_selects },
    { API_CALICO_POLICY, calico_selects },   { API_CALICO_CLUSTER_POLICY, calico_selects },
    { API_ANTREA_POLICY, antrea_selects },   { API_ANTREA_CLUSTER_POLICY, antrea_selects },
    { API_ADMIN_POLICY, subject_selects },   { API_BASELINE_POLICY, subject_selects },
    { API_CLUSTER_POLICY, subject_selects },
};

bool vendor_policies_exist(struct walk *walk, const char *namespace)
{
    bool exist = false;

    for (const struct vendor_kind *v = vendor_kinds; v < vendor_kinds + COUNT_OF(vendor_kinds); v++)
        exist |= walk_vendor_list(walk, v->kind, namespace) != NULL;
    return exist;
}

static bool is_baseline(const struct parsed *policy)
{
    return policy->item->kind == API_BASELINE_POLICY ||
           HAS_ANY_PART(policy->item->kind == API_CLUSTER_POLICY ? json_text(policy->spec, "tier")
                                                                 : "",
                        "Baseline");
}

const struct item *vendor_policy_for(const struct model *model, const struct party *pod,
                                     enum direction direction, bool is_isolated)
{
    const struct scratch_mark mark = scratch_mark();

    for (size_t i = 0; pod->namespace && i < COUNT_OF(vendor_kinds); i++) {
        for (const struct item_link *l = model_list(model, vendor_kinds[i].kind, pod->namespace); l;
             l = l->next) {
            const struct parsed policy = parsed_of(l->item);
            const bool selects = !(is_isolated && is_baseline(&policy)) &&
                                 vendor_kinds[i].selects(&policy, pod, direction);

            scratch_release(mark);
            if (selects)
                return l->item;
        }
    }
    return NULL;
}
