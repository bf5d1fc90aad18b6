/* Decides which backends' open connections are known to be wrong, once it is known which are
 * ready. */
#ifndef HEALTH_DECIDE_CLOSING_H
#define HEALTH_DECIDE_CLOSING_H

#include "health/decide/decide.h"

void closing_decide(const struct check *settings, const struct observations *all,
                    struct choice *choices);

#endif
