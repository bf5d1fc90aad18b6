/* ep-health as a stage: passes its input on, and adds its own records between the changes. */
#ifndef STREAM_H
#define STREAM_H

#include "pools.h"

_Noreturn void stream_run(struct pools *pools);

#endif
