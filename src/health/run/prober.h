/* ep-probe, or the operator's own prober, as a child process. It is trusted only to answer what it
 * was asked. If it dies or hangs it is started again, and meanwhile no verdict changes. */
#ifndef HEALTH_RUN_PROBER_H
#define HEALTH_RUN_PROBER_H

#include "health/monitor.h"

extern const struct opt prober_command_options[];

/* Exits if ep-probe refuses its options. The prober that does the work is started only when it is
 * first needed. */
void prober_init(struct monitor *monitor);

/* Sends what has been asked. Call after each flush. */
void prober_send(void);

#endif
