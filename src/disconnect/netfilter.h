/* Requests to netfilter, over netlink. */
#ifndef DISCONNECT_NETFILTER_H
#define DISCONNECT_NETFILTER_H

#include <libmnl/libmnl.h>
#include <stdbool.h>
#include <stdint.h>

/* The socket never waits. A failure ends the program. */
struct mnl_socket *netfilter_open(void);

/* Begins a request in scratch, with room for a few short attributes. */
struct nlmsghdr *netfilter_request(int subsystem, int type, int family, uint16_t resource);

/* Sends the request, and drops any reply. False, with errno set, if the kernel refuses it. */
bool netfilter_ask(struct mnl_socket *socket, const struct nlmsghdr *request);

#endif
