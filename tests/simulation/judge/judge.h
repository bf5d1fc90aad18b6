/* The judge is told what each replica is shown and what it writes, and asserts the invariants. It
 * never looks inside ep-health, and holds against a replica only what was delivered to it. */
#ifndef SIMULATION_JUDGE_JUDGE_H
#define SIMULATION_JUDGE_JUDGE_H

#include "../endpipe/replica.h"

/* What a write of a slice rested on when it was sent. */
struct decision {
    int replica, incarnation;
    const struct version *replaces; /* the slice's latest version at that time */
    const struct object *slice;
    int64_t
        grounds_ms[ADDRESSES]; /* when the latest probe that supports an address's state began */
    struct reply primary;      /* the latest pass of the server that is to be ready */
};

void judge_begin(void);

void judge_replica_starts(const struct replica *replica);
void judge_version_delivered(const struct replica *replica, const struct version *version);
void judge_view_changed(const struct replica *replica);
void judge_probes_asked(const struct replica *replica, uint64_t addresses);
void judge_answer_delivered(const struct replica *replica, int address);
void judge_reply_delivered(const struct replica *replica, const struct reply *reply);

void judge_write_sent(const struct replica *replica, const struct object *object,
                      struct decision *decision);
void judge_slice_written(const struct decision *decision);

/* Somebody other than endpipe has changed or deleted a slice. */
void judge_slices_tampered(void);

/* The leader is given only if it sees the cluster as it is, and has nothing to write. */
void judge_tick(const struct replica *idle_leader);

/* Whether the leader has been idle for so long that it has no excuse for what is published. */
bool judge_is_settled(void);

#endif
