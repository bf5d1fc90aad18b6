/* A set of ports, shared by the backends of a Service that have it. */
#ifndef HEALTH_STATE_PORT_SET_H
#define HEALTH_STATE_PORT_SET_H

#include "base/hash.h"
#include "k8s/endpoint.h"

struct port_set {
    UT_hash_handle hh;
    uint64_t hash;
    size_t users, count;
    struct port items[];
};

/* Finds the set in the table, or adds a copy. Each hold needs one release, which takes NULL too. */
struct port_set *port_set_hold(struct port_set **table, struct ports ports);
void port_set_release(struct port_set **table, struct port_set *set);

#endif
