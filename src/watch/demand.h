/* Counts the Services that need Pods or Nodes, so that those are watched only where and while they
 * are needed. While its annotations cannot be used, a Service also needs what its last good
 * settings select. It does no I/O. */
#ifndef WATCH_DEMAND_H
#define WATCH_DEMAND_H

#include "k8s/object.h"

/* Starts as { 0 } with the callback set. */
struct demands {
    /* The first Service needs the kind, or the last has stopped. Nodes have a NULL namespace. */
    void (*changed)(enum kind kind, const char *namespace, bool needed);

    struct service_demand *by_service;
    struct namespace_demand *by_namespace;
};

/* Whether some annotation can ask for this kind. */
bool demand_exists_for(enum kind kind);

/* Takes a Service or a Lease of the memory as it is now, or an absent span if it was deleted. */
void demands_update(struct demands *demands, const struct identity *id, struct span object);

#endif
