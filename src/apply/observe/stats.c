#include "apply/observe/stats.h"

#include "base/clock.h"

static struct stats *stats;

/* Call only between changes: within one, an endpoint may have left one slice and not yet joined
 * another. */
static void check_for_mass_removal(void)
{
    mass_removal_check(&stats->mass_removal, stats->verdicts->healthy,
                       stats->verdicts->health_balance, clock_now_ms());
}

static void count_record(const struct record *record)
{
    (void)record;
    check_for_mass_removal();
}

static void count_desired(struct object_state *item)
{
    mass_removal_count_want(&stats->mass_removal, item);
}

static void count_exit(const struct ending *ending)
{
    (void)ending;
    check_for_mass_removal();
}

const struct observer *stats_observer(struct stats *given)
{
    static const struct observer observer = { .on_record = count_record,
                                              .on_desired = count_desired,
                                              .on_turn = check_for_mass_removal,
                                              .on_exit = count_exit };

    stats = given;
    return &observer;
}
