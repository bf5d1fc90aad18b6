/* The Nodes, indexed by label, so that a Node's change reaches only the Services that select it. */
#ifndef COMPUTE_JOBS_TARGETS_NODE_INDEX_H
#define COMPUTE_JOBS_TARGETS_NODE_INDEX_H

#include "targets/nodes.h"

/* Starts as { 0 }. */
struct node_index {
    struct indexed_node *by_name;
    struct label_index labels;
};

/* A subscription to the Nodes that a selector matches, to embed in its owner. */
struct node_subscription {
    /* "before" is NULL for a Node that starts to match, and "after" for one that stops. The
     * callback must not subscribe or unsubscribe. */
    void (*changed)(struct node_subscription *subscription, const struct node_facts *before,
                    const struct node_facts *after);
    struct label_query query;
};

/* In scratch. */
struct node_list {
    const struct node_facts **items;
    size_t count;
};

void node_index_update(struct node_index *index, const struct change *change);
void node_index_free(struct node_index *index);

/* An empty selector matches every Node. */
struct node_list node_index_matching(const struct node_index *index,
                                     const struct selector *selector);

/* NULL if there is no such Node, or if the selector does not match it. */
const struct node_facts *node_index_find(const struct node_index *index, const char *name,
                                         const struct selector *selector);

/* Copies the selector. The callback is not called for Nodes that already match. */
void node_index_subscribe(struct node_index *index, struct node_subscription *subscription,
                          const struct selector *selector);
void node_index_unsubscribe(struct node_index *index, struct node_subscription *subscription);

#endif
