/* Decides when each address is probed, and prints each result.
 *
 * A probe passes up to three fair queues. An address's first probe waits for the pacer. Each probe
 * waits for a place among those in flight, and each of its steps for the CPU. */
#ifndef PROBE_SCHEDULER_H
#define PROBE_SCHEDULER_H

#include "prober_api/messages.h"

/* Raises the limit on descriptors. Call first, once the options are read. */
void scheduler_init(void);

/* Fails on settings that cannot be read. */
bool scheduler_add(const struct probe_request *request, struct error *err);

/* Does nothing if no probe has this id. */
void scheduler_remove(int64_t id);

/* The next probe begins that long after the last was due, unless it is due sooner or under way. */
void scheduler_hurry(int64_t id, int64_t interval_ms);

/* Starts and continues the probes whose turn has come. Call after each turn of the loop. */
void scheduler_run(void);

/* How many addresses have yet to get their first result. */
size_t scheduler_unanswered(void);

#endif
