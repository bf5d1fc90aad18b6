/* Nodes as targets. */
#ifndef TARGETS_NODES_H
#define TARGETS_NODES_H

#include "cluster/cluster.h"
#include "k8s/endpoint.h"
#include "targets/annotations.h"

/* The first address of one type in each family. */
struct node_addresses {
    struct ip ips[FAMILY_COUNT];
    unsigned families; /* the FAMILY_BITs that ips has */
};

/* What an endpoint can show of a Node. Owns its texts, of which uid and zone may be NULL. */
struct node_facts {
    char *name, *uid, *zone;
    struct node_addresses internal, external;
    bool ready;
};

struct node_facts node_facts_read(const struct change *change);
void node_facts_free(struct node_facts *node);

/* A hash of the Node's facts and labels, and of nothing else. */
uint64_t node_hash(const struct change *change);

/* Fills in an endpoint for each of the Service's families in which the Node has an address of this
 * type, InternalIP or ExternalIP, and returns how many. Their addresses are in scratch. */
size_t node_endpoints(const struct node_facts *node, const struct service *service,
                      const char *address_type, struct endpoint endpoints[FAMILY_COUNT]);

/* Counts the Nodes that a node-selector matches. Starts as { 0 }. */
struct node_census {
    size_t selected, lacking; /* a lacking Node has no address that the Service can use */
    const char *first_lacking;
};

void node_census_add(struct node_census *census, const struct node_facts *node,
                     size_t endpoint_count);

/* Notes a selector that matches no Node, and Nodes that lack an address. */
void node_census_note(const struct node_census *census, struct request *request);

/* A table of Nodes with no index, for a program that selects from it only once. Starts as NULL. */
struct seen_node;

/* Returns whether anything changed that an endpoint could show or a selector could match. */
bool nodes_update(struct seen_node **nodes, const struct change *change);
void nodes_free(struct seen_node **nodes);

/* The elements of a CHECK record's "nodes", in scratch. Notes what the census finds. */
const char *nodes_selected(const struct seen_node *nodes, const struct service *service,
                           struct request *request);

#endif
