/* The Services and slices of the cluster, kept to answer two questions about a flow: through which
 * Service does it go, and what do that Service's slices say of its backend? */
#ifndef DISCONNECT_CATALOG_H
#define DISCONNECT_CATALOG_H

#include "disconnect/flow.h"
#include "stream/record.h"

/* Where slices disagree about a backend, the state that comes last in this list wins. */
enum backend_state {
    BACKEND_GONE,        /* the Service has slices, and none lists it */
    BACKEND_NOT_SERVING, /* a slice says that its connections are to be closed */
    BACKEND_SPARED,      /* its connections are not known to be wrong */
};

/* Starts as { 0 }. */
struct catalog {
    struct catalog_service *services;
    struct catalog_slice *slices;
    struct frontend *frontends;
    size_t closing_count; /* Services with on-down: close, written or implied */
};

/* Takes an ADDED, MODIFIED or DELETED record, and returns whether it concerns a Service with
 * on-down: close. Fills warning if the Service has a new mistake in that annotation. */
bool catalog_update(struct catalog *catalog, const struct record *record, int64_t now_ms,
                    struct error *warning);

/* Borrows from the catalog, until its next update. */
struct flow_match {
    const char *namespace, *name;
    int64_t changed_ms;       /* the last event of the Service or of its slices */
    int64_t slice_deleted_ms; /* when the Service last lost a slice, or 0 */
    enum backend_state state;
};

/* False unless the flow goes through a Service with on-down: close. Where several Services use
 * one address and port, all must have that setting, and any of them can spare a backend. */
bool catalog_match(const struct catalog *catalog, const struct flow *flow,
                   struct flow_match *match);

void catalog_free(struct catalog *catalog);

#endif
