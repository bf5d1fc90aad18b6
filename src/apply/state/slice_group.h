/* Objects that are judged together: the slices of one Service. Any other object is a group of one.
 * An object is in a group for as long as something is wanted of it. */
#ifndef APPLY_STATE_SLICE_GROUP_H
#define APPLY_STATE_SLICE_GROUP_H

#include "apply/state/object_state.h"

struct slice_group {
    UT_hash_handle hh;
    struct object_state *items; /* linked by next_in_group */
    size_t count;
    uint64_t version;    /* never the same after a change to any of them */
    const char *service; /* its name, or NULL if these are not a Service's slices */
    char key[];          /* namespace/service, or the object's key */
};

/* Starts as { 0 }. */
struct slice_groups {
    struct slice_group *table;
    uint64_t versions;
};

/* Whether the object belongs where it is, given what is now wanted and known of it. */
bool slice_group_fits(const struct object_state *item);

void slice_group_join(struct slice_groups *slice_groups, struct object_state *item);
void slice_group_leave(struct slice_groups *slice_groups, struct object_state *item);
void slice_group_changed(struct slice_groups *slice_groups, struct slice_group *group);

/* The Service that a slice stands for. Any other object, Endpoints included, gives its own name. */
const char *object_service_name(const struct object_state *item);

const struct slice_group *slice_group_find(const struct slice_groups *slice_groups,
                                           const char *key);

#endif
