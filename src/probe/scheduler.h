/* Decides when each address is probed, and prints each result. */
#ifndef PROBE_SCHEDULER_H
#define PROBE_SCHEDULER_H

#include "check/messages.h"

/* Fails on settings that cannot be read. */
bool scheduler_add(const struct probe_request *request, struct error *err);

/* Does nothing if no probe has this id. */
void scheduler_remove(int64_t id);

/* Starts the probes that were waiting for others to end. Call after each turn of the loop. */
void scheduler_admit(void);

/* How many addresses have yet to get their first result. */
size_t scheduler_unanswered(void);

#endif
