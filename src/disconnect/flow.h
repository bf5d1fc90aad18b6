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

/* The addresses of a packet. */
struct tuple {
    struct ip_port from, to;
};

struct flow {
    struct ip_port client;
    struct ip_port frontend;    /* what the client dialled */
    struct ip_port backend;     /* where its packets go */
    struct ip_port seen_client; /* the client as the backend sees it, after any masquerading */
    uint8_t zone[2], id[4];     /* of its entry in the connection table */
    bool to_this_node;          /* the frontend is one of the node's own addresses */
};

enum side { SIDE_CLIENT, SIDE_SERVER, SIDE_COUNT };

/* The addresses of the packets that one end sends, before they are translated. */
static inline struct tuple flow_sent_by(const struct flow *flow, enum side side)
{
    return side == SIDE_CLIENT ? (struct tuple){ flow->client, flow->frontend }
                               : (struct tuple){ flow->backend, flow->seen_client };
}

/* What the connection table holds under the addresses of one end. */
enum entry_state {
    ENTRY_NONE,
    ENTRY_OTHER,     /* a later connection has taken the addresses */
    ENTRY_OPENING,   /* the server has not answered the client's SYN */
    ENTRY_OFFLOADED, /* its packets bypass the firewall's rules */
    ENTRY_OPEN,
};

#endif
