/* ep-health --once TARGET...: the same checks with no cluster, and a table for people. */
#ifndef HEALTH_RUN_ONESHOT_H
#define HEALTH_RUN_ONESHOT_H

#include "health/monitor.h"

extern const struct opt oneshot_options[];

_Noreturn void oneshot_run(struct monitor *core, struct operands targets);

#endif
