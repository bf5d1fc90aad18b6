/* The kernel's connection table, in this network namespace. */
#ifndef DISCONNECT_CONNTRACK_H
#define DISCONNECT_CONNTRACK_H

#include "disconnect/flow.h"

typedef void flow_visitor(const struct flow *flow);

/* Also proves that the table may be used. A failure to read it ends the program, here and below. */
void conntrack_open(void);

/* Visits each open TCP connection whose destination is translated. */
void conntrack_each(flow_visitor *visit);

enum entry_state conntrack_find(const struct flow *flow, enum side side);

/* False if the entry stays: Linux before 6.1.32 refuses to delete that of an offloaded flow. */
bool conntrack_delete(const struct flow *flow);

#endif
