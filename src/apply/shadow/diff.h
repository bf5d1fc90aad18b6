/* What slices or an Endpoints object mean to their readers, as sentences. The names of slices, the
 * order of anything, the packing and duplicates leave no trace. */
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

/* For any other kind, the one sentence is the write that is due. */
struct group_diff diff_group(const struct slice_group *group);

#endif
