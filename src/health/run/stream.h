/* ep-health as a stage: passes its input on, and adds its own records between the changes. */
#ifndef HEALTH_RUN_STREAM_H
#define HEALTH_RUN_STREAM_H

#include "health/run/recording.h"

/* The observations come from the recording, or from the prober if that is NULL. */
_Noreturn void stream_run(struct monitor *core, struct recorded_results *results,
                          const struct opt *options);

#endif
