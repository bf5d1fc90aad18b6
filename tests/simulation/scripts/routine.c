#include "episodes.h"
#include "steps.h"

static int fail_over_to(int successor)
{
    const int former = true_primary;

    note_event(EVENT_FAILOVER);
    stir();
    fail_server(former);
    run_for(0, 5000);
    server_promote(successor);
    appoint(successor);
    if (!one_in(3))
        repoint_replicas(0);
    stir();
    expect_true_primary(NO_HUMAN_NEEDED);
    return former;
}

int fail_over(void)
{
    return fail_over_to(draw_other_than(NOBODY));
}

/* Clients are paused while two servers take writes, as a careful person would have them. A former
 * primary that seems to claim the role beside its successor is a rival at once. Only seeing its
 * followers lifts that bar, so where they are hidden it must first be seen as a replica. */
static void switch_over_to(int successor)
{
    const int former = true_primary;

    if (hides_followers())
        await_calm();
    note_event(EVENT_SWITCHOVER);
    stir();
    if (one_in(3)) {
        note_event(EVENT_OVERLAP);
        clients.are_paused = true;
    } else {
        server_demote(former);
        run_for(0, 2000);
    }
    server_promote(successor);
    appoint(successor);
    run_for(0, 3000);
    repoint_replicas(0);
    clients.are_paused = false;
}

void episode_failover(void)
{
    const int former = fail_over();

    if (one_in(4))
        return;
    server_follow(former, true_primary);
    revive_server(former);
    repoint_replicas(0);
    stir();
    if (one_in(2)) {
        run_for(0, 3000);
        note_event(EVENT_FAILBACK);
        switch_over_to(former);
        expect_true_primary(NO_HUMAN_NEEDED);
    } else {
        await_calm();
        note_event(EVENT_FAILBACK);
        fail_over_to(former);
    }
}

void episode_switchover(void)
{
    for (int count = 1 + draw(3); count > 0; count--) {
        switch_over_to(draw_other_than(NOBODY));
        run_for(0, 4000);
    }
    expect_true_primary(NO_HUMAN_NEEDED);
}

void episode_rolling_restart(void)
{
    note_event(EVENT_ROLLING_RESTART);
    FOR_EACH_IN(server, all_servers()) {
        if (server == true_primary && one_in(2))
            switch_over_to(draw_other_than(NOBODY));
        stir();
        server_set_condition(server, STOPPED);
        run_for(200, 4000);
        revive_server(server);
        run_for(0, 3000);
    }
    expect_true_primary(NO_HUMAN_NEEDED);
}

static void move_storage_to(int host)
{
    note_event(EVENT_STORAGE_MOVE);
    stir();
    server_set_condition(host, STOPPED);
    server_set_condition(true_primary, STOPPED);
    run_for(0, 4000);
    server_move_disk(true_primary, host);
    appoint(host);
    revive_server(host);
    repoint_replicas(0);
    expect_true_primary(NO_HUMAN_NEEDED);
}

void episode_storage_move(void)
{
    const int first_host = true_primary;

    move_storage_to(draw_other_than(NOBODY));
    move_storage_to(first_host);
}

/* As after pg_upgrade: the old cluster is gone from every server. */
void episode_migration(void)
{
    note_event(EVENT_MIGRATION);
    clients.must_lose_nothing = false;
    stir();
    FOR_EACH_IN(server, all_servers())
        server_set_condition(server, STOPPED);
    run_for(0, 4000);
    server_initialize(true_primary);
    server_write(true_primary);
    FOR_EACH_IN(server, all_servers() & ~bit_of(true_primary))
        server_follow(server, true_primary);
    FOR_EACH_IN(server, all_servers())
        revive_server(server);
    expect_true_primary(NO_HUMAN_NEEDED);
}

void episode_primary_outage(void)
{
    static const enum condition conditions[] = { FULL, FULL, SILENT, STOPPED };

    stir();
    server_set_condition(true_primary, conditions[draw(COUNT_OF(conditions))]);
    stir();
    run_for(1000, 10000);
}

void episode_pooler_fails(void)
{
    note_event(EVENT_POOLER_FAILS);
    stir();
    network.failed_poolers = bit_of(draw_from(network.addresses[true_primary]));
    expect_true_primary(NO_HUMAN_NEEDED);
}
