/* The model API server. It keeps every version of every object, of any kind, in one log. */
#ifndef SIMULATION_WORLD_CLUSTER_H
#define SIMULATION_WORLD_CLUSTER_H

#include "k8s/object.h"
#include "k8s/stamp.h"
#include "network.h"

enum { MAX_OBJECTS = 64, MAX_VERSIONS = 2048 };

/* The Service that the histories are about, and where endpipe itself runs. */
#define NAMESPACE "shop"
#define SERVICE "db"
#define OWN_NAMESPACE "endpipe"

/* What one or more slices list. */
struct endpoints {
    uint64_t listed, ready, repeated;
};

struct version {
    struct object *object;
    int number;                     /* its resourceVersion, which is its place in the log, from 1 */
    const struct version *previous; /* of the same object, or NULL */
    int64_t written_ms;
    bool is_creation, is_deletion;
    char *text;
    int uid, owner_uid; /* the second is 0 if it has no owner */
    struct stamp stamp;
    struct endpoints endpoints;
};

struct object {
    int index;
    enum kind kind;
    char *namespace, *name;
    bool is_service_slice;        /* it is a slice of SERVICE */
    const struct version *latest; /* NULL if it has never existed */
};

struct cluster_state {
    struct object objects[MAX_OBJECTS];
    int object_count;
    struct version *log[MAX_VERSIONS + 1];
    int version;                /* the number of the latest */
    int latest_of[KIND_COUNT];  /* the same for each kind */
    struct endpoints published; /* by all of SERVICE's slices */
};

extern struct cluster_state api;

#define FOR_EACH_OBJECT(each)                                                                      \
    for (struct object * (each) = api.objects; (each) < api.objects + api.object_count; (each)++)

/* Empties the API server. */
void cluster_clear(void);

/* The place of an object, whether or not it exists. */
struct object *cluster_object(enum kind kind, const char *namespace, const char *name);

static inline bool exists(const struct version *version)
{
    return version && !version->is_deletion;
}

/* Creates or replaces an object, and adds its uid and its resourceVersion to the manifest. */
void cluster_put(struct object *object, cJSON *manifest);
void cluster_delete(struct object *object);

/* Whether the object exists, and its owner has gone. */
bool is_orphan(const struct version *version);

/* Deletes the orphans. Returns whether there were any. */
bool cluster_collect_garbage(void);

/* Of a slice or an Endpoints object. */
struct endpoints endpoints_in(const cJSON *manifest);
void endpoints_add(struct endpoints *sum, struct endpoints more);

#endif
