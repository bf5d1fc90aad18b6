/* Where results come from: a prober, or a recording. The state asks through this interface, and the
 * source answers later by calling backend_add_result and host_add_lookup. */
#ifndef HEALTH_RESULTS_SOURCE_H
#define HEALTH_RESULTS_SOURCE_H

#include "base/workqueue.h"
#include "check/reason.h"

struct backend;
struct checked_service;
struct host;

/* The source's own note on a backend or host that it was asked about. Starts as { 0 }. */
struct request_slot {
    int64_t id;              /* 0 while nothing is asked */
    int64_t due_ms;          /* when the next result is expected; 0 until the request is sent */
    struct work work;        /* while it waits to be sent */
    unsigned local_failures; /* in a row */
    bool is_lookup;
};

/* To embed in its owner. A source leaves NULL what it has no use for. */
struct result_source {
    /* Keep probing this backend, or resolving this host, until its slot is cancelled. */
    void (*probe)(struct result_source *source, struct backend *backend);
    void (*resolve)(struct result_source *source, struct host *host);
    void (*cancel)(struct result_source *source, struct request_slot *slot);

    /* For a source that already holds the results. The first two are called before a Service is
     * decided, and put them in. */
    void (*load_answers)(struct checked_service *service);
    void (*load_health)(struct checked_service *service);
    bool (*has_begun)(const struct checked_service *service);
    const char *(*detail)(const struct backend *backend, enum reason reason); /* or NULL */
};

#endif
