/* Lets time pass, while clients write and the judge watches. Once a history has failed, no more
 * time passes, so a script needs no test of its own for that. */
#ifndef SIMULATION_SCRIPTS_RUN_H
#define SIMULATION_SCRIPTS_RUN_H

#include "../history.h"

struct clients {
    bool are_idle, are_paused;

    /* The script vouches that endpipe is shown all that it needs to keep every write safe. */
    bool must_lose_nothing;
};

extern struct clients clients;

void run_for(int64_t least_ms, int64_t most_ms);

/* Runs until every trouble is over, both replicas run, and no write is on its way. */
void await_end_of_troubles(void);

/* Runs until the troubles are over, and then until all is calm and the expectation is met. If that
 * takes longer than the bound, the invariant is broken. */
void expect(bool (*is_met)(void), enum invariant invariant, const char *expectation);

/* The same with no expectation. */
void await_calm(void);

/* The clock moves in steps of some days, with a few seconds of probes after each. */
void skip_days(int days);

#endif
