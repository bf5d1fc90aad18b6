#include "why/path/placement.h"

#include "why/model/events.h"
#include "why/model/quantity.h"
#include "why/path/wording.h"

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"

enum { OBSTACLES_SHOWN = 4 };

/* The nodes that one obstacle rules out. */
struct obstacle_count {
    struct obstacle_count *prev, *next;
    struct obstacle obstacle; /* its text follows "1 of 3 nodes " */
    size_t count;
};

static struct requirement requirement_of(const cJSON *expression)
{
    static const char *const operators[] = {
        [SELECT_IN] = "In",    [SELECT_NOT_IN] = "NotIn",        [SELECT_EXISTS] = "Exists",
        [SELECT_ABOVE] = "Gt", [SELECT_ABSENT] = "DoesNotExist", [SELECT_BELOW] = "Lt"
    };
    const cJSON *values = json_array(expression, "values"), *value;
    struct requirement r = { (char *)json_text(expression, "key"), SELECT_IN,
                             scratch_array((size_t)cJSON_GetArraySize(values) + 1,
                                           sizeof(char *)) };

    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (strcmp(json_text(expression, "operator"), operators[i]) == 0)
            r.op = (enum selector_op)i;
    cJSON_ArrayForEach(value, values)
        if (cJSON_IsString(value))
            r.values[r.value_count++] = value->valuestring;
    if (!r.value_count && r.op >= SELECT_ABOVE)
        r.op = SELECT_IN;
    return r;
}

static const char *label_mismatch(const struct requirement *r, const char *value)
{
    if (requirement_holds(r, value))
        return NULL;
    return scratch_printf("%s (%s)", requirement_text(r),
                          value ? scratch_printf("the label is %s", value) : "no such label");
}

/* A node must meet all of any one term. Gives what it lacks for the first, or NULL. */
static const char *terms_mismatch(const cJSON *node_selector, const cJSON *node)
{
    const cJSON *terms = json_array(node_selector, "nodeSelectorTerms"), *term, *expression;
    const cJSON *metadata = json_get(node, "metadata");
    const char *first = NULL;

    cJSON_ArrayForEach(term, terms) {
        const cJSON *lists[] = { json_array(term, "matchExpressions"),
                                 json_array(term, "matchFields") };
        const char *lack = NULL;

        for (size_t i = 0; i < COUNT_OF(lists); i++) {
            cJSON_ArrayForEach(expression, lists[i]) {
                const struct requirement r = requirement_of(expression);
                const char *value = i ? json_string(metadata, "name")
                                      : json_string(json_get(metadata, "labels"), r.key);

                lack = lack ? lack : label_mismatch(&r, value);
            }
        }
        if (!lack)
            return NULL;
        first = first ? first : lack;
    }
    return first;
}

static struct obstacle label_obstacle(const cJSON *spec, const cJSON *node)
{
    const cJSON *wanted = json_object(spec, "nodeSelector"), *label;
    const char *lack = terms_mismatch(json_at(spec, "affinity.nodeAffinity." REQUIRED), node);

    cJSON_ArrayForEach(label, wanted) {
        char *value = cJSON_IsString(label) ? label->valuestring : "";
        const char *mismatch =
            label_mismatch(&(struct requirement){ label->string, SELECT_IN, &value, 1 },
                           json_string(json_at(node, "metadata.labels"), label->string));

        if (mismatch)
            return (struct obstacle){ scratch_printf("not matching its nodeSelector %s", mismatch),
                                      "correct its nodeSelector, or label a node" };
    }
    return (struct obstacle){ lack ? scratch_printf("not matching its node affinity %s", lack)
                                   : NULL,
                              "correct its node affinity, or label a node" };
}

static bool tolerates(const cJSON *spec, const char *key, const char *value, const char *effect)
{
    const cJSON *tolerations = json_array(spec, "tolerations"), *t;

    cJSON_ArrayForEach(t, tolerations)
        if ((!json_filled(t, "key") || strcmp(json_text(t, "key"), key) == 0) &&
            (!json_filled(t, "effect") || strcmp(json_text(t, "effect"), effect) == 0) &&
            (strcmp(json_text(t, "operator"), "Exists") == 0 ||
             strcmp(json_text(t, "value"), value) == 0))
            return true;
    return false;
}

/* Kubernetes' own taints come and go with the state of the node. */
static struct obstacle taint_obstacle(const cJSON *spec, const cJSON *node, bool by_kubernetes)
{
    const cJSON *taints = json_array(json_get(node, "spec"), "taints"), *taint;

    if (by_kubernetes && json_tristate(json_get(node, "spec"), "unschedulable") == TRI_TRUE &&
        !tolerates(spec, "node.kubernetes.io/unschedulable", "", "NoSchedule"))
        return (struct obstacle){ "cordoned", "uncordon a node" };
    cJSON_ArrayForEach(taint, taints) {
        const char *key = json_text(taint, "key"), *value = json_text(taint, "value");
        const char *effect = json_text(taint, "effect");

        if (span_starts_with(span_of(key), "node.kubernetes.io/") == by_kubernetes &&
            strcmp(effect, "PreferNoSchedule") != 0 && !tolerates(spec, key, value, effect))
            return (struct obstacle){
                scratch_printf("with the taint %s%s%s:%s, which it does not tolerate", key,
                               *value ? "=" : "", value, effect),
                by_kubernetes ? "mend what the taint reports of the node"
                              : "tolerate the taint, or remove it from a node"
            };
    }
    return (struct obstacle){ 0 };
}

static struct obstacle size_obstacle(const cJSON *spec, const cJSON *node)
{
    const cJSON *allocatable = json_at(node, "status.allocatable");
    const cJSON *containers = json_array(spec, "containers"), *container, *request;

    cJSON_ArrayForEach(container, containers) {
        const cJSON *requests = json_object(json_get(container, "resources"), "requests");

        cJSON_ArrayForEach(request, requests) {
            const char *name = request->string;
            const cJSON *room = json_get(allocatable, name);
            const double wanted = pod_quantity(spec, "requests", name);

            if ((room || (allocatable && strchr(name, '/'))) && wanted > quantity_of(room))
                return (
                    struct obstacle){ scratch_printf("with %s of %s in all, where it requests %s",
                                                     quantity_text(quantity_of(room), name), name,
                                                     quantity_text(wanted, name)),
                                      "request less, or add a larger node" };
        }
    }
    return (struct obstacle){ 0 };
}

static const char *claim_name_of(const cJSON *volume)
{
    return json_filled(json_get(volume, "persistentVolumeClaim"), "claimName");
}

/* A volume that is bound already may be reachable from only some of the nodes. */
static struct obstacle volume_obstacle(struct walk *walk, const char *namespace, const cJSON *spec,
                                       const cJSON *node)
{
    const cJSON *volumes = json_array(spec, "volumes"), *volume;

    cJSON_ArrayForEach(volume, volumes) {
        const char *name = claim_name_of(volume), *lack;
        const struct item *claim =
            name ? model_find(walk->model, API_CLAIM, namespace, name) : NULL;
        const char *bound =
            claim ? json_filled(json_get(item_json(claim), "spec"), "volumeName") : NULL;
        const struct item *item = bound ? model_find(walk->model, API_VOLUME, "", bound) : NULL;

        if (bound && !item)
            walk_needs_all(walk, (struct query){ API_VOLUME, .name = bound });
        lack = item ? terms_mismatch(json_at(item_json(item), "spec.nodeAffinity.required"), node)
                    : NULL;
        if (lack)
            return (struct obstacle){ scratch_printf(
                                          "out of reach of the volume of its claim %s, which "
                                          "needs %s",
                                          name, lack),
                                      "add a node where the volume is" };
    }
    return (struct obstacle){ 0 };
}

/* What keeps a volume of the claim's class from being bound to it, or NULL. */
static const char *volume_misfit(const cJSON *claim_spec, const cJSON *volume)
{
    const cJSON *spec = json_get(volume, "spec"), *modes = json_array(claim_spec, "accessModes"),
                *item;
    const cJSON *wanted = json_object(json_get(claim_spec, "selector"), "matchLabels");
    const char *offered =
        json_get(spec, "accessModes") ? cJSON_PrintUnformatted(json_get(spec, "accessModes")) : "";

    if (quantity_of(json_at(spec, "capacity.storage")) <
        quantity_of(json_at(claim_spec, "resources.requests.storage")))
        return scratch_printf("has only %s", json_text(json_get(spec, "capacity"), "storage"));
    cJSON_ArrayForEach(item, modes)
        if (cJSON_IsString(item) && !strstr(offered, cJSON_PrintUnformatted(item)))
            return scratch_printf("lacks the access mode %s", item->valuestring);
    cJSON_ArrayForEach(item, wanted)
        if (!text_equal(item->valuestring,
                        json_string(json_at(volume, "metadata.labels"), item->string)))
            return scratch_printf("lacks the label %s=%s that the claim selects", item->string,
                                  json_text(wanted, item->string));
    if (json_get(spec, "claimRef"))
        return scratch_printf("belongs to the claim %s/%s",
                              json_text(json_get(spec, "claimRef"), "namespace"),
                              json_text(json_get(spec, "claimRef"), "name"));
    return NULL;
}

/* "the PersistentVolume a has only 1Gi", of the one that the claim names, or else of the best of
 * its class, which is one that is free. NULL if there is none, or one fits. */
static const char *nearest_volume(struct walk *walk, const cJSON *claim_spec)
{
    const char *named = json_filled(claim_spec, "volumeName"), *nearest = NULL;
    size_t left = walk->search_limit;

    walk_needs_all(walk, (struct query){ API_VOLUME });
    for (const struct item_link *l = model_list(walk->model, API_VOLUME, NULL); l && left--;
         l = l->next) {
        const cJSON *volume = item_json(l->item);
        const char *misfit;

        if (named ? strcmp(named, l->item->name) != 0
                  : strcmp(json_text(json_get(volume, "spec"), "storageClassName"),
                           json_text(claim_spec, "storageClassName")) != 0)
            continue;
        misfit = volume_misfit(claim_spec, volume);
        if (!misfit)
            return NULL;
        if (!nearest || !json_at(volume, "spec.claimRef"))
            nearest = scratch_printf("the PersistentVolume %s %s", l->item->name, misfit);
    }
    return nearest;
}

/* A claim of a class that waits for its first consumer is unbound for as long as the pod is. */
static struct obstacle unbound_claim(struct walk *walk, const struct item *claim)
{
    const cJSON *json = item_json(claim), *spec = json_get(json, "spec");
    const char *class_name = json_filled(spec, "storageClassName");
    const struct item *class =
        class_name ? model_find(walk->model, API_STORAGE_CLASS, "", class_name) : NULL;
    const cJSON *class_json = class ? item_json(class) : NULL;
    const bool provisions =
        class && strcmp(json_text(class_json, "provisioner"), "kubernetes.io/no-provisioner") != 0;
    const struct warning warning = warning_about(walk->model, claim, (struct warning_filter){ 0 });
    const char *text =
        scratch_printf("its PersistentVolumeClaim %s, for %s of %s, is not bound", claim->name,
                       json_text(json_at(spec, "resources.requests"), "storage"),
                       class_name ? scratch_printf("the class %s", class_name) : "no class");
    const char *volume;

    if (strcmp(json_text(json_get(json, "status"), "phase"), "Pending") != 0)
        return (struct obstacle){ 0 };
    volume = provisions && !json_filled(spec, "volumeName") ? NULL : nearest_volume(walk, spec);
    if (!volume && class_name && !class &&
        walk_needs_all(walk, (struct query){ API_STORAGE_CLASS }))
        return (struct obstacle){ scratch_printf("%s: the StorageClass %s does not exist", text,
                                                 class_name),
                                  "create that class, or make the claim anew with another", true };
    if (!volume && !warning.reason &&
        strcmp(json_text(class_json, "volumeBindingMode"), "WaitForFirstConsumer") == 0)
        return (struct obstacle){ 0 };
    return (struct obstacle){
        scratch_printf("%s%s", text, message_after_colon(volume ? volume : warning.message)),
        "supply a volume that fits the claim, or correct the claim",
        volume || warning.reason || class || !class_name
    };
}

static struct obstacle claim_obstacle(struct walk *walk, const char *namespace, const cJSON *spec)
{
    const cJSON *volumes = json_array(spec, "volumes"), *volume;
    struct obstacle found = { 0 };

    cJSON_ArrayForEach(volume, volumes) {
        const char *name = claim_name_of(volume);
        const struct item *claim;

        if (found.text || !name || !walk_needs_all(walk, (struct query){ API_CLAIM, namespace }))
            continue;
        claim = model_find(walk->model, API_CLAIM, namespace, name);
        found = claim ? unbound_claim(walk, claim)
                      : (struct obstacle){ scratch_printf(
                                               "its PersistentVolumeClaim %s does not exist", name),
                                           "create the claim, or correct its name", true };
    }
    return found;
}

/* A lasting obstacle is named before one that may pass by itself. */
static struct obstacle node_obstacle(struct walk *walk, const char *namespace, const cJSON *spec,
                                     const cJSON *node)
{
    struct obstacle found = label_obstacle(spec, node);

    found = found.text ? found : taint_obstacle(spec, node, false);
    found = found.text ? found : volume_obstacle(walk, namespace, spec, node);
    found = found.text ? found : size_obstacle(spec, node);
    return found.text ? found : taint_obstacle(spec, node, true);
}

static int compare_tallies(const struct obstacle_count *a, const struct obstacle_count *b)
{
    return a->count > b->count ? -1 : a->count < b->count;
}

static void count_obstacle(struct obstacle_count **tallies, struct obstacle obstacle)
{
    struct obstacle_count *tally;

    DL_FOREACH(*tallies, tally)
        if (strcmp(tally->obstacle.text, obstacle.text) == 0)
            break;
    if (!tally) {
        tally = scratch_array(1, sizeof *tally);
        tally->obstacle = obstacle;
        DL_APPEND(*tallies, tally);
    }
    tally->count++;
}

static struct obstacle nodes_obstacle(struct walk *walk, const char *namespace, const cJSON *spec)
{
    const size_t total = HASH_COUNT(walk->model->cluster.nodes);
    struct obstacle_count *tallies = NULL;
    struct buf text = { 0 };
    size_t ruled_out = 0, shown = 0;

    for (const struct item_link *l = model_list(walk->model, API_NODE, NULL);
         l && total <= walk->search_limit; l = l->next) {
        const struct obstacle found = node_obstacle(walk, namespace, spec, item_json(l->item));

        if (found.text)
            count_obstacle(&tallies, found);
        ruled_out += found.text != NULL;
    }
    DL_SORT(tallies, compare_tallies);
    if (!tallies)
        return (struct obstacle){ 0 };
    for (const struct obstacle_count *t = tallies; t && shown < OBSTACLES_SHOWN; t = t->next)
        buf_printf(&text, "%s%zu of %zu node%s %s", shown++ ? "; " : "", t->count, total,
                   total == 1 ? "" : "s", t->obstacle.text);
    return (struct obstacle){ buf_to_scratch(&text), tallies->obstacle.advice, ruled_out == total };
}

struct obstacle placement_obstacle(struct walk *walk, const char *namespace, const cJSON *spec)
{
    const struct obstacle claim = claim_obstacle(walk, namespace, spec);
    const struct obstacle nodes = claim.is_complete ? claim : nodes_obstacle(walk, namespace, spec);

    return nodes.is_complete || !claim.text ? nodes : claim;
}

static void add_rules(cJSON *demands, const cJSON *rules, const char *rule_name)
{
    const cJSON *rule;

    cJSON_ArrayForEach(rule, rules)
        if (strcmp(json_text(rule, "whenUnsatisfiable"), "ScheduleAnyway") != 0)
            names_add(demands,
                      scratch_printf("%s over %s", rule_name, json_text(rule, "topologyKey")));
}

const char *placement_demands(const cJSON *spec)
{
    static const char *const resources[] = { "cpu", "memory" };
    const cJSON *selector = json_object(spec, "nodeSelector"), *label;
    cJSON *demands = cJSON_CreateArray();

    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        const double amount = pod_quantity(spec, "requests", resources[i]);

        if (amount > 0)
            names_add(demands, scratch_printf("%s of %s", quantity_text(amount, resources[i]),
                                              resources[i]));
    }
    cJSON_ArrayForEach(label, selector)
        names_add(demands, scratch_printf("the node label %s=%s", label->string,
                                          json_text(selector, label->string)));
    add_rules(demands, json_at(spec, "affinity.podAffinity." REQUIRED), "pod affinity");
    add_rules(demands, json_at(spec, "affinity.podAntiAffinity." REQUIRED), "pod anti-affinity");
    add_rules(demands, json_get(spec, "topologySpreadConstraints"), "an even spread");
    return demands->child ? scratch_printf("it asks for %s", names_in_full(demands)) : NULL;
}
