/* Channels of c-ares on the event loop. Each asks one name server, once, and keeps no answers, so
 * that every version of c-ares behaves alike. Otherwise c-ares would reorder the servers from
 * version 1.22 on, and cache answers from version 1.31 on. */
#ifndef PROBE_CHANNELS_H
#define PROBE_CHANNELS_H

#include <stdbool.h>

#include "probe/dns/c_ares.h"

enum { DNS_TIMEOUT_MS = 2000, CHANNELS_A_POOL = 32 };

struct dns_channel {
    ares_channel ares; /* NULL while closed */
    struct socket_watch *sockets;
    size_t in_flight; /* the sender of the queries keeps this count */
    bool is_retired;  /* it is closed once it is idle, and avoided until then */
};

/* A name server may answer a whole backlog at once, and one socket's buffer could not hold all the
 * replies. So queries are spread over channels, each with its own socket. The owner sets the first
 * two members. */
struct channel_pool {
    const char *server; /* ADDRESS:PORT */
    bool uses_tcp;
    struct dns_channel channels[CHANNELS_A_POOL];
};

/* Gives an open channel for the next query, and returns a status of c-ares. */
int channel_pool_pick(struct channel_pool *pool, struct dns_channel **channel);

/* Ends the queries whose time is up. Not to be called from a query's callback. */
void channel_pool_expire(struct channel_pool *pool);

/* Queries in flight end as ARES_EDESTRUCTION. */
void channel_pool_close(struct channel_pool *pool);

#endif
