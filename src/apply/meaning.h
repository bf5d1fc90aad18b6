/* What slices or an Endpoints object mean to their readers, as sentences. The names of slices, the
 * order of anything, the packing and duplicates leave no trace. */
#ifndef MEANING_H
#define MEANING_H

#include "kin.h"

/* Sorted, each once, in scratch. */
struct facts {
    const char **items;
    size_t count, room;
};

/* The facts that hold on one side only. */
struct disagreement {
    struct facts wanted, live;
};

/* For any other kind, the one fact is the write that is due. */
struct disagreement meaning_compare(const struct kin *kin);

#endif
