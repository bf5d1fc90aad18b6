/* The invariants about a change of the ready endpoints: whether a replica had the right to it. */
#ifndef SIMULATION_JUDGE_CHANGES_H
#define SIMULATION_JUDGE_CHANGES_H

#include "bars.h"

struct change_of_ready {
    const struct replica *replica;
    uint64_t withdrawn, readied, after; /* addresses */

    /* For each address, when the probe began on which its state before the change rested. */
    const int64_t *grounds_ms;

    /* The replica has not been shown the last decision, because somebody has replaced it. */
    bool is_uninformed;
    bool is_by_old_copy; /* the replica has not written the change, but has let it stand */
};

void judge_change(const struct change_of_ready *change);

/* Fails the history, under the rule on memory if the replica has the bar only from the record. */
void violate_bar(struct bar bar, const struct replica *replica, int server);

#endif
