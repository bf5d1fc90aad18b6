#include "../endpipe/deployment.h"
#include "episodes.h"
#include "steps.h"

/* Together the neighbours ask for more than a namespace may have, and each alone for less. */
enum { NEIGHBOURS = 3, NEIGHBOUR_ADDRESSES = 100 };

void episode_drain(void)
{
    stir();
    set_drained(one_in(2) ? servers_at(api.published.ready) : bit_of(draw(setup.servers)));
    run_for(0, 3000);
    if (has_primary())
        await_calm();
    else
        expect_pool(POOL_CONVERGES);
}

void episode_narrow_allow(void)
{
    note_event(EVENT_NARROW_ALLOW);
    deployment.allowed = ~network.addresses[draw(setup.servers)];
    restart_both_replicas();
    stir();
    await_calm();
    deployment.allowed = UINT64_MAX;
    restart_both_replicas();
}

static const char *neighbour_name(int neighbour)
{
    return scratch_printf("cache-%c", 'a' + neighbour);
}

static bool a_neighbour_is_cut(void)
{
    return deployment_leader()->reports.cut_neighbours != 0;
}

static bool no_neighbour_is_cut(void)
{
    return !a_neighbour_is_cut();
}

static void delete_neighbours(uint64_t neighbours)
{
    FOR_EACH_IN(neighbour, neighbours)
        declare_neighbour(neighbour_name(neighbour), 0);
}

/* No trouble is stirred, since a Service that loses its slices loses its claim with them. */
static void lose_a_server(void)
{
    troubles_set_rough(false);
    if (history.has_failed)
        return;
    if (has_primary()) {
        fail_over();
    } else {
        fail_server(first_in(servers_at(api.published.ready)));
        expect_pool(POOL_CONVERGES);
    }
}

/* The namespace fills up, endpipe restarts, a server fails, and then room is freed. */
void episode_budget(void)
{
    const uint64_t all = bit_of(NEIGHBOURS) - 1;
    uint64_t kept;

    note_event(EVENT_BUDGET_PRESSURE);
    declared.neighbours = NEIGHBOURS;
    declare_service();
    FOR_EACH_IN(neighbour, all)
        declare_neighbour(neighbour_name(neighbour), NEIGHBOUR_ADDRESSES);
    expect(a_neighbour_is_cut, BUDGET_IS_COUNTED, "LimitExceeded for a neighbour");
    note_precondition(PUBLISHED_CLAIMS_FIRST);
    restart_both_replicas();
    expect(a_neighbour_is_cut, BUDGET_IS_COUNTED, "LimitExceeded for a neighbour");
    lose_a_server();
    if (history.has_failed)
        return;
    kept = bit_of(first_in(deployment_leader()->reports.cut_neighbours));
    delete_neighbours(all & ~kept);
    expect(no_neighbour_is_cut, BUDGET_IS_COUNTED, "room for the last neighbour");
    delete_neighbours(kept);
    declared.neighbours = 0;
    declare_service();
}
