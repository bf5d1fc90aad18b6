/* Shadow mode, for running beside another controller. It writes nothing, and reports each
 * difference in meaning between the cluster and the desired state that has lasted for --settle. */
#ifndef APPLY_SHADOW_SHADOW_H
#define APPLY_SHADOW_SHADOW_H

#include "apply/observe/stats.h"
#include "base/opts.h"

extern const struct opt shadow_options[];

bool shadow_is_asked_for(bool dry_run);

/* Keeps the pointer. */
const struct observer *shadow_observer(const struct stats *stats);

/* True once --shadow-once has its answer. */
bool shadow_is_done(void);

/* Call when the input has ended. Reports every difference that is left, since none can settle any
 * more. */
void shadow_conclude(void);

/* How many Services and other objects are reported as differing now. */
size_t shadow_differences(void);

#endif
