/* Whether a live object already is what is wanted. */
#ifndef APPLY_PLAN_COMPARE_H
#define APPLY_PLAN_COMPARE_H

#include "apply/state/object_state.h"

/* An APPLY replaces the labels, the owners and each top-level field that it gives, and sets its
 * annotations. Absent, null and empty fields are equal. */
bool compare_applied(enum kind kind, const struct desired *want, const struct manifest *wanted,
                     const struct manifest *live);

/* Whether the merge patch would change nothing. */
bool compare_patched(const cJSON *patch, const cJSON *live);

/* The trigger time, the reasons why endpoints are not ready, the stamp, and the copy of the memory
 * that slices and Endpoints carry. Each write sets or removes them as wanted, but they are no
 * difference, and so cause no write. */
bool annotation_rides_along(enum kind kind, const char *key);

/* Whether an APPLY of this desired state takes the live annotation away, unless it sets it. */
bool desired_drops_annotation(const struct desired *want, const char *key);

#endif
