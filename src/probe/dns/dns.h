/* DNS queries, by c-ares on the event loop. */
#ifndef PROBE_DNS_H
#define PROBE_DNS_H

#include "base/buf.h"

/* Dies if --dns-server cannot be read. Call before the prober is confined. */
void dns_init(void);

/* To embed in its owner, which must last until done has been called. Set the first three. */
struct dns_query {
    const char *name;
    int type; /* such as ns_t_a */

    /* Called once, perhaps before dns_send returns, with a status of c-ares and any reply. */
    void (*done)(struct dns_query *query, int status, struct span reply);

    struct dns_channel *channel;
    bool over_tcp; /* the answer did not fit in a datagram */
};

/* Asks the name servers in order. The name is taken as complete: search domains are those of our
 * own namespace, and not of the Service's. */
void dns_send(struct dns_query *query);

/* Call after each turn of the loop. */
void dns_arm(void);

#endif
