#include "health/decide/decide.h"

#include "base/mem.h"
#include "health/decide/closing.h"
#include "health/decide/pool.h"
#include "health/decide/primary.h"

static bool first_round_is_open(const struct observations *all)
{
    for (size_t i = 0; i < all->count; i++)
        if (observed_is_unprobed(&all->items[i]) && !all->items[i].newcomer)
            return true;
    return all->first_round_lacks_answers;
}

struct decision decide(const struct check *settings, const struct observations *observations,
                       const struct memory *memory)
{
    const bool is_first_round = first_round_is_open(observations);
    struct decision decision = { scratch_array(observations->count + 1, sizeof(struct choice)),
                                 *memory };

    if (settings->role == ROLE_PRIMARY)
        primary_decide(settings, observations, is_first_round, &decision);
    else
        pool_decide(settings, observations, is_first_round, decision.choices);
    closing_decide(settings, observations, decision.choices);
    return decision;
}

bool decides_separately(const struct check *settings, bool has_backups)
{
    return settings->role != ROLE_PRIMARY && settings->max_ready == 0 && !has_backups;
}
