/* One element of the "pods", "nodes" or "borrowed" of a CHECK record. */
#ifndef COMPUTE_JOBS_TARGETS_ELEMENT_H
#define COMPUTE_JOBS_TARGETS_ELEMENT_H

#include "k8s/endpoint.h"

enum element_source { SOURCE_PODS, SOURCE_NODES, SOURCE_BORROWED, SOURCES };

/* Borrows everything. */
struct element {
    enum element_source source;
    const char *name; /* of the pod or the Node; for a borrowed endpoint, its address */
    struct endpoint endpoints[FAMILY_COUNT];
    size_t endpoint_count; /* 0 if the element has been removed */
    struct ports ports;    /* none for a Node, which has the Service's */

    /* Only for a borrowed endpoint: the position of its service: item, and the key of the Service
     * that lends it. */
    size_t item;
    const char *from;
    const char *connections; /* as in struct lent_endpoint */
};

/* Writes its members, but not the braces around them. */
void element_put(struct buf *out, const struct element *element);

#endif
