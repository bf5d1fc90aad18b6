/* How k8s-apply ends: it finishes its writes, releases the Lease, and exits.
 *
 *     RUNNING --the input ended well--> DRAINING: every write is finished -------+
 *        |                                 | a signal                            |
 *        +--a signal, or a failed input--> HURRYING: writes get a moment more ---+--> RELEASING */
#ifndef APPLY_SHUTDOWN_H
#define APPLY_SHUTDOWN_H

#include "apply/state/store.h"

void shutdown_init(struct store *store);

/* Finishes every pending write. If one fails for good, so does the run. */
void shutdown_drain(int status);

/* The input has failed: pending writes get only a moment more. */
void shutdown_hurry(int status);

/* A stage was told to stop: drops every desired state, and deletes the ephemeral objects. */
void shutdown_stop(int status);

bool shutdown_has_begun(void);
bool shutdown_is_by_signal(void);

/* Whether nothing more may be written. */
bool shutdown_is_releasing(void);

/* Takes the next step, which may be to exit. Call at the end of each turn. */
void shutdown_turn(void);

#endif
