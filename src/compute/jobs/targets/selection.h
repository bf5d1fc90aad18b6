/* The pods, Nodes and borrowed endpoints that one Service asks for: all of them, or those that have
 * changed. It stores none of them, so a Service costs nothing here for what it merely selects. */
#ifndef COMPUTE_JOBS_TARGETS_SELECTION_H
#define COMPUTE_JOBS_TARGETS_SELECTION_H

#include "compute/jobs/targets/element.h"
#include "compute/jobs/targets/lenders.h"
#include "compute/jobs/targets/node_index.h"
#include "targets/other_services.h"

/* What all Services select from. */
struct selectable {
    struct pods *pods;
    struct node_index nodes;
    struct lenders lenders;
};

/* A pod, a Node or a borrowed endpoint, before the work of describing it. In scratch. */
struct candidate {
    struct candidate *prev, *next;
    enum source source;
    uint64_t key;     /* the same for as long as ep-health takes it for the same element */
    const char *name; /* as in struct element */
    union {           /* NULL if it has left */
        const struct pod *pod;
        const struct node_facts *node;
        const struct lent_endpoint *lent;
    };
    const struct borrowing *borrowing;
    struct ports ports;           /* of a borrowed endpoint */
    bool is_published, is_chosen; /* for the caller */
};

/* To embed in its owner. Starts as { 0 } with the first two set. */
struct selection {
    struct selectable *from;
    /* Something that it selects has changed. It must not start or stop a selection. */
    void (*changed)(struct selection *selection);

    /* The changes cannot be told one by one, so the owner must start it again. The owner sets this
     * too, as soon as the Service changes. */
    bool is_outdated;

    const struct service *service;
    bool asks_for[SOURCES];
    struct subscription pods;
    struct node_subscription nodes;
    const char *node_address; /* a constant */
    size_t node_count;
    struct borrowing *borrowings;
    struct changed_candidate *changes;
};

/* Follows what the request selects, in place of what it did before. Notes what is wrong with that.
 */
void selection_start(struct selection *selection, const struct others *others);
void selection_stop(struct selection *selection);

/* The first of all that have an endpoint, or NULL. */
struct candidate *selection_list(const struct selection *selection);

/* Takes the oldest change, or returns NULL. */
struct candidate *selection_next_change(struct selection *selection);

/* Its endpoints alone, which is cheap, and the whole element, which may not be. In scratch. */
struct element selection_endpoints(const struct selection *selection,
                                   const struct candidate *candidate);
struct element selection_element(const struct selection *selection,
                                 const struct candidate *candidate);

#endif
