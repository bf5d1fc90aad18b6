/* Lists the pods, Nodes and borrowed endpoints that one Service selects, or those of them that have
 * changed. It does not store the selected objects, so selecting many costs no memory here. */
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
    struct lender_index lenders;
};

/* A selected pod, Node or borrowed endpoint, before it is turned into an element. In scratch. */
struct selection_candidate {
    struct selection_candidate *prev, *next;
    enum element_source source;
    uint64_t key;     /* identifies the element, in the same way as ep-health does */
    const char *name; /* as in struct element */
    union {           /* NULL if it is no longer selected */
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
    /* Called when a selected object has changed. The callback must not start or stop a
     * selection. */
    void (*changed)(struct selection *selection);

    /* Set when the changes cannot be reported one by one, so that the owner must call
     * selection_start again. The owner also sets it as soon as the Service changes. */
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

/* Subscribes to what the request selects, in place of any earlier subscription. Adds any problems
 * that it finds to the request. */
void selection_start(struct selection *selection, const struct others *others);
void selection_stop(struct selection *selection);

/* The list of all candidates that have an endpoint, or NULL. */
struct selection_candidate *selection_list(const struct selection *selection);

/* Takes the oldest change, or returns NULL. */
struct selection_candidate *selection_next_change(struct selection *selection);

/* selection_endpoints fills in only the endpoints, which is cheap. selection_element also fills in
 * the ports and the rest. Both use scratch. */
struct element selection_endpoints(const struct selection *selection,
                                   const struct selection_candidate *candidate);
struct element selection_element(const struct selection *selection,
                                 const struct selection_candidate *candidate);

#endif
