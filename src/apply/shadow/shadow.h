/* Beside another controller: reports where the cluster differs in meaning from what is wanted, once
 * that very difference has lasted for the settle time. The writer stands by meanwhile. */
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

/* The input is over, so nothing more can settle: reports every difference that is left. */
void shadow_conclude(void);

/* How many Services and other objects are reported as differing now. */
size_t shadow_differences(void);

#endif
