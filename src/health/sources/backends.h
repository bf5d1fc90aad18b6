/* A table of backends. One address and port is one backend, whichever sources list it. */
#ifndef HEALTH_SOURCES_BACKENDS_H
#define HEALTH_SOURCES_BACKENDS_H

#include "health/decide/decide.h"
#include "health/observe/heights.h"
#include "health/observe/lag.h"
#include "health/observe/requests.h"
#include "health/published/published.h"
#include "k8s/subsets.h"

/* If several sources list one backend and are otherwise equal, the later of these describes it. */
enum listing_source { SOURCE_LISTED, SOURCE_BORROWED, SOURCE_NODE, SOURCE_POD };

#define SOURCE_BIT(source) (1U << (source))

/* The order of a Service's list: targets, pods, Nodes, backups. An item may have many addresses. */
enum rank_group { RANK_TARGETS, RANK_PODS, RANK_NODES, RANK_BACKUPS };

static inline uint64_t listing_rank(enum rank_group group, size_t item, size_t address)
{
    return (uint64_t)group << 48 | (uint64_t)item << 24 | address;
}

enum listing_state {
    LISTING_STANDS,
    LISTING_NEW,    /* added since the last backend_settle */
    LISTING_MARKED, /* it ends at the next sweep, unless it is put again */
    LISTING_ENDED,
    LISTING_REPLACED, /* an edit has ended it, so it may stay until what replaces it is probed */
};

/* One source's mention of a backend. It owns its texts, each of which may be NULL. */
struct listing {
    struct listing *next; /* of the same backend */
    struct backend *backend;
    uint64_t key;                     /* identifies it within its source */
    uint64_t rank;                    /* its place in the Service's list */
    uint64_t server;                  /* as in struct observed_backend */
    char *name;                       /* of its host, its pod or its Node */
    char *hostname;                   /* that the list gives it */
    char *from;                       /* NAMESPACE/NAME of the Service that it is borrowed from */
    struct packed_endpoint *endpoint; /* as its source gives it; NULL for a listed address */
    struct port_set *ports;
    enum listing_source source : 8;
    enum listing_state state : 8;
    uint16_t own_port; /* that the list gives it, or 0 */
    bool backup;
    bool ready; /* this and the next are what its source says */
    enum connections connections : 8;
};

/* There may be tens of thousands of backends. So the small members stand together, and enums have
 * 8 bits, here and in the structs that a backend contains. */
struct backend {
    UT_hash_handle hh;
    uint64_t id;              /* a hash of its address and its first port */
    struct listing *listings; /* the first describes it */
    struct ip addr;
    bool changed, gone;
    enum tristate joined_ready : 8; /* as published when it joined; unset if it was not listed */

    /* These follow from the listings and the Service's settings. */
    bool backup, drained;
    bool newcomer;           /* as in struct observed_backend */
    enum reason refusal : 8; /* REASON_OK if --allow lets it be used */
    uint64_t probe_hash;     /* a hash of its probe's settings; 0 until its first update */
    int64_t joined_ms;
    int64_t leaves_ms; /* if an edit has replaced it, when it leaves at the latest; else 0 */

    struct prober_request request;
    struct observation seen;
    struct height *height; /* NULL unless its check reads heights */
    struct lag *lag;       /* NULL unless it is probed as a database's replica */

    struct choice choice; /* the last decision */
    int64_t adopted_ms;   /* as in struct observed_backend */
};

struct backend_list {
    struct backend **items;
    size_t count, room;
};

/* Starts as { 0 }. */
struct backends {
    struct backend *table;
    struct hashset listings;     /* by key, those that have not ended */
    struct backend_list changed; /* since the last decision; those that are gone too */
    struct port_set *port_sets;
    bool unsorted;
};

/* Adds or changes the listing with the draft's key, copying its texts. The endpoint may be NULL. */
void backends_put(struct backends *all, const struct listing *draft, const struct ip *addr,
                  struct ports ports, const struct endpoint *endpoint);
void backends_drop(struct backends *all, uint64_t key);

/* To replace all listings of some sources: mark their SOURCE_BITs, put each listing that stays, and
 * sweep. The listings of the sources in "replaced" end as LISTING_REPLACED. */
void backends_mark(struct backends *all, unsigned sources);
void backends_sweep(struct backends *all, unsigned replaced);

uint64_t backend_id(const struct ip *addr, uint16_t port);
struct backend *backend_find(const struct backends *all, const struct ip *addr, uint16_t port);

/* The backend that a published endpoint stands for, or NULL. */
struct backend *backend_of_offer(const struct backends *all, const struct offer *offer);

/* Adds the backend to the changed ones, which the next decision looks at. */
void backend_touch(struct backends *all, struct backend *backend);

/* The listing that should describe the backend, or NULL if all have ended. */
struct listing *backend_best_listing(const struct backend *backend, const struct check *check);

/* Frees the listings that have ended, and moves the best one to the front. If all have ended, it
 * frees none and returns false. */
bool backend_settle(struct backends *all, struct backend *backend, const struct check *check);

static inline struct choice choice_published(struct published_state state)
{
    return (struct choice){ state.ready, state.ready || state.serving,
                            .connections = state.connections };
}

/* For a backend that has no verdict. What is published counts until rise or fall overturns it. */
void backend_inherit(struct backend *backend, struct published_state state);

/* Closes its request, and drops its height and its lag. Its verdict stays. */
void backend_stop_probing(struct backend *backend);

/* The backend stays among the changed ones until backends_forget_changes frees it. */
void backend_remove(struct backends *all, struct backend *backend);
void backends_forget_changes(struct backends *all);

/* Sorts the table into the order of the Service's list. */
void backends_sort(struct backends *all);

bool listing_is_probed(const struct listing *listing, const struct check *check);

/* The endpoint as its source gives it, or all 0 for a listed address. Borrows from the listing. */
struct endpoint listing_endpoint(const struct listing *listing);

static inline struct ports backend_ports(const struct backend *backend)
{
    return port_set_ports(backend->listings->ports);
}

/* How the backend is published in that scope. */
static inline struct published_state backend_published(const struct backend *backend,
                                                       struct published_scope scope)
{
    return published_state(scope, &backend->addr, listing_endpoint(backend->listings).target.uid,
                           backend_ports(backend));
}

/* Whether it may become ready: it is allowed and not drained, and its source calls it ready. */
static inline bool backend_is_eligible(const struct backend *backend)
{
    return backend->refusal == REASON_OK && !backend->drained && backend->listings->ready;
}

/* ADDRESS, or ADDRESS:PORT if it has a port of its own. In scratch. */
const char *backend_title(const struct backend *backend);

/* ADDRESS:PORT, with the first port that it is published on. In scratch. */
const char *backend_address(const struct backend *backend);

/* Whether the words, as from list_words, give its address or any of its names. */
bool backend_is_named_in(const struct backend *backend, const char *words);

#endif
