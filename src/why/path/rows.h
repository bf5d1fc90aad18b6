/* A row of the table for each pod or target that is in a Service, or nearly in it. This module
 * decides nothing: a pod's membership comes from the jobs' own rules, a target's from ep-health's
 * verdict, and what is wanted from the stream. */
#ifndef WHY_PATH_ROWS_H
#define WHY_PATH_ROWS_H

#include "check/reason.h"
#include "why/model/published.h"

enum presence { PRESENCE_UNKNOWN, PRESENCE_ABSENT, PRESENCE_NOT_READY, PRESENCE_READY };

/* How a row stands to the Service, in the order in which a table has them. */
enum standing {
    STANDING_MEMBER,
    STANDING_NEAR, /* the selector nearly matches the pod */
    STANDING_FAR,  /* it misses by far */
    STANDING_GONE, /* no pod, slice or verdict mentions it any more */
};

struct endpoint_row {
    struct endpoint_row *prev, *next;
    const char *key;     /* see endpoint_key */
    const char *name;    /* the pod, or the target as listed */
    const char *address; /* "" if it has none */
    int32_t port;        /* a target's own, or 0 */
    enum presence presence[SIDES];
    enum standing standing;
    const char *reason, *detail;
    int64_t since_ms; /* of this wanted state and reason; 0 if unknown */
    bool is_exact;    /* or else it was already so at since_ms */
    uint64_t trouble; /* tells one trouble of a pod or a probe from another; 0 if there is none */
    bool is_pod, is_borrowed;
    bool is_checked;    /* the targets job publishes it */
    bool is_registered; /* the pod registered itself */

    /* What ep-health says of it. A reason is REASON_COUNT if there is none, or it is not known. */
    bool has_verdict;
    enum reason verdict;
    enum reason failing; /* why the last probe failed, if the endpoint is still ready */
};

struct row_scope {
    const char *namespace, *service;
    const char *const *keys; /* of the pods and targets in question; NULL for all */
    size_t key_count;
    bool has_misses; /* also the pods of the namespace that the selector does not match */
};

/* In scratch. The rows of one key follow each other, in the order of the keys. */
struct endpoint_row *rows_of(const struct model *model, const struct row_scope *scope);

/* A summary of which kinds of slices the Service has. When it changes, every row must be made
 * anew. */
unsigned rows_basis(const struct model *model, const char *namespace, const char *service);

/* A sentence that says why an earlier row has gone. */
const char *row_going_text(const struct model *model, const struct row_scope *scope,
                           const struct endpoint_row *row);

/* What is wanted where that is known, and else what is published. */
enum presence row_state(const struct endpoint_row *row);

const char *presence_name(enum presence presence);

#endif
