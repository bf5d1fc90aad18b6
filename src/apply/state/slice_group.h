/* Objects whose writes are ordered and compared together: the slices of one Service. Any other
 * object is a group of one. An object is in a group for as long as it has a desired state. */
#ifndef APPLY_STATE_SLICE_GROUP_H
#define APPLY_STATE_SLICE_GROUP_H

#include "apply/state/object_state.h"

struct slice_group {
    UT_hash_handle hh;
    struct object_state *items; /* linked by next_in_group */
    size_t count;
    uint64_t version;    /* changes whenever one of the objects does */
    const char *service; /* the Service's name, or NULL if these are not slices */
    char key[];          /* namespace/service, or the object's key */
};

/* Starts as { 0 }. */
struct slice_groups {
    struct slice_group *table;
    uint64_t versions;
};

/* Whether the object is still in the right group, given its desired and live states. */
bool slice_group_fits(const struct object_state *item);

void slice_group_join(struct slice_groups *slice_groups, struct object_state *item);
void slice_group_leave(struct slice_groups *slice_groups, struct object_state *item);
void slice_group_changed(struct slice_groups *slice_groups, struct slice_group *group);

/* The Service that a slice stands for. Any other object, Endpoints included, gives its own name. */
const char *object_service_name(const struct object_state *item);

const struct slice_group *slice_group_find(const struct slice_groups *slice_groups,
                                           const char *key);

#endif
