/* All that a stream tells about one Service, and the rows that follow from it. dossier.c takes in
 * the records, listings.c the slices and Endpoints, reasons.c judges a pod or target, and rows.c
 * keeps track of when its rows change. No I/O, and no clock. */
#ifndef DOSSIER_H
#define DOSSIER_H

#include "compute/cluster.h"
#include "compute/targets_request.h"
#include "record.h"

enum presence { PRESENCE_UNKNOWN, PRESENCE_ABSENT, PRESENCE_NOT_READY, PRESENCE_READY };

enum side { SIDE_WANTED, SIDE_CONFIRMED, SIDES };

#define REASON_REGISTERED "self-registered"

/* One line of an answer. In a subject or the timeline it owns its texts; a draft borrows them. */
struct row {
    struct row *prev, *next;
    char *name;    /* the pod, or the target as listed */
    char *address; /* "" if it has none */
    int32_t port;  /* a target's own, or 0 */
    enum presence presence[SIDES];
    char *reason, *detail;
    int64_t since_ms; /* of this wanted state and reason; 0 if unknown */
    bool exact;       /* or else it was already so at since_ms */
    bool is_pod;
    bool remote; /* a pod that is not even nearly selected */
    bool gone;   /* nothing speaks of it any more */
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
    struct listing *listings[SIDES];
    uint64_t version; /* of the live object */
    unsigned wants;   /* since the last write */
    char *failure;    /* why the last write failed, or NULL */
    bool refused;     /* and the server meant it */
};

/* An address in a document. */
struct listing {
    struct listing *prev, *next, *next_in_document;
    struct subject *subject;
    struct document *document;
    enum side side;
    bool ready;
    int32_t port; /* the first that it is listed with */
    char address[];
};

/* What ep-health said of an endpoint, or else that the annotations list it. */
struct claim {
    struct claim *next;
    char *address, *uid, *target, *reason, *detail;
    int32_t port;
    enum presence presence;
    int64_t time_ms;
    bool probed;  /* it is a VERDICT */
    unsigned era; /* the dossier's: of runs if probed, or else of the Service's edits */
};

/* A pod, an address, or a host name. */
struct subject {
    UT_hash_handle hh;
    struct subject *next_dirty;
    bool is_pod, dirty, resolved;
    struct listing *listings;
    struct claim *claims;
    char *dns_error;
    struct row *rows;
    const char *name;
    char key[];
};

/* Which documents count. */
struct regime {
    enum kind kind;
    bool wants[2]; /* the stream has wants for the Service; by a document's "checked" */
};

/* Starts as { 0 } with the first four members set. */
struct dossier {
    const char *namespace, *name;
    bool keeps_remote, keeps_timeline;

    unsigned kinds;              /* the KIND_BITs that the input covers */
    bool once;                   /* so no write is ever seen to come back */
    const struct preset *preset; /* that the targets job ran with, or NULL */
    bool listing, catching_up;
    int64_t now_ms;
    unsigned runs, edits;

    struct cluster cluster;
    const struct service *service; /* NULL while there is none */
    bool checked;                  /* it opted in to the targets job */
    struct selector checked_pods;  /* from its selector annotation */
    struct document *documents;
    struct regime regime;
    bool regime_stale;
    struct subject *subjects, *dirty;
    struct row *timeline;
};

/* dossier.c */
bool dossier_ignores(const struct dossier *dossier, const struct record *record);
void dossier_take(struct dossier *dossier, const struct record *record, int64_t now_ms);
void dossier_free(struct dossier *dossier);

/* listings.c */
void listings_take(struct dossier *dossier, const struct record *record, const struct identity *id);
struct regime listings_regime(const struct dossier *dossier);
void listings_free(struct dossier *dossier);

/* reasons.c: the subject's rows as of now, in scratch. */
struct row *reasons_draft(const struct dossier *dossier, const struct subject *subject);

/* Why a row that the subject had is no more. */
const char *reasons_for_going(const struct dossier *dossier, const struct subject *subject);

/* rows.c */
struct subject *subject_touch(struct dossier *dossier, const char *name, bool is_pod);
void subject_mark(struct dossier *dossier, struct subject *subject);
void claim_free(struct claim *claim);
void rows_touch_all(struct dossier *dossier);
void rows_settle(struct dossier *dossier); /* between changes: brings the rows up to date */
void rows_note(struct dossier *dossier, const char *reason, const char *detail);
void rows_free(struct dossier *dossier);

#endif
