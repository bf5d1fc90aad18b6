/* Shares the prober's CPU fairly among tenants. While there is enough CPU, each step of a probe
 * runs at once. Otherwise the steps wait in a fair queue, and each step's group is charged the CPU
 * time that the step takes. */
#ifndef PROBE_CPU_QUEUE_H
#define PROBE_CPU_QUEUE_H

#include "base/fair_queue.h"

/* The caller adds and removes steps with fair_add and fair_remove. */
extern struct fair_queue cpu_queue;

/* Whether a step may be taken now, without queueing. */
bool cpu_is_free(void);

/* Takes queued steps for a few milliseconds. Call last in each turn of the loop. */
void cpu_queue_run(void (*take_step)(struct fair_item *step));

/* A clock that advances only while steps wait for the CPU. It measures how long other probes have
 * delayed a step, and ignores a pause of the whole process. */
int64_t cpu_queue_busy_ms(void);

#endif
