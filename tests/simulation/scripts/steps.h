/* The steps that the scripts have in common: what people and failover managers do to servers. */
#ifndef SIMULATION_SCRIPTS_STEPS_H
#define SIMULATION_SCRIPTS_STEPS_H

#include "../world/manifests.h"
#include "../world/servers.h"
#include "run.h"
#include "troubles.h"

/* The server that the people in the story regard as the primary. */
extern int true_primary;

/* Any server but the true primary and this one, which may be NOBODY. NOBODY if there is none. */
int draw_other_than(int server);

/* The server stops or falls silent, and Kubernetes may notice that of its pod. */
void fail_server(int server);

/* The server runs again, in whatever role it had. Its pod may be a new one, at a new address. */
void revive_server(int server);

void set_drained(uint64_t drained);

/* Makes a claimant the true primary, and has the Sentinels or the moving name say so. */
void appoint(int server);

/* Every server that runs, but for these, follows the true primary. */
void repoint_replicas(uint64_t except);

void expect_true_primary(enum invariant invariant);

/* The owner runs the command from the leader's latest Event, after which one of these claimants
 * must be served. That one becomes the true primary. */
void accept_from_event(uint64_t claimants);

/* The server for which the owner last did so, or NOBODY. */
int accepted_server(void);

/* Ends an episode: every server runs, and the Service must then be as its policies say. */
void restore_order(void);

void expect_pool(enum invariant invariant);

void steps_begin(void);

#endif
