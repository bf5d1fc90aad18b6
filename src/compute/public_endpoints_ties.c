#include "public_endpoints_ties.h"

#include "scan.h"

static const char *target_ids(const cJSON *json)
{
    return json_text(json_at(json, "metadata.annotations"), "field.cattle.io/targetWorkloadIds");
}

uint64_t ties_shape(const struct change *change)
{
    const struct span source = change->id.kind == KIND_POD
                                   ? span_member(change->id.metadata, "labels")
                                   : span_member(change->text, "spec");

    return hash_text(hash_bytes(0, source.p ? source.p : "", source.len), target_ids(change->json));
}

static void tie_ingress(struct graph *graph, struct subject *ingress, const cJSON *spec)
{
    const cJSON *rules = json_array(spec, "rules"), *rule, *path;

    cJSON_ArrayForEach(rule, rules) {
        const cJSON *paths = json_array(json_get(rule, "http"), "paths");

        cJSON_ArrayForEach(path, paths)
            graph_tie_name(graph, ingress, RELATION_BACKEND, SIDE_SEEKER,
                           json_text(json_at(path, "backend.service"), "name"));
    }
}

/* An id is KIND:NAMESPACE:NAME. As in Rancher, the kind is ignored. */
static void tie_target(struct graph *graph, struct subject *service, const char *id)
{
    char *name = scratch_printf("%s", id ? id : "");
    const char *namespace;

    strsep(&name, ":");
    namespace = strsep(&name, ":");
    if (name && text_equal(namespace, service->namespace))
        graph_tie_name(graph, service, RELATION_WORKLOAD, SIDE_SEEKER, name);
}

static void tie_service(struct graph *graph, struct subject *service, const cJSON *json)
{
    char *ids = scratch_printf("%s", target_ids(json));
    const cJSON *list = json_parse(span_of(ids), NULL), *id;
    struct selector selector = { 0 };

    graph_tie_name(graph, service, RELATION_BACKEND, SIDE_SOUGHT, service->name);
    selector_add_map(&selector, json_at(json, "spec.selector"));
    graph_seek_labels(graph, service, RELATION_WORKLOAD, selector);
    if (cJSON_IsArray(list)) {
        cJSON_ArrayForEach(id, list)
            tie_target(graph, service, cJSON_GetStringValue(id));
    } else if (!strpbrk(ids, "[\"")) {
        for (const char *piece; (piece = strsep(&ids, ", \t\r\n"));)
            tie_target(graph, service, piece);
    }
}

static void add_expression(struct selector *selector, const cJSON *expression)
{
    static const char *const operators[] = { [SELECT_IN] = "In",
                                             [SELECT_NOT_IN] = "NotIn",
                                             [SELECT_EXISTS] = "Exists",
                                             [SELECT_ABSENT] = "DoesNotExist" };
    const char *key = json_text(expression, "key");
    const cJSON *values = json_array(expression, "values"), *value;

    for (size_t op = 0; op < COUNT_OF(operators); op++) {
        if (text_equal(json_string(expression, "operator"), operators[op])) {
            struct requirement *need = selector_add(selector, key, (enum selector_op)op);

            cJSON_ArrayForEach(value, values)
                requirement_add_value(need, cJSON_IsString(value) ? value->valuestring : "");
            return;
        }
    }
    selector_add(selector, key, SELECT_IN); /* with no values, so that nothing matches */
}

static void tie_workload(struct graph *graph, struct subject *workload, const cJSON *spec)
{
    const cJSON *labels = json_object(json_at(spec, "template.metadata"), "labels");
    const cJSON *given = json_get(spec, "selector"), *expression;
    const cJSON *expressions = json_array(given, "matchExpressions");
    struct selector selector = { 0 };

    graph_tie_name(graph, workload, RELATION_WORKLOAD, SIDE_SOUGHT, workload->name);
    graph_offer_labels(graph, workload, RELATION_WORKLOAD, labels);
    if (workload->kind == KIND_REPLICATION_CONTROLLER)
        selector_add_map(&selector, json_is_empty(given) ? labels : given);
    else
        selector_add_map(&selector, json_get(given, "matchLabels"));
    cJSON_ArrayForEach(expression, expressions)
        add_expression(&selector, expression);
    graph_seek_labels(graph, workload, RELATION_POD, selector);
}

void ties_read(struct graph *graph, struct subject *subject, const cJSON *json)
{
    graph_untie(graph, subject);
    if (subject->kind == KIND_POD)
        graph_offer_labels(graph, subject, RELATION_POD,
                           json_object(json_get(json, "metadata"), "labels"));
    else if (subject->kind == KIND_SERVICE)
        tie_service(graph, subject, json);
    else if (subject->kind == KIND_INGRESS)
        tie_ingress(graph, subject, json_get(json, "spec"));
    else
        tie_workload(graph, subject, json_get(json, "spec"));
}
