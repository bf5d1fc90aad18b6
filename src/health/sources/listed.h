/* The backends that a list gives: by address, by host name or by SRV name. */
#ifndef HEALTH_SOURCES_LISTED_H
#define HEALTH_SOURCES_LISTED_H

#include "health/sources/backends.h"
#include "health/sources/names.h"

struct listed_outcome {
    bool overflows; /* there are more addresses than the limit */
    bool has_backups;
};

/* Replaces all listings that come from the list. If there are more addresses than the limit, those
 * that are published are preferred. */
struct listed_outcome listed_set(struct backends *backends, const struct group_spec *spec,
                                 const struct names *names, struct published_scope published);

#endif
