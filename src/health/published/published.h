/* What is published for one Service: a summary of its live slices, its Endpoints object, and the
 * Lease that keeps its memory. */
#ifndef HEALTH_PUBLISHED_PUBLISHED_H
#define HEALTH_PUBLISHED_PUBLISHED_H

#include "health/published/gist.h"
#include "health/spec/port_set.h"
#include "k8s/connections.h"
#include "k8s/object.h"
#include "k8s/stamp.h"

/* Keeps the addresses of host names through a restart. */
#define ANNOTATION_RESOLVED OUR_PREFIX "resolved"

/* A PostgreSQL cluster, and the timeline of its last primary. It is a small part of the memory. */
#define ANNOTATION_PRIMARY OUR_PREFIX "primary"

struct published_endpoint {
    uint64_t key; /* a hash of its address and its pod */
    struct port_set *ports;
    bool ready, serving;
    enum connections connections;
};

struct published_object {
    UT_hash_handle hh;                    /* among those of all Services */
    struct published_object *prev, *next; /* among those of one */
    struct published *list;
    enum kind kind;
    char *uid, *owner_uid;
    char *answers; /* the value of ANNOTATION_RESOLVED, or NULL */
    struct gist gist;
    struct stamp stamp;
    int64_t highest_number; /* of any stamp that it has had; a lower stamp marks an old copy */
    bool is_news;           /* its stamp has a higher number than any earlier version's */
    bool is_ours, has_job, is_enabled, notes_drained;
    struct published_endpoint *endpoints; /* sorted by key */
    size_t endpoint_count;
    char key[];
};

/* Starts as { 0 }. */
struct published {
    struct published_object *objects;
    struct port_set *port_sets;
    /* The highest stamp number of the deleted slices, which someone could restore. */
    int64_t highest_gone;
};

/* The name of the Service that a slice, an Endpoints object or a Lease stands for, as
 * NAMESPACE/NAME in scratch. NULL if there is none. */
const char *published_service_key(const struct identity *id, const cJSON *json);

/* The table holds the objects of all Services. published_add replaces the object's earlier version.
 * If that version belonged to another Service, the caller must remove it first. */
struct published_object *published_find(struct published_object *table, const struct identity *id);
struct published_object *published_add(struct published_object **table, struct published *list,
                                       const struct identity *id, const cJSON *json,
                                       const char *manager);
void published_remove(struct published_object **table, struct published_object *object);

/* The objects whose endpoints count for a Service. Those that an earlier Service of the same name
 * left behind do not count. */
struct published_scope {
    const struct published *list;
    const char *owner_uid;
    enum kind kind; /* its slices; failing those, the Endpoints that it is to take over */
};

struct published_scope published_scope(const struct published *list, const char *owner_uid,
                                       bool wants_endpoints);
bool published_scope_has(struct published_scope scope, const struct published_object *object);

/* Whether a scope has any object, and whether one of them lists a ready endpoint or is an old
 * copy. */
struct published_summary {
    bool exists, has_ready, has_old_copy, notes_drained;
    const char *answers; /* or NULL */
};

struct published_summary published_summary(struct published_scope scope);

/* Whether the slices together have these reasons, and each has these problems. True if there is no
 * slice. */
bool published_has_gist(struct published_scope scope, struct gist gist);

struct published_state {
    bool listed, ready;
    bool serving; /* it is serving, or is drained and healthy */
    enum connections connections;
    uint64_t series; /* the series of the decision that wrote its object */
};

/* The uid is that of the endpoint's pod or Node, or NULL. */
struct published_state published_state(struct published_scope scope, const struct ip *addr,
                                       const char *uid, struct ports ports);

/* Counts the endpoint as not ready in every object that has been seen so far. */
void published_withdraw(struct published *list, const struct ip *addr, const char *uid);

/* NULL if the Service has no live object of that kind. */
const struct published_object *published_of_kind(const struct published *list, enum kind kind);

#endif
