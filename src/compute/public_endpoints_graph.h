/* Which Ingresses point at a Service, which Services select a workload, and which pods a workload
 * selects. Each can be asked from either end, at a cost that follows the answer and not the size of
 * the namespace. */
#ifndef PUBLIC_ENDPOINTS_GRAPH_H
#define PUBLIC_ENDPOINTS_GRAPH_H

#include "public_endpoints_entry.h"

enum relation {
    RELATION_BACKEND,  /* an Ingress seeks Services */
    RELATION_WORKLOAD, /* a Service seeks workloads */
    RELATION_POD,      /* a workload seeks pods */
};

enum side { SIDE_SEEKER, SIDE_SOUGHT, SIDE_COUNT };

/* An Ingress, a Service, a workload, or a pod with host ports. */
struct subject {
    UT_hash_handle hh;
    enum kind kind;
    const char *namespace, *name;

    struct tie *ties;
    struct selector selector; /* of a seeker; an empty one selects nothing */
    struct buf labels;        /* of what is sought: keys and values, each with its NUL */

    /* The rest is the job's. */
    char *uid;
    uint64_t shape;         /* of all that its ties were made from */
    struct entries entries; /* what it exposes by itself */
    uint64_t published_set, published_text;
    uint64_t patched_text; /* of the PATCH that stands, or 0 */
    bool queued, too_large;
    struct subject *prev, *next; /* in the queue for the next flush */
};

/* Starts as { 0 }. */
struct graph {
    struct subject *subjects;
    struct knot *knots;
};

/* In scratch, sorted by name and kind. */
struct subjects {
    struct subject **items;
    size_t count;
};

/* Only the kind, namespace and name of the identity count. */
struct subject *graph_find(const struct graph *graph, const struct identity *id);
struct subject *graph_add(struct graph *graph, const struct identity *id);

/* The caller has freed the job's part. */
void graph_remove(struct graph *graph, struct subject *subject);

/* Undoes all that the three functions below have done. */
void graph_untie(struct graph *graph, struct subject *subject);

/* Ties those in a namespace that give the same name from opposite sides. */
void graph_tie_name(struct graph *graph, struct subject *subject, enum relation relation,
                    enum side side, const char *name);

/* Takes over the selector. */
void graph_seek_labels(struct graph *graph, struct subject *subject, enum relation relation,
                       struct selector selector);
void graph_offer_labels(struct graph *graph, struct subject *subject, enum relation relation,
                        const cJSON *labels);

/* Those at the other end of a relation. */
struct subjects graph_partners(const struct subject *subject, enum relation relation);

#endif
