/* How k8s-apply ends: first the writes end, and then the Lease is released.
 *
 *     RUNNING --the input ended well--> DRAINING: every write is seen through ---+
 *        |                                 | a signal                            |
 *        +--a signal, or a failed input--> HURRYING: writes get a moment more ---+--> RELEASING -->
 * exit */
#ifndef APPLY_SHUTDOWN_H
#define APPLY_SHUTDOWN_H

#include "apply/state/store.h"

void shutdown_init(struct store *store);

/* Sees every write through. A failure to write is then the run's. */
void shutdown_drain(int status);

/* The input has failed. */
void shutdown_hurry(int status);

/* A stage was told to stop: gives up every want, and withdraws ephemeral objects. */
void shutdown_stop(int status);

bool shutdown_has_begun(void);
bool shutdown_is_by_signal(void);

/* Whether nothing more may be written. */
bool shutdown_is_releasing(void);

/* Takes the next step, which may be to exit. Call at the end of each turn. */
void shutdown_turn(void);

#endif
