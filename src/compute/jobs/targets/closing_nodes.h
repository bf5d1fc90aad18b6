/* Whether the nodes can close connections, judging by the Leases that ep-disconnect renews.
 * targets/on_down.h describes those Leases. */
#ifndef COMPUTE_JOBS_TARGETS_CLOSING_NODES_H
#define COMPUTE_JOBS_TARGETS_CLOSING_NODES_H

#include "compute/jobs/targets/memory_leases.h"
#include "targets/annotations.h"

struct node_lease {
    int64_t renewed_ms, duration_ms; /* both 0 if there is no such Lease */
    bool was_just_renewed;           /* since the last closing_nodes_set_time */
};

/* Starts as { 0 } with the first member set. */
struct closing_nodes {
    const struct memory_leases *leases;
    struct node_lease covered, uncovered;
    char *why_uncovered, *unready_daemon_set;
    int64_t now_ms;
    char *obstacle; /* why connections cannot be closed; NULL if they can, or if unknown */
};

/* Call with every Lease. Those of other programs are ignored. */
void closing_nodes_update(struct closing_nodes *nodes, const struct change *change);

void closing_nodes_set_time(struct closing_nodes *nodes, int64_t unix_ms);

/* Judges the Leases, and returns whether the obstacle has changed. */
bool closing_nodes_review(struct closing_nodes *nodes);

/* For a Service that asks for its connections to be closed: adds the problem CannotClose to the
 * request if there is an obstacle. */
void closing_nodes_note(const struct closing_nodes *nodes, struct request *request);

void closing_nodes_free(struct closing_nodes *nodes);

#endif
