/* ep-health --once TARGET...: the same checks with no cluster, and a table for people. */
#ifndef BYHAND_H
#define BYHAND_H

#include "opts.h"
#include "pools.h"

extern const struct opt byhand_options[];

_Noreturn void byhand_run(struct pools *pools, struct operands targets);

#endif
