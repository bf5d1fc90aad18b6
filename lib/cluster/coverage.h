/* Whether a stream holds all the objects of a kind in a namespace. Where it does not, a missing
 * object proves nothing. */
#ifndef CLUSTER_COVERAGE_H
#define CLUSTER_COVERAGE_H

#include "k8s/object.h"

enum coverage_state {
    COVERAGE_KNOWN,     /* they have been listed */
    COVERAGE_PENDING,   /* a watch on demand is starting */
    COVERAGE_FORBIDDEN, /* the API server refuses that watch */
    COVERAGE_UNWATCHED, /* START names no such resource */
};

struct coverage {
    enum coverage_state state;
    const char *reason; /* if forbidden, names the permission; borrowed until the next update */
};

/* Starts as { 0 }, which knows everything, as befits a stream that names no resources. */
struct coverage_map {
    bool has_resources;
    struct coverage_entry *watched, *gaps;
};

/* Takes the resources of START, which may be NULL. */
void coverage_start(struct coverage_map *map, const cJSON *resources);

/* Takes the members of a GAP or RESUMED record, and reports whether any answer has changed. The
 * ordinary gap of a lost connection changes none. */
bool coverage_update(struct coverage_map *map, const cJSON *members, bool resumed);

/* The namespace is ignored for a kind that has none. */
struct coverage coverage_of(const struct coverage_map *map, enum kind kind, const char *namespace);

void coverage_free(struct coverage_map *map);

#endif
