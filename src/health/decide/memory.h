/* What endpipe remembers about a Service's primary across restarts. A struct memory lives in
 * scratch, and is stored as JSON. */
#ifndef HEALTH_DECIDE_MEMORY_H
#define HEALTH_DECIDE_MEMORY_H

#include "check/lineage.h"
#include "health/observe/ballot.h"

enum { MAX_SERVERS_REMEMBERED = 64, MAX_SEATS_REMEMBERED = 64, MAX_ACCEPTANCES_REMEMBERED = 16 };

/* What is known of a server's past. A server has a set of these bits. */
enum past {
    PAST_PRIMARY = 1 << 0,     /* it is the last primary that was served */
    PAST_FORMER = 1 << 1,      /* it was the primary, and another was served after it */
    PAST_RIVAL = 1 << 2,       /* it claimed the role beside a passing primary */
    PAST_PASSED_OVER = 1 << 3, /* it is a rival, and the owner has chosen another */
    PAST_FOLLOWER = 1 << 4,    /* it has named the last primary as its source */
    PAST_HOLDER = 1 << 5,      /* it held the last primary's cluster at its last answer */
    PAST_ROLLED_BACK = 1 << 6, /* it lacks writes, however far its log has got */

    PAST_BARS = PAST_FORMER | PAST_RIVAL | PAST_PASSED_OVER | PAST_ROLLED_BACK,
};

struct remembered_server {
    const char *name;  /* pod/NAME, node/NAME or ADDRESS:PORT */
    uint64_t instance; /* the running instance that it last reported, or 0 */
    unsigned past;
    uint64_t lacking_instance; /* the instance that claimed the role while it lacked writes, or 0 */
};

/* All 0 if nothing is remembered. */
struct memory {
    int64_t moves; /* how many primaries have been chosen */
    struct remembered_server *servers;
    size_t server_count;

    /* These describe the last primary. */
    struct lineage lineage; /* as it was last seen */
    const char *host;       /* the host name under which it was listed, or NULL */
    struct seats seats;     /* the members of the authority, when it was chosen */
    uint64_t overruled;     /* a hash of the authority's choice, if the owner has overruled that */

    /* The values of accept-primary that have been used: how many, and hashes of the latest. */
    int64_t acceptance_count;
    uint64_t acceptances[MAX_ACCEPTANCES_REMEMBERED];
};

/* Accepts any JSON, or NULL, and ignores what is not valid. */
struct memory memory_read(const cJSON *json);

/* Writes the memory as members of a JSON object. */
void memory_put(struct buf *out, const struct memory *memory);

/* The first remembered server of that name, or NULL. */
struct remembered_server *memory_server(const struct memory *memory, const char *name);

/* A hash of everything except the position of the primary's log, which changes with every write. */
uint64_t memory_hash(const struct memory *memory);

#endif
