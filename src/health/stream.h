/* ep-health as a stage: passes its input on, and adds its own records between the changes. */
#ifndef HEALTH_STREAM_H
#define HEALTH_STREAM_H

#include "health/results/recording.h"

/* The results come from the recording, or from the prober if that is NULL. */
_Noreturn void stream_run(struct services *services, struct recording *recording,
                          const struct opt *options);

#endif
