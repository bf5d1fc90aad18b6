/* The kernel's connection table, in this network namespace. Any failure ends the program. */
#ifndef DISCONNECT_CONNTRACK_H
#define DISCONNECT_CONNTRACK_H

#include "disconnect/flow.h"

struct nf_conntrack;

typedef void flow_visitor(const struct flow *flow, const struct nf_conntrack *entry);

/* Also proves that the table may be used. */
void conntrack_open(void);

/* Visits each open TCP connection whose destination is translated. */
void conntrack_each(flow_visitor *visit);

/* For use by a visitor. False if the entry has gone by itself. */
bool conntrack_delete(const struct nf_conntrack *entry);

#endif
