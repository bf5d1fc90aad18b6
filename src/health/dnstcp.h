/* Asks again, over TCP, for an answer that did not fit in a datagram. libevent 2.1 cannot. */
#ifndef DNSTCP_H
#define DNSTCP_H

#include <event2/dns.h>

#include "addr.h"

static inline size_t dns_address_size(enum family family)
{
    return family == FAMILY_IPV4 ? 4 : 16;
}

/* Tries the servers of dns in turn. Calls replied once, as evdns would, and never before it
 * returns. Every failure is DNS_ERR_TRUNCATED. */
void dns_tcp_resolve(struct evdns_base *dns, const char *name, enum family family,
                     evdns_callback_type replied, void *context);

#endif
