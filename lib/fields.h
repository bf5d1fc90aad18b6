/* The one table of the fields that leave k8s-watch. A job that needs another field adds it here. */
#ifndef FIELDS_H
#define FIELDS_H

#include "kinds.h"

enum field_rule {
    FIELD_KEEP,
    FIELD_DROP,
    FIELD_IGNORE, /* dropped, but the object still counts as whole: an update leaves it alone */
};

/* A list ends with a row that has no name, whose rule covers every other member. */
struct field {
    const char *name; /* a trailing * matches any ending */
    enum field_rule rule;
    const struct field *inner; /* for an object, or each element of an array; NULL keeps it all */
    const char *only_type;     /* keeps only the elements of this "type" */
};

const struct field *fields_of(enum kind kind);

/* Keeps everything. */
extern const struct field fields_raw[];

#endif
