/* The replicas together: which of them run, which one leads, and its writes on their way to the API
 * server. The Lease goes to a replica at random, however few targets that one can reach. */
#ifndef SIMULATION_ENDPIPE_DEPLOYMENT_H
#define SIMULATION_ENDPIPE_DEPLOYMENT_H

#include "replica.h"

enum { MAX_WRITE_DELAY_MS = 10 * SECOND_MS };

/* What the scripts may set. */
struct deployment {
    uint64_t allowed; /* by the --allow of a replica that starts from now on */
    int64_t writes_slow_until_ms, writes_lost_until_ms;
    int64_t crashes_until_ms; /* the leader crashes once a slice has been written */
};

extern struct deployment deployment;

void deployment_begin(void);
void deployment_end(void);
void deployment_tick(void);

/* NULL while nobody holds the Lease. */
struct replica *deployment_leader(void);

void deployment_restart(struct replica *replica, int64_t down_ms);
void deployment_hand_over(void);

/* Whether both replicas run, one leads, and no write is on its way. */
bool deployment_is_whole(void);

#endif
