/* Compares the wanted and the live slices or Endpoints by their meaning. Each side is described as
 * a set of sentences, which do not depend on the slices' names, on any order, on the packing, or on
 * duplicates. */
#ifndef APPLY_SHADOW_DIFF_H
#define APPLY_SHADOW_DIFF_H

#include "apply/state/slice_group.h"

/* Sorted, each once, in scratch. */
struct sentences {
    const char **items;
    size_t count, room;
};

/* The sentences that hold on one side only. */
struct group_diff {
    struct sentences wanted, live;
};

/* For an object that lists no endpoints, the only sentence is the name of the write that it
 * needs. */
struct group_diff diff_group(const struct slice_group *group);

#endif
