/* What stays the same throughout one history: the kind of server, and the Service's policies. */
#ifndef SIMULATION_WORLD_SETUP_H
#define SIMULATION_WORLD_SETUP_H

#include "../history.h"

enum { MAX_SERVERS = 4, NOBODY = -1, INTERVAL_MS = 1000, MAX_TIMEOUT_MS = 900 };

/* The Services of the last two sorts have no primary, and are called pools. */
enum sort {
    SORT_POSTGRES,
    SORT_MYSQL,
    SORT_REDIS,
    SORT_SENTINEL, /* Redis with Sentinels */
    SORT_AGENT,    /* an HTTP agent tells the role */
    SORT_PLAIN,
    SORT_READERS, /* PostgreSQL under role: replica */
};

enum listing {
    LISTING_TARGETS,  /* each server by its address, its name, or both */
    LISTING_PODS,     /* a selector */
    LISTING_POOLERS,  /* two poolers before each server */
    LISTING_ONE_NAME, /* a name that moves to whichever server is the primary */
};

enum on_all_down { ON_ALL_DOWN_KEEP, ON_ALL_DOWN_EMPTY, ON_ALL_DOWN_ALL };
enum on_rival { ON_RIVAL_KEEP, ON_RIVAL_NONE, ON_RIVAL_NEWEST };

struct setup {
    enum sort sort;
    enum listing listing;
    int servers;
    int backup; /* the server that is listed under backups, or NOBODY */
    int rise, fall;
    int max_ready; /* of a pool; 0 for no limit */
    enum on_all_down all_down;
    enum on_rival two_primaries;
    bool writes_defaults;       /* the annotations spell out what would be implied */
    bool has_grants;            /* the probe's user may read a replica's source */
    bool sentinels_share_hosts; /* with the servers, so that they are not listed */
};

extern struct setup setup;

void setup_draw(void);

static inline bool has_primary(void)
{
    return setup.sort < SORT_PLAIN;
}

static inline bool has_role(void)
{
    return setup.sort != SORT_PLAIN;
}

/* Whether a server reports which writes it holds. */
static inline bool has_lineage(void)
{
    return setup.sort == SORT_POSTGRES || setup.sort == SORT_MYSQL;
}

/* Whether no probe can tell a replica that follows from a server that is only read-only. */
static inline bool hides_replication(void)
{
    return setup.sort == SORT_MYSQL && !setup.has_grants;
}

/* Whether no probe can tell whom a server follows, so that this lifts no bar of its source. */
static inline bool hides_followers(void)
{
    return hides_replication() || setup.sort == SORT_AGENT;
}

#endif
