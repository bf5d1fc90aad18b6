/* The instant of a recording that a user's --at names. */
#ifndef RECORDING_INSTANT_H
#define RECORDING_INSTANT_H

#include <stdint.h>

#include "base/diag.h"

/* A time of day is the latest that is not in the future, and at most an hour after the end of the
 * recording at this path. */
bool instant_parse(const char *text, const char *path, int64_t *ms, struct error *err);

#endif
