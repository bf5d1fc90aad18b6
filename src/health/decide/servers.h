/* Tells servers apart, and finds each one's past in the memory.
 *
 * A server is known by the instance that it reports, else by its pod's or Node's name, else by its
 * address. So two poolers before one database are one server, and a pod does not shed its past with
 * its address. */
#ifndef HEALTH_DECIDE_SERVERS_H
#define HEALTH_DECIDE_SERVERS_H

#include "health/decide/decide.h"

struct server {
    /* The address that speaks for it: one that passes, else one that answers; of those, the last
     * probed. */
    const struct candidate *lead;
    const struct candidate *first_claim; /* in the list, of its addresses that claim; or NULL */
    const struct self_report *report;    /* from its last answer; all 0 if there is none */
    uint64_t instance;                   /* that it reports now, or 0 */
    uint64_t remembered_instance, lacking_instance; /* as in struct remembered_server */
    unsigned past;                                  /* bits of enum past */

    bool passes;    /* its newest probe passed */
    bool claims;    /* that, and it is not drained: only such a claim can move anything */
    bool can_serve; /* some address of it that claims the role is healthy and eligible */
    bool was_ready, backup, drained;
    enum bar bar;
};

/* In scratch. */
struct servers {
    struct server *items;
    size_t count;
    struct server **of_candidate;

    /* Those that are remembered, and that no listed address leads to now. */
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

/* Whether a database said what it is, as opposed to an agent or another Service vouching for it. */
static inline bool server_is_database(const struct server *server, const struct check *settings)
{
    return settings->type->role_source == ROLE_FROM_SERVER &&
           server->lead->seen->latest != REASON_UNCHECKED;
}

// NOLINTBEGIN(bugprone-macro-parentheses): "server" is a declaration
#define FOR_EACH_SERVER(server, servers)                                                           \
    for (struct server *server = (servers)->items; server < (servers)->items + (servers)->count;   \
         server++)
// NOLINTEND(bugprone-macro-parentheses)

#endif
