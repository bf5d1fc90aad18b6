/* Whether a live object already is what is wanted. */
#ifndef COMPARE_H
#define COMPARE_H

#include "item.h"

/* An APPLY replaces the labels, the owners and each top-level field that it gives, and sets its
 * annotations. Absent, null and empty fields are equal; the trigger time never counts. */
bool compare_applied(enum kind kind, const struct want *want, const struct doc *wanted,
                     const struct doc *live);

/* Whether the merge patch would change nothing. */
bool compare_patched(const cJSON *patch, const cJSON *live);

/* Whether an APPLY of this want takes the live annotation away, unless it sets it. */
bool want_drops_annotation(const struct want *want, const char *key);

#endif
