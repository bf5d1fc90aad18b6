/* The address that Rancher gives for one node, and for a port that is open on all of them. */
#ifndef COMPUTE_JOBS_PUBLIC_ENDPOINTS_NODES_H
#define COMPUTE_JOBS_PUBLIC_ENDPOINTS_NODES_H

#include "json/json.h"

/* Starts as { 0 }. */
struct node_addresses {
    struct node_address *by_name;
    char *all_nodes;
    bool stale; /* all_nodes may no longer be the least */
};

/* Json is NULL for a deleted Node. Reports whether node_address_of would answer differently. */
bool node_addresses_update(struct node_addresses *nodes, const char *name, const cJSON *json);

/* Brings all_nodes up to date: the least address of a ready worker, or NULL. Reports a change. */
bool node_addresses_refresh(struct node_addresses *nodes);

/* NULL for an unknown node, and "" for one without an address. */
const char *node_address_of(const struct node_addresses *nodes, const char *name);

void node_addresses_free(struct node_addresses *nodes);

#endif
