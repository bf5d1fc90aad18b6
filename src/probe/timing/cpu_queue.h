/* Shares the prober's CPU out. While there is enough, each step of a probe is taken at once.
 * Otherwise steps wait in a fair queue, and their owners are charged the CPU time that they take.
 */
#ifndef PROBE_CPU_QUEUE_H
#define PROBE_CPU_QUEUE_H

#include "base/fair_queue.h"

/* Steps are added to it, and removed from it, directly. */
extern struct fair_queue cpu_queue;

/* Whether a step may be taken now, without queueing. */
bool cpu_is_free(void);

/* Takes queued steps for a few milliseconds. Call last in each turn of the loop. */
void cpu_queue_run(void (*take_step)(struct fair_item *step));

/* A clock that runs only while queued steps are taken, and so ignores a pause of the process. */
int64_t cpu_queue_busy_ms(void);

#endif
