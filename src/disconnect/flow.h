/* A TCP connection whose destination the kernel translates. */
#ifndef DISCONNECT_FLOW_H
#define DISCONNECT_FLOW_H

#include "base/ip.h"

/* Made of bytes, so it has no padding and can be a hash key. */
struct ip_port {
    struct ip ip;
    uint8_t port[2]; /* high byte first */
};

static inline struct ip_port ip_port_of(struct ip ip, uint16_t port)
{
    return (struct ip_port){ ip, { (uint8_t)(port >> 8), (uint8_t)port } };
}

static inline uint16_t ip_port_number(const struct ip_port *address)
{
    return (uint16_t)(address->port[0] << 8 | address->port[1]);
}

struct flow {
    struct ip_port client;
    struct ip_port frontend; /* what the client dialled */
    struct ip_port backend;  /* where its packets go */
    bool to_this_node;       /* the frontend is one of the node's own addresses */
};

#endif
