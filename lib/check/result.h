/* What one probe found. */
#ifndef CHECK_RESULT_H
#define CHECK_RESULT_H

#include "check/lineage.h"
#include "check/reason.h"

enum role { ROLE_NONE, ROLE_PRIMARY, ROLE_REPLICA };

const char *role_name(enum role role); /* NULL for ROLE_NONE */
enum role role_named(const char *name);

/* What a database says of itself. Texts are borrowed, and NULL if it does not say. */
struct self_report {
    enum role role;

    /* Distinguishes one running server from every other, even from a copy of its disk. It changes
     * when the server restarts, and is 0 if the server does not report it. */
    uint64_t instance;
    struct lineage lineage;

    /* These two are set only for a replica. */
    enum tristate replicating; /* whether it is connected to a source now */
    const char *source;        /* HOST:PORT of the server that it replicates, in its own words */

    /* These are set only under the role replica. If there is an offset too, the lag may be an
     * overestimate. */
    uint64_t offset; /* how many bytes of the replication stream its queries see, or 0 */
    uint32_t lag_ms; /* as the server reports it */
    bool has_lag;

    const char *member; /* HOST:PORT, by which its replication group knows it */
};

/* These write and read it as members of a JSON object. The report that is read borrows its texts
 * from the object. */
void self_report_put(struct buf *out, const struct self_report *report);
struct self_report self_report_read(const cJSON *object);

/* Apart from addresses and GTIDs, a result never holds text that the target sent. */
struct result {
    enum reason reason;
    bool passed, has_height;
    /* The server needs a secret, now or at a later login, that the profile may not send it. */
    bool needs_consent;
    bool lacks_grant; /* the user may not run an optional query; the note names the grant */
    uint16_t port;
    uint32_t latency_us;
    int32_t status;            /* of HTTP or of gRPC, as the reason says; 0 if there is none */
    int64_t height, reference; /* a node's height, and the one that it was compared with */
    struct self_report server;
    const char *master; /* HOST:PORT, as a Sentinel or a group names it; borrowed, or NULL */
    const char *note;   /* refines the reason; borrowed, or NULL */
};

/* The part of a result that is reported to people. One is kept for every target, so it leaves out
 * most of what a database says. The members mean the same as in struct result. */
struct result_summary {
    enum reason reason;
    bool has_height, lacks_grant;
    uint16_t port;
    uint32_t latency_us;
    int32_t status;
    enum role role;
    uint32_t timeline;
    int64_t height, reference;
    const char *note;
};

/* Borrows the note from the result. */
struct result_summary result_summarize(const struct result *result);

/* A sentence, in scratch. */
const char *result_describe(const struct result_summary *result, int64_t max_lag);

#endif
