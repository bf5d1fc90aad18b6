/* Copies the wanted fields of an object in one pass, and builds nothing for the rest. */
#ifndef JSON_FILTER_H
#define JSON_FILTER_H

#include "json/json.h"
#include "json/scan.h"

enum field_rule {
    FIELD_KEEP,
    FIELD_DROP,
    FIELD_IGNORE, /* dropped, but the object counts as whole, since an update keeps it */
    FIELD_MASK,   /* only its presence is kept, or its value if that is "", "true" or "false" */
};

#define MASKED_VALUE "(not recorded)"

/* A list ends with a row that has no name, whose rule covers every other member. */
struct field {
    const char *name; /* a trailing * matches any ending */
    enum field_rule rule;
    const struct field *inner; /* for an object, or each element of an array; NULL keeps it all */
    const char *only_type;     /* keeps only the elements of this "type" */
    bool (*keeps)(struct span key); /* only in a last row: keeps some members despite the rule */
    /* In a last row, appends further members, which it works out from the whole object. */
    void (*derive)(const cJSON *object, struct buf *out);
};

struct filter {
    const char *api_version, *kind; /* written first: the items of a listing lack them */
    const struct field *fields;
};

/* Appends the object at the cursor, on one line. Reports whether it is still whole enough to build
 * an update on. Malformed text shows as s->problem, and leaves a fragment in out. */
bool filter_object(struct scan *s, const struct filter *trim, struct buf *out);

#endif
