/* Channels of c-ares on the event loop. Each asks one name server, once, and keeps no answers, so
 * that every version of c-ares behaves alike. From 1.22 on it would otherwise reorder the servers,
 * and from 1.31 on it would cache. */
#ifndef PROBE_CHANNELS_H
#define PROBE_CHANNELS_H

#include <stdbool.h>

#include "probe/dns/c_ares.h"

enum { DNS_TIMEOUT_MS = 2000, CHANNELS_A_POOL = 32 };

struct dns_channel {
    ares_channel ares; /* NULL while closed */
    struct socket_watch *sockets;
    size_t in_flight; /* counted by whoever sends */
    bool is_retired;  /* it is closed once it is idle, and avoided until then */
};

/* A server may answer all its backlog at once, which one socket could not hold. So queries are
 * spread over channels, each with its own socket. Starts with the first two members set. */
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
