/* Turns what changed in a layout into APPLY, REMOVE and RELEASE records. */
#ifndef SLICES_EMIT_H
#define SLICES_EMIT_H

#include "slices/slice_set.h"

void slice_set_emit(struct slice_set *slice_set);

/* Stops managing a slice, and leaves it in the cluster. */
void slice_release(struct slice *slice);

/* Whether the live slice is the result of one of our own recent writes. */
bool slice_is_own_write(const struct slice *slice);

#endif
