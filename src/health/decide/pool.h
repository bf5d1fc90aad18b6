/* The policies for a Service of which several servers may be ready. */
#ifndef HEALTH_DECIDE_POOL_H
#define HEALTH_DECIDE_POOL_H

#include "health/decide/decide.h"

/* The caller passes choices that are all 0. The first round lasts until every target has been
 * probed once. */
void pool_decide(const struct check *settings, const struct observations *all, bool is_first_round,
                 struct choice *choices);

#endif
