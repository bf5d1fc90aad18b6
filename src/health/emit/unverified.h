/* The warning for a profile whose secrets may not go to the servers that need them. */
#ifndef HEALTH_EMIT_UNVERIFIED_H
#define HEALTH_EMIT_UNVERIFIED_H

#include "health/sources/group.h"

/* A sentence in scratch, with the lines to add to the profile; or NULL if no server needs them.
 * The Sentinels may be NULL. */
const char *unverified_warning(const struct group *targets, const struct group *sentinels);

#endif
