/* DNS queries, by c-ares on the event loop. */
#ifndef PROBE_DNS_H
#define PROBE_DNS_H

#include <stdint.h>

#include "base/buf.h"

/* Dies if --dns-server cannot be read. Call before the prober is confined. */
void dns_init(void);

enum dns_transport {
    DNS_OVER_UDP,
    DNS_TRIES_TCP, /* the datagram may lack records; it is used only if TCP fails */
    DNS_NEEDS_TCP, /* the datagram is known to lack records */
};

/* Its owner embeds it, and must last until done has been called. The owner sets the first three
 * members and zeroes the rest. It sends the same query again for each later lookup of the name. */
struct dns_query {
    const char *name;
    int type; /* such as ns_t_a */

    /* Called once, perhaps before dns_send returns, with a status of c-ares and any reply. */
    void (*done)(struct dns_query *query, int status, struct span reply);

    struct dns_channel *channel;
    enum dns_transport transport;
    int64_t attempt_began_ms;
    unsigned failures, records_in_datagram;
    bool datagram_was_short; /* at the last lookup, TCP gave more records */
};

/* Asks the name servers in order. No search domain is added to the name, since the search domains
 * are those of endpipe's namespace and not of the Service's. */
void dns_send(struct dns_query *query);

/* Call after each turn of the loop. */
void dns_arm(void);

#endif
