/* Finds the objects that a label selector matches, and the selectors that match an object. The cost
 * grows with the number of matches, and not with the number of objects. An object is indexed under
 * each of its labels. A registered selector, called a query, is indexed under the values of its
 * rarest requirement. Each object and query belongs to one scope, such as a namespace, and matches
 * only within it. */
#ifndef CLUSTER_LABEL_INDEX_H
#define CLUSTER_LABEL_INDEX_H

#include "base/hashset.h"
#include "k8s/selector.h"

/* Starts as { 0 }. */
struct label_index {
    struct hashset terms;
    size_t key_queries; /* how many queries are indexed under a key, whatever its value */
};

/* An object's place in the list of all that share a label. */
struct label_link {
    struct label_term *term;
    struct label_link *prev, *next;
};

/* An object's links, in an array that the object provides. The first is that of its scope. */
struct labels {
    struct label_link *links;
    uint32_t count;
};

/* Each of these adds one link, and returns the index's own copy of its last argument. */
const char *labels_begin(struct label_index *index, struct labels *labels, const char *scope);
const char *labels_add(struct label_index *index, struct labels *labels, const char *scope,
                       const char *key, const char *value);

/* Adds a link for each member of a JSON object, which may be NULL, in the object's own scope. */
void labels_add_map(struct label_index *index, struct labels *labels, const cJSON *map);
void labels_remove(struct label_index *index, struct labels labels);

/* NULL if there is no such label. */
const char *labels_get(struct labels labels, const char *key);

/* The first requirement that the labels fail, or NULL if the selector matches. */
const struct requirement *labels_first_miss(struct labels labels, const struct selector *selector);

/* The first link of each object, in scratch. */
struct label_candidates {
    const struct label_link **items;
    size_t count;
};

/* The objects that the selector may match. The caller decides with labels_first_miss. */
struct label_candidates label_index_candidates(const struct label_index *index, const char *scope,
                                               const struct selector *selector);

/* To embed in its owner. Starts as { 0 }. */
struct label_query {
    struct selector selector;
    struct query_link *links; /* NULL while it is stopped */
    size_t link_count;
};

/* Copies the selector, and ends any earlier use of the query. */
void label_query_start(struct label_index *index, struct label_query *query, const char *scope,
                       const struct selector *selector);
void label_query_stop(struct label_index *index, struct label_query *query);

/* In scratch. */
struct label_queries {
    struct label_query **items;
    size_t count;
};

/* The queries that match an object. */
struct label_queries label_index_queries(const struct label_index *index, struct labels labels);

#endif
