#include "compute/jobs/public_endpoints/graph.h"

struct vertex_labels {
    struct vertex *vertex;
    uint32_t count;
    struct label_link links[];
};

static const char *vertex_key(const struct identity *id)
{
    return table_key(kinds[id->kind].name, table_key(id->namespace, id->name));
}

struct vertex *graph_find(const struct graph *graph, const struct identity *id)
{
    const char *key = vertex_key(id);
    struct vertex *vertex;

    HASH_FIND_STR(graph->vertices, key, vertex);
    return vertex;
}

struct vertex *graph_add(struct graph *graph, const struct identity *id)
{
    const char *key = vertex_key(id);
    struct vertex *vertex = xcalloc(1, sizeof *vertex + strlen(key) + strlen(id->namespace) + 2);
    char *own_key = (char *)(vertex + 1), *end = stpcpy(own_key, key);

    vertex->graph = graph;
    vertex->kind = id->kind;
    vertex->name = end - strlen(id->name);
    vertex->namespace = end + 1;
    stpcpy(end + 1, id->namespace);
    TABLE_ADD(graph->vertices, own_key, vertex);
    return vertex;
}

void graph_remove(struct graph *graph, struct vertex *vertex)
{
    graph_unlink(graph, vertex);
    HASH_DEL(graph->vertices, vertex);
    free(vertex);
}

static struct labels labels_of(struct vertex_labels *own)
{
    return (struct labels){ own->links, own->count };
}

void graph_unlink(struct graph *graph, struct vertex *vertex)
{
    for (enum edge_kind kind = BY_LABELS; kind < EDGE_KINDS; kind++)
        label_query_stop(&graph->index, &vertex->edges[kind].query);
    if (vertex->labels)
        labels_remove(&graph->index, labels_of(vertex->labels));
    free(vertex->labels);
    vertex->labels = NULL;
}

/* The relation in which a vertex selects others. The vertex is itself selected in the preceding
 * relation of the enum. */
static int outgoing_relation(const struct vertex *vertex)
{
    if (vertex->kind == KIND_INGRESS)
        return RELATION_BACKEND;
    return vertex->kind == KIND_SERVICE ? RELATION_WORKLOAD
                                        : RELATION_POD + (vertex->kind == KIND_POD);
}

static const char *scope_of(const struct vertex *vertex, int relation)
{
    char *scope = table_key("?", vertex->namespace);

    *scope = (char)('0' + relation);
    return scope;
}

void graph_add_labels(struct graph *graph, struct vertex *vertex, const cJSON *map)
{
    const size_t links = 2 + (size_t)cJSON_GetArraySize(map);
    struct vertex_labels *own = xmalloc(sizeof *own + links * sizeof own->links[0]);
    struct labels labels = { own->links, 0 };
    const char *scope =
        labels_begin(&graph->index, &labels, scope_of(vertex, outgoing_relation(vertex) - 1));

    labels_add(&graph->index, &labels, scope, NAME_KEY, vertex->name);
    labels_add_map(&graph->index, &labels, map);
    own->vertex = vertex;
    own->count = labels.count;
    vertex->labels = own;
}

void graph_add_selector(struct graph *graph, struct vertex *vertex, enum edge_kind kind,
                        struct selector selector)
{
    vertex->edges[kind].from = vertex;
    if (selector.count > 0)
        label_query_start(&graph->index, &vertex->edges[kind].query,
                          scope_of(vertex, outgoing_relation(vertex)), &selector);
    selector_free(&selector);
}

static int by_name(const void *left, const void *right)
{
    const struct vertex *a = *(struct vertex *const *)left, *b = *(struct vertex *const *)right;
    const int order = strcmp(a->name, b->name);

    return order ? order : (int)a->kind - (int)b->kind;
}

static struct vertices sorted_once_each(struct vertices all)
{
    struct vertices unique = { all.items, 0 };

    if (all.count > 1)
        qsort(all.items, all.count, sizeof(struct vertex *), by_name);
    for (size_t i = 0; i < all.count; i++)
        if (unique.count == 0 || unique.items[unique.count - 1] != all.items[i])
            unique.items[unique.count++] = all.items[i];
    return unique;
}

static struct vertices selected_by(const struct vertex *vertex)
{
    const char *scope = scope_of(vertex, outgoing_relation(vertex));
    struct label_candidates candidates[EDGE_KINDS] = { 0 };
    struct vertices found = { 0 };

    for (enum edge_kind kind = BY_LABELS; kind < EDGE_KINDS; kind++)
        if (vertex->edges[kind].query.links)
            candidates[kind] = label_index_candidates(&vertex->graph->index, scope,
                                                      &vertex->edges[kind].query.selector);
    found.items = scratch_array(candidates[BY_LABELS].count + candidates[BY_NAME].count,
                                sizeof(struct vertex *));
    for (enum edge_kind kind = BY_LABELS; kind < EDGE_KINDS; kind++) {
        for (size_t i = 0; i < candidates[kind].count; i++) {
            struct vertex_labels *other =
                OWNER_OF(candidates[kind].items[i], struct vertex_labels, links);

            if (!labels_first_miss(labels_of(other), &vertex->edges[kind].query.selector))
                found.items[found.count++] = other->vertex;
        }
    }
    return found;
}

static struct vertices selectors_of(const struct vertex *vertex)
{
    const struct label_queries queries =
        vertex->labels ? label_index_queries(&vertex->graph->index, labels_of(vertex->labels))
                       : (struct label_queries){ 0 };
    const struct vertices found = { scratch_array(queries.count, sizeof(struct vertex *)),
                                    queries.count };

    for (size_t i = 0; i < queries.count; i++)
        found.items[i] = OWNER_OF(queries.items[i], struct edge, query)->from;
    return found;
}

struct vertices graph_partners(const struct vertex *vertex, enum relation relation)
{
    return sorted_once_each((int)relation == outgoing_relation(vertex) ? selected_by(vertex)
                                                                       : selectors_of(vertex));
}
