#include "compute/jobs/public_endpoints/edges.h"

#include "json/scan.h"

static const char *target_ids(const cJSON *json)
{
    return json_text(json_at(json, "metadata.annotations"), "field.cattle.io/targetWorkloadIds");
}

uint64_t edges_hash(const struct change *change)
{
    const struct span source = change->id.kind == KIND_POD
                                   ? span_member(change->id.metadata, "labels")
                                   : span_member(change->text, "spec");

    return hash_text(hash_bytes(0, source.p ? source.p : "", source.len), target_ids(change->json));
}

static void link_ingress(struct graph *graph, struct vertex *ingress, const cJSON *spec)
{
    const cJSON *rules = json_array(spec, "rules"), *rule, *path;
    struct selector selector = { 0 };
    struct requirement *names = selector_add(&selector, NAME_KEY, SELECT_IN);

    cJSON_ArrayForEach(rule, rules) {
        const cJSON *paths = json_array(json_get(rule, "http"), "paths");

        cJSON_ArrayForEach(path, paths)
            requirement_add_value(names, json_text(json_at(path, "backend.service"), "name"));
    }
    graph_add_selector(graph, ingress, BY_NAME, selector);
}

/* An id is KIND:NAMESPACE:NAME. As in Rancher, the kind is ignored. */
static void add_target(struct requirement *names, const struct vertex *service, const char *id)
{
    char *name = scratch_printf("%s", id ? id : "");
    const char *namespace;

    strsep(&name, ":");
    namespace = strsep(&name, ":");
    if (name && text_equal(namespace, service->namespace))
        requirement_add_value(names, name);
}

static void link_service(struct graph *graph, struct vertex *service, const cJSON *json)
{
    char *ids = scratch_printf("%s", target_ids(json));
    const cJSON *list = json_parse(span_of(ids), NULL), *id;
    struct selector by_labels = { 0 }, by_name = { 0 };
    struct requirement *names;

    graph_add_labels(graph, service, NULL);
    selector_add_map(&by_labels, json_at(json, "spec.selector"));
    graph_add_selector(graph, service, BY_LABELS, by_labels);
    if (!*ids)
        return;
    names = selector_add(&by_name, NAME_KEY, SELECT_IN);
    if (cJSON_IsArray(list)) {
        cJSON_ArrayForEach(id, list)
            add_target(names, service, cJSON_GetStringValue(id));
    } else if (!strpbrk(ids, "[\"")) {
        for (const char *piece; (piece = strsep(&ids, ", \t\r\n"));)
            add_target(names, service, piece);
    }
    graph_add_selector(graph, service, BY_NAME, by_name);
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

static void link_workload(struct graph *graph, struct vertex *workload, const cJSON *spec)
{
    const cJSON *labels = json_object(json_at(spec, "template.metadata"), "labels");
    const cJSON *given = json_get(spec, "selector"), *expression;
    const cJSON *expressions = json_array(given, "matchExpressions");
    struct selector selector = { 0 };

    graph_add_labels(graph, workload, labels);
    if (workload->kind == KIND_REPLICATION_CONTROLLER)
        selector_add_map(&selector, json_is_empty(given) ? labels : given);
    else
        selector_add_map(&selector, json_get(given, "matchLabels"));
    cJSON_ArrayForEach(expression, expressions)
        add_expression(&selector, expression);
    graph_add_selector(graph, workload, BY_LABELS, selector);
}

void edges_read(struct graph *graph, struct vertex *vertex, const cJSON *json)
{
    graph_unlink(graph, vertex);
    if (vertex->kind == KIND_POD)
        graph_add_labels(graph, vertex, json_object(json_get(json, "metadata"), "labels"));
    else if (vertex->kind == KIND_SERVICE)
        link_service(graph, vertex, json);
    else if (vertex->kind == KIND_INGRESS)
        link_ingress(graph, vertex, json_get(json, "spec"));
    else
        link_workload(graph, vertex, json_get(json, "spec"));
}
