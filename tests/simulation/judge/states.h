/* The invariants about what is published, however it came to be. */
#ifndef SIMULATION_JUDGE_STATES_H
#define SIMULATION_JUDGE_STATES_H

#include "bars.h"

/* What must hold of whatever a replica writes or lets stand. */
void judge_endpoints(const struct replica *replica, struct endpoints endpoints);

/* What must hold once the leader is settled. */
void judge_settled_state(const struct replica *leader);

#endif
