/* Whether a live object already matches its desired state. */
#ifndef APPLY_PLAN_COMPARE_H
#define APPLY_PLAN_COMPARE_H

#include "apply/state/object_state.h"

/* An APPLY replaces the labels, the owners and each top-level field that it gives, and sets its
 * annotations. Absent, null and empty fields are equal. */
bool compare_applied(enum kind kind, const struct desired *want, const struct manifest *wanted,
                     const struct manifest *live);

/* Whether the merge patch would change nothing. */
bool compare_patched(const cJSON *patch, const cJSON *live);

/* Whether the annotation is written only along with other changes. Each write sets or removes such
 * an annotation as wanted, but a difference in it causes no write. These are the trigger time, the
 * reasons why endpoints are not ready, the stamp, and the copy of the memory on slices and
 * Endpoints. */
bool annotation_rides_along(enum kind kind, const char *key);

/* Whether an APPLY that does not set this annotation removes it from the live object. */
bool desired_drops_annotation(const struct desired *want, const char *key);

#endif
