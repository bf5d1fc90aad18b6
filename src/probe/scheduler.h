/* Decides when each address is probed, and prints each result.
 *
 * A probe passes up to three fair queues. An address's first probe waits for the pacer. Every probe
 * then waits for a place, of which --max-probes sets the number. Last, each step of the probe waits
 * for the CPU. */
#ifndef PROBE_SCHEDULER_H
#define PROBE_SCHEDULER_H

#include "prober_api/messages.h"

/* Raises the limit on descriptors. Call first, once the options are read. */
void scheduler_init(void);

/* Fails on settings that cannot be read. */
bool scheduler_add(const struct probe_request *request, struct error *err);

/* Does nothing if no probe has this id. */
void scheduler_remove(int64_t id);

/* Brings the next probe forward, to interval_ms after the last one was due. Does nothing if the
 * next probe is due sooner than that, or has begun. */
void scheduler_hurry(int64_t id, int64_t interval_ms);

/* Starts and continues the probes whose turn has come. Call after each turn of the loop. */
void scheduler_run(void);

/* How many addresses have yet to get their first result. */
size_t scheduler_unanswered(void);

#endif
