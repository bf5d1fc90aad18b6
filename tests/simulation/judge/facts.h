/* Which replicas must know a fact about the primary.
 *
 * A replica knows what it has seen for itself, until it stops. A fact is recorded once the leader
 * has known it and has had time to write whatever it wanted. From then on it binds every replica
 * whose watches have got that far, and every replica that starts. The judge never reads the record
 * itself, so endpipe may keep it wherever it likes. */
#ifndef SIMULATION_JUDGE_FACTS_H
#define SIMULATION_JUDGE_FACTS_H

#include "../endpipe/replica.h"

/* Starts as { 0 }, which nobody knows. */
struct fact {
    int64_t learnt_ms[REPLICAS]; /* 0 for a replica that need not know it */
    uint64_t witnesses;          /* the replicas that have seen it since the Service was last off */
    int version;                 /* of the cluster when it was recorded, or 0 */
    bool is_only_on_slices;      /* so that it is lost with them */
};

static inline bool fact_binds(const struct fact *fact, const struct replica *replica)
{
    return fact->learnt_ms[replica->index] != 0;
}

void fact_witness(struct fact *fact, const struct replica *replica);

/* The fact that a slice has just recorded. Its writer may have stopped since, and is then NULL. */
struct fact fact_on_slices(const struct replica *writer);

void fact_restart(struct fact *fact, const struct replica *replica);
void fact_lose_slices(struct fact *fact);

/* Passes the fact from the leader to the record, and from there to the other replicas. The leader
 * is NULL unless it is settled. */
void fact_spread(struct fact *fact, const struct replica *settled_leader);

#endif
