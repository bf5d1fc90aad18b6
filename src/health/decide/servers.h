/* Tells servers apart, and finds each one's past in the memory.
 *
 * A server is known by the instance that it reports, else by its pod's or Node's name, else by its
 * address. So two poolers in front of one database are one server, and a pod keeps its past when
 * its address changes. */
#ifndef HEALTH_DECIDE_SERVERS_H
#define HEALTH_DECIDE_SERVERS_H

#include "health/decide/decide.h"

struct server {
    /* The address whose probes count for the server: one that passes, else one that answers, and
     * among equals the one that was probed last. */
    const struct observed_backend *best_address;
    /* The first of its addresses that claims the role, or NULL. */
    const struct observed_backend *first_claim;
    const struct self_report *report; /* from its last answer; all 0 if there is none */
    uint64_t instance;                /* the running instance that it reports now, or 0 */
    uint64_t remembered_instance, lacking_instance; /* as in struct remembered_server */
    unsigned past;                                  /* bits of enum past */

    bool passes;    /* its newest probe passed */
    bool claims;    /* it passes and is not drained; only such a claim can change the primary */
    bool can_serve; /* one of its passing addresses is also healthy and eligible */
    bool was_ready, backup, drained;
    enum bar bar;
};

/* In scratch. */
struct servers {
    struct server *items;
    size_t count;
    struct server **of_backend;

    /* The remembered servers that no listed address leads to now. */
    struct remembered_server *absent;
    size_t absent_count;
};

struct servers servers_identify(const struct observations *all, const struct memory *memory);

/* Replaces the servers in the memory with these. */
void servers_remember(const struct servers *servers, const struct observations *all,
                      struct memory *memory);

/* The server at HOST:PORT, as a voter or a replica names it; or NULL. */
struct server *servers_find(const struct servers *servers, const struct observations *all,
                            const char *host_and_port);

/* Whether the server's role was told by a database itself, and not by an agent or by another
 * Service. */
static inline bool server_is_database(const struct server *server, const struct check *settings)
{
    return settings->type->role_source == ROLE_FROM_SERVER &&
           server->best_address->seen->latest != REASON_UNCHECKED;
}

// NOLINTBEGIN(bugprone-macro-parentheses): "server" is a declaration
#define FOR_EACH_SERVER(server, servers)                                                           \
    for (struct server *server = (servers)->items; server < (servers)->items + (servers)->count;   \
         server++)
// NOLINTEND(bugprone-macro-parentheses)

#endif
