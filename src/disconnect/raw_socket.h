/* Sends TCP segments with any source address, from this network namespace. */
#ifndef DISCONNECT_RAW_SOCKET_H
#define DISCONNECT_RAW_SOCKET_H

#include "disconnect/segment.h"

/* A failure ends the program. */
void raw_socket_open(void);

/* Never waits. False if the kernel refuses the packet, as for want of a route. */
bool raw_socket_send(const struct segment *segment, enum side to);

#endif
