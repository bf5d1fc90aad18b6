/* Decides which endpoint goes in which slice. */
#ifndef SLICES_LAYOUT_H
#define SLICES_LAYOUT_H

#include "slices/slice_set.h"

void slice_set_lay_out(struct slice_set *slice_set);

#endif
