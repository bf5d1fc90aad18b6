/* A lasting copy of a set of ports. Equal sets are shared, since a Service may have many ports. */
#ifndef HEALTH_SPEC_PORT_SET_H
#define HEALTH_SPEC_PORT_SET_H

#include "base/hash.h"
#include "k8s/endpoint.h"

struct port_set {
    UT_hash_handle hh;
    uint64_t hash;
    size_t users, count;
    struct port items[];
};

/* Finds the set in the table, or adds a copy. Each hold needs one release. Releasing NULL does
 * nothing. */
struct port_set *port_set_hold(struct port_set **table, struct ports ports);
void port_set_release(struct port_set **table, struct port_set *set);

static inline struct ports port_set_ports(const struct port_set *set)
{
    return (struct ports){ set->items, set->count };
}

/* The port that, with an address, identifies a backend. It is 0 if there are no ports. */
static inline uint16_t first_port(struct ports ports)
{
    return ports.count > 0 ? (uint16_t)ports.items[0].number : 0;
}

#endif
