/* Counts the Services that need Pods or Nodes, so that those are watched only where and while they
 * are needed. While its annotations cannot be used, a Service also needs what its last good
 * settings select. It does no I/O. */
#ifndef WATCH_DEMAND_H
#define WATCH_DEMAND_H

#include "k8s/object.h"

/* Starts as { 0 } with the callback set. */
struct demands {
    /* Called when the first Service needs the kind, and when the last stops needing it. For Nodes
     * the namespace is NULL. */
    void (*changed)(enum kind kind, const char *namespace, bool needed);

    struct service_demand *by_service;
    struct namespace_demand *by_namespace;
};

/* Whether some annotation can ask for this kind. */
bool demand_exists_for(enum kind kind);

/* Reads a Service or a memory Lease. The span is absent if the object was deleted. */
void demands_update(struct demands *demands, const struct identity *id, struct span object);

#endif
