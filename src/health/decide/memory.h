/* What is remembered about a Service's primary, beyond any one run of ep-health. A memory is a
 * value in scratch, and is kept as JSON. */
#ifndef HEALTH_DECIDE_MEMORY_H
#define HEALTH_DECIDE_MEMORY_H

#include "check/lineage.h"
#include "health/observe/ballot.h"

enum { MAX_SERVERS_REMEMBERED = 64, MAX_SEATS_REMEMBERED = 64, MAX_CONSENTS_REMEMBERED = 16 };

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
    uint64_t instance; /* as it last reported, or 0 */
    unsigned past;
    uint64_t lacking_instance; /* the one that claimed the role while it lacked writes, or 0 */
};

/* All 0 if nothing is remembered. */
struct memory {
    int64_t moves; /* how many primaries have been chosen */
    struct remembered_server *servers;
    size_t server_count;

    /* Of the last primary. */
    struct lineage lineage; /* as it was last seen */
    const char *host;       /* the host name under which it was listed, or NULL */
    struct seats seats;     /* the members of the authority, when it was chosen */
    uint64_t overruled;     /* a hash of the master that the authority named when the owner chose */

    /* The values of accept-primary that have been used: how many, and hashes of the latest. */
    int64_t consent_count;
    uint64_t consents[MAX_CONSENTS_REMEMBERED];
};

/* Takes any JSON, or NULL. */
struct memory memory_read(const cJSON *json);

/* As members of a JSON object. */
void memory_put(struct buf *out, const struct memory *memory);

/* The first remembered server of that name, or NULL. */
struct remembered_server *memory_server(const struct memory *memory, const char *name);

/* A hash of all but how far the primary's log has got, which changes with every write. */
uint64_t memory_hash(const struct memory *memory);

#endif
