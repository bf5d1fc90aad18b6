/* Why a Service gets no traffic: follows a request from the Service to its workload, its pods and
 * what is published, and back to the client. No I/O, and no clock. Everything is in scratch. */
#ifndef HISTORY_DIAGNOSIS_DIAGNOSIS_H
#define HISTORY_DIAGNOSIS_DIAGNOSIS_H

#include "history/diagnosis/inventory.h"

enum certainty { CERTAIN, SUSPECTED };

/* The same trouble in several objects is one cause, which has the first one's sentence. */
struct cause {
    enum certainty certainty;
    const char *reason;      /* one word */
    const char *kind, *name; /* of the object at fault; a listed address is a "Target" */
    const char *message, *advice;
    const char *summary; /* what like causes share, if it is less than the message */

    struct cause *prev, *next;
    uint64_t likeness;
    cJSON *names; /* of all the objects */
    size_t count;
};

/* What ep-health says of a target or a checked pod. */
struct target_report {
    const char *name, *reason, *detail;
    bool is_pod, is_ready, is_failing;
};

struct target_reports {
    struct target_report *items;
    size_t count;
};

/* An address that is published as ready, and yet gets no traffic. */
struct unreached {
    const char *address, *why;
};

enum verdict_basis {
    BASIS_PUBLISHED,
    BASIS_PODS,      /* the input lacks what is published */
    BASIS_TEMPLATES, /* nothing is deployed yet */
    BASIS_ALIAS,     /* the type is ExternalName */
    BASIS_NONE,
};

struct diagnosis {
    const char *namespace, *name;
    enum verdict_basis basis;
    size_t ready, total; /* endpoints that can take traffic, and all that are meant to */
    const char *verdict; /* one clause */
    struct cause *causes;
    size_t faults, suspicions;
    cJSON *notes;                /* worth knowing, and no warning */
    cJSON *needs;                /* what else a live question should list, as k8s-watch names it */
    struct unreached *unreached; /* sorted by address */
    size_t unreached_count;
};

/* Without reports, the reasons that the slices carry are used. */
struct diagnosis diagnose(const struct inventory *inventory, const struct item *service,
                          struct target_reports reports);

/* NULL unless the address is such a one. */
const struct unreached *diagnosis_unreached(const struct diagnosis *diagnosis, const char *address);

#endif
