/* Nodes as targets. */
#ifndef CHECK_NODES_H
#define CHECK_NODES_H

#include "check/annotations.h"
#include "cluster/cluster.h"

struct seen_node; /* a table, which starts as NULL */

/* Returns whether anything changed that an endpoint could show or a selector could match. */
bool nodes_update(struct seen_node **nodes, const struct change *change);
void nodes_free(struct seen_node **nodes);

/* The elements of a CHECK record's "nodes", in scratch. Notes Nodes that lack an address. */
const char *nodes_selected(const struct seen_node *nodes, const struct service *service,
                           struct request *request);

#endif
