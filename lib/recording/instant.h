/* The instant of a recording that a user's --at names. */
#ifndef RECORDING_INSTANT_H
#define RECORDING_INSTANT_H

#include <stdint.h>

#include "base/diag.h"

/* Parses a time for the recording at this path. A time with no date means its latest occurrence
 * that is not in the future, and is at most an hour after the recording's end. */
bool instant_parse(const char *text, const char *path, int64_t *ms, struct error *err);

#endif
