/* Copies the wanted fields of an object in one pass, and builds nothing for the rest. */
#ifndef TRIM_H
#define TRIM_H

#include "fields.h"
#include "scan.h"

struct trim {
    const char *api_version, *kind; /* written first: the items of a listing lack them */
    const struct field *fields;
};

/* Appends the object at the cursor, on one line. Reports whether it is still whole enough to build
 * an update on. Malformed text shows as s->problem, and leaves a fragment in out. */
bool trim_object(struct scan *s, const struct trim *trim, struct buf *out);

#endif
