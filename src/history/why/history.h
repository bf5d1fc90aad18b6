/* All that a stream tells about one Service, and the rows that follow from it. history.c reads the
 * records, published.c the slices and Endpoints, reasons.c judges a pod or target, and rows.c keeps
 * track of when its rows change. No I/O, and no clock. */
#ifndef HISTORY_WHY_HISTORY_H
#define HISTORY_WHY_HISTORY_H

#include "base/workqueue.h"
#include "check/annotations.h"
#include "cluster/cluster.h"
#include "stream/record.h"
#include "stream/state.h"

enum presence { PRESENCE_UNKNOWN, PRESENCE_ABSENT, PRESENCE_NOT_READY, PRESENCE_READY };

enum side { SIDE_WANTED, SIDE_CONFIRMED, SIDES };

#define REASON_REGISTERED "self-registered"

/* One line of an answer. In an endpoint or the timeline it owns its texts; a draft borrows them. */
struct row {
    struct row *prev, *next;
    char *name;    /* the pod, or the target as listed */
    char *address; /* "" if it has none */
    int32_t port;  /* a target's own, or 0 */
    enum presence presence[SIDES];
    char *reason, *detail;
    int64_t since_ms; /* of this wanted state and reason; 0 if unknown */
    bool exact;       /* or else it was already so at since_ms */
    uint64_t trouble; /* tells one trouble of a pod or a probe from another; 0 if there is none */
    bool is_pod;
    bool checked; /* it is the targets job's */
    bool remote;  /* a pod that is not even nearly selected */
    bool gone;    /* nothing speaks of it any more */
};

/* A slice or an Endpoints object of the Service. */
struct document {
    UT_hash_handle hh;
    enum kind kind;
    char *title;
    bool present[SIDES];
    bool checked;    /* the targets job's */
    bool registered; /* the self-register job's */
    bool removing;   /* a REMOVE stands */
    struct published_address *listings[SIDES];
    uint64_t version; /* of the live object */
    unsigned wants;   /* since the last write */
    char *failure;    /* why the last write failed, or NULL */
    bool refused;     /* and the server meant it */
};

/* An address in a document. */
struct published_address {
    struct published_address *prev, *next, *next_in_document;
    struct endpoint_history *endpoint;
    struct document *document;
    enum side side;
    bool ready;
    char *name;            /* of its Node, or NULL */
    char *reason, *detail; /* that ep-health left on the slice, or NULL */
    int32_t port;          /* the first that it is listed with */
    char address[];
};

/* What ep-health said of an endpoint, or else that the annotations list it. */
struct check_result {
    struct check_result *next;
    char *address, *uid, *target, *reason, *detail;
    int32_t port;
    enum presence presence;
    int64_t time_ms;
    bool is_borrowed;    /* so its pod is another Service's */
    bool is_failing;     /* it is healthy, but its last probe failed */
    bool probed;         /* it is a VERDICT */
    unsigned generation; /* the history's: of runs if probed, or else of the Service's edits */
};

/* A pod, an address, or a host name. */
struct endpoint_history {
    UT_hash_handle hh;
    struct work work;
    bool is_pod, resolved;
    bool is_unreadable; /* the pod's trouble is a value that cannot be read */
    struct published_address *listings;
    struct check_result *claims;
    char *dns_error;
    char *trouble;         /* why the pod is not ready, or NULL */
    uint64_t trouble_kind; /* the same for like troubles */
    struct row *rows;
    const char *name;
    char key[];
};

/* Which documents count. */
struct source_kind {
    enum kind kind;
    bool wants[2]; /* the stream has wants for the Service; by a document's "checked" */
};

/* Starts as { 0 } with the first four members set. */
struct history {
    const char *namespace, *name;
    bool keeps_remote, keeps_timeline;

    unsigned kinds;              /* the KIND_BITs that the input covers */
    bool once;                   /* so no write is ever seen to come back */
    const struct preset *preset; /* that the targets job ran with, or NULL */
    struct stream_state stream;
    bool restarting;  /* a run's first listing is under way, so the view is not whole */
    bool catching_up; /* the rows have not been updated since a listing */
    int64_t now_ms;
    unsigned runs, edits;

    struct cluster cluster;
    const struct service *service; /* NULL while there is none */
    bool checked;                  /* it opted in to the targets job */
    bool borrows;                  /* it has service: items */
    struct selector checked_pods;  /* from its selector annotation */
    char *problems;                /* of the last STATUS record, as JSON; or NULL */
    struct document *documents;
    struct source_kind source_kind;
    bool source_kind_stale;
    struct endpoint_history *endpoints;
    struct work_queue dirty; /* those whose rows may have changed */
    struct row *timeline;
    size_t ready_rows;
    int64_t empty_since_ms; /* of a spell with nothing ready that the timeline has, or 0 */
    bool was_ready;
};

/* history.c */
bool history_ignores(const struct history *history, const struct record *record);
void history_update(struct history *history, const struct record *record, int64_t now_ms);
void history_free(struct history *history);

/* edit.c: a sentence, in scratch. */
const char *edit_describe(const cJSON *before, const cJSON *after);

/* published.c */
void published_addresses_update(struct history *history, const struct record *record,
                                const struct identity *id);
struct source_kind published_source_kind(const struct history *history);
void published_addresses_free(struct history *history);

/* reasons.c: the endpoint's rows as of now, in scratch. */
struct row *reasons_draft(const struct history *history, const struct endpoint_history *endpoint);

/* Why a row that the endpoint had is no more. */
const char *reasons_for_going(const struct history *history,
                              const struct endpoint_history *endpoint);

/* endpoints.c */
struct endpoint_history *history_endpoint(struct history *history, const char *name, bool is_pod);
void history_mark_dirty(struct history *history, struct endpoint_history *endpoint);
void claim_free(struct check_result *claim);

/* rows.c */
void rows_touch_all(struct history *history);
void rows_update(struct history *history); /* between changes: brings the rows up to date */
void rows_log_event(struct history *history, const char *reason, const char *detail);
void rows_free(struct history *history);

#endif
