/* Why an endpoint is as it is: one table, so that records, Events and tests use the same words. */
#ifndef CHECK_REASON_H
#define CHECK_REASON_H

#include <stdbool.h>
#include <stdint.h>

enum reason {
    /* The outcomes of a probe. */
    REASON_OK,
    REASON_CONNECTION_REFUSED,
    REASON_TIMEOUT,
    REASON_UNREACHABLE,
    REASON_RESET,
    REASON_TLS,
    REASON_BAD_REPLY,
    REASON_TOO_LARGE,
    REASON_STATUS,
    REASON_BODY,
    REASON_NOT_SERVING,
    REASON_NO_HEIGHT,
    REASON_CATCHING_UP,
    REASON_NO_PORT,
    REASON_LAG,
    REASON_REPLICA, /* where the primary is wanted */
    REASON_PRIMARY, /* where a replica is wanted */
    REASON_STARTING,
    REASON_FULL,
    REASON_NOT_SYNCED,
    REASON_DNS_ERROR,
    REASON_STALE_PRIMARY,
    REASON_NOT_MASTER,
    REASON_SUPERSEDED,
    REASON_FAILED, /* by a prober that gave no other reason */

    /* Our own trouble, which says nothing about the target. */
    REASON_LOCAL,
    REASON_AUTH,
    REASON_PROFILE,
    OUTCOME_COUNT,

    REASON_UNCHECKED = OUTCOME_COUNT,
    REASON_UNPROBED,
    REASON_RISING,
    REASON_FLAPPING,
    REASON_FALLING,
    REASON_BACKUP,
    REASON_MAX_READY,
    REASON_TWO_PRIMARIES,
    REASON_DRAINED,
    REASON_ALL_DOWN,
    REASON_WAITING,
    REASON_NOT_ALLOWED,
    REASON_FORBIDDEN,
    REASON_POD_NOT_READY,
    REASON_NODE_NOT_READY,
    REASON_NOT_READY_AT_SOURCE,
    REASON_TERMINATING,
    REASON_REMOVED,
    REASON_COUNT
};

static inline bool reason_is_our_fault(enum reason reason)
{
    return reason >= REASON_LOCAL && reason < OUTCOME_COUNT;
}

enum role { ROLE_NONE, ROLE_PRIMARY, ROLE_REPLICA };

const char *role_name(enum role role); /* NULL for ROLE_NONE */

/* What one probe found. It never holds the target's own words. */
struct result {
    enum reason reason;
    bool passed, has_height;
    uint16_t port;
    uint32_t latency_us;
    int32_t status; /* of HTTP or of gRPC, as the reason says; 0 if there is none */
    int64_t height, reference;
    enum role role;      /* that a database says it has */
    uint32_t timeline;   /* of a PostgreSQL primary, or 0 */
    uint64_t cluster_id; /* PostgreSQL's system_identifier, or 0 */
    const char *master;  /* HOST:PORT, as a Sentinel names it; borrowed, or NULL */
    const char *note;    /* refines the reason; borrowed, or NULL */
};

const char *reason_name(enum reason reason);
const char *reason_sentence(enum reason reason);

/* REASON_COUNT if there is none of that name. */
enum reason reason_named(const char *name);

/* A sentence, in scratch. */
const char *result_describe(const struct result *result, int64_t max_lag);

#endif
