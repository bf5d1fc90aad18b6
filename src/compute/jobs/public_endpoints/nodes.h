/* The address that Rancher gives for one node, and for a port that is open on all of them. */
#ifndef COMPUTE_JOBS_PUBLIC_ENDPOINTS_NODES_H
#define COMPUTE_JOBS_PUBLIC_ENDPOINTS_NODES_H

#include "json/json.h"

/* Starts as { 0 }. */
struct node_ips {
    struct node_ip *by_name;
    char *all_nodes;
    bool stale; /* all_nodes may no longer be the least */
};

/* json is NULL for a deleted Node. Returns whether the result of node_ip_of has changed. */
bool node_ips_update(struct node_ips *nodes, const char *name, const cJSON *json);

/* Brings all_nodes up to date: the least address of a ready worker, or NULL. Reports a change. */
bool node_ips_refresh(struct node_ips *nodes);

/* NULL for an unknown node, and "" for one without an address. */
const char *node_ip_of(const struct node_ips *nodes, const char *name);

void node_ips_free(struct node_ips *nodes);

#endif
