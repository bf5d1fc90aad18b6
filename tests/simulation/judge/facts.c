#include "facts.h"

static void learn(struct fact *fact, const struct replica *replica)
{
    if (!fact_binds(fact, replica))
        fact->learnt_ms[replica->index] = history.now_ms;
}

void fact_witness(struct fact *fact, const struct replica *replica)
{
    learn(fact, replica);
    fact->witnesses |= bit_of(replica->index);
}

struct fact fact_on_slices(const struct replica *writer)
{
    struct fact fact = { .version = api.version, .is_only_on_slices = true };

    if (writer)
        fact_witness(&fact, writer);
    return fact;
}

void fact_restart(struct fact *fact, const struct replica *replica)
{
    fact->learnt_ms[replica->index] = fact->version ? history.now_ms : 0;
    fact->witnesses &= ~bit_of(replica->index);
}

void fact_lose_slices(struct fact *fact)
{
    if (fact->is_only_on_slices)
        fact->version = 0;
    fact->is_only_on_slices = false;
}

static bool has_seen_record(const struct fact *fact, const struct replica *replica)
{
    return replica->watches[KIND_SLICE].version >= fact->version &&
           (fact->is_only_on_slices || replica->watches[KIND_LEASE].version >= fact->version);
}

void fact_spread(struct fact *fact, const struct replica *settled_leader)
{
    if (settled_leader && fact_binds(fact, settled_leader) &&
        (!fact->version || fact->is_only_on_slices) &&
        ms_since(fact->learnt_ms[settled_leader->index]) >= SECOND_MS) {
        fact->version = api.version;
        fact->is_only_on_slices = false;
    }
    if (!fact->version)
        return;
    FOR_EACH_REPLICA(replica)
        if (has_seen_record(fact, replica))
            learn(fact, replica);
}
