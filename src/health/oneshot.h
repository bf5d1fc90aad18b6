/* ep-health --once TARGET...: the same checks with no cluster, and a table for people. */
#ifndef HEALTH_ONESHOT_H
#define HEALTH_ONESHOT_H

#include "health/state/service.h"

extern const struct opt oneshot_options[];

_Noreturn void oneshot_run(struct services *services, struct operands targets);

#endif
