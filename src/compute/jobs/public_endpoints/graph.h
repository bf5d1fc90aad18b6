/* Which Ingresses point at a Service, which Services select a workload, and which pods a workload
 * selects. Each relation can be followed in both directions. The cost grows with the size of the
 * answer, and not with that of the namespace. */
#ifndef COMPUTE_JOBS_PUBLIC_ENDPOINTS_GRAPH_H
#define COMPUTE_JOBS_PUBLIC_ENDPOINTS_GRAPH_H

#include "base/workqueue.h"
#include "cluster/label_index.h"
#include "compute/jobs/public_endpoints/entry.h"

enum relation {
    RELATION_BACKEND,  /* an Ingress selects Services */
    RELATION_WORKLOAD, /* a Service selects workloads */
    RELATION_POD,      /* a workload selects pods */
};

/* How a vertex selects others. A Service can select workloads in both ways. */
enum edge_kind { BY_LABELS, BY_NAME, EDGE_KINDS };

struct edge {
    struct label_query query;
    struct vertex *from;
};

/* An Ingress, a Service, a workload, or a pod with host ports. */
struct vertex {
    UT_hash_handle hh;
    enum kind kind;
    const char *namespace, *name;

    const struct graph *graph;
    struct edge edges[EDGE_KINDS];
    struct vertex_labels *labels; /* NULL if nothing can select it */

    /* The job owns the remaining members. */
    char *uid;
    uint64_t edges_hash_seen;      /* the edges_hash that its edges were made from */
    struct public_entries entries; /* what it exposes by itself */
    uint64_t published_set, published_text;
    uint64_t patched_text; /* a hash of the value in the PATCH in force, or 0 */
    bool too_large;
    struct work work; /* in the queue for the next flush */
};

/* Starts as { 0 }. */
struct graph {
    struct vertex *vertices;
    struct label_index index;
};

/* In scratch, sorted by name and kind. */
struct vertices {
    struct vertex **items;
    size_t count;
};

/* Only the kind, namespace and name of the identity count. */
struct vertex *graph_find(const struct graph *graph, const struct identity *id);
struct vertex *graph_add(struct graph *graph, const struct identity *id);

/* The caller must first free the members that the job owns. */
void graph_remove(struct graph *graph, struct vertex *vertex);

/* Undoes graph_add_labels and graph_add_selector. */
void graph_unlink(struct graph *graph, struct vertex *vertex);

/* Lets others select the vertex by its name, and by these labels, which may be NULL. */
void graph_add_labels(struct graph *graph, struct vertex *vertex, const cJSON *labels);

/* Frees the selector. An empty one selects nothing. To select by name, require NAME_KEY. */
void graph_add_selector(struct graph *graph, struct vertex *vertex, enum edge_kind kind,
                        struct selector selector);

#define NAME_KEY "(name)"

/* The vertices at the other end of a relation. */
struct vertices graph_partners(const struct vertex *vertex, enum relation relation);

#endif
