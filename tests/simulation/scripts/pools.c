#include "episodes.h"
#include "steps.h"

static void take_down(int server)
{
    if (setup.sort == SORT_READERS && one_in(2)) {
        note_event(EVENT_OTHER_ROLE);
        servers[server].is_primary = true;
        TELL("%c is the primary", letter_of(server));
    } else {
        fail_server(server);
    }
}

static void flap(int server)
{
    note_event(EVENT_SERVER_FLAPS);
    for (int count = 0; count < 6; count++) {
        server_set_condition(server, STOPPED);
        run_for(500, 2500);
        server_set_condition(server, RUNNING);
        run_for(500, 2000);
    }
}

void episode_churn(void)
{
    for (int count = 1 + draw(5); count > 0; count--) {
        const int server = draw(setup.servers);

        stir();
        if (one_in(20))
            flap(server);
        else if (servers[server].condition == RUNNING)
            take_down(server);
        else
            revive_server(server);
        run_for(0, 5000);
    }
    expect_pool(POOL_CONVERGES);
}

void episode_all_down(void)
{
    note_event(EVENT_ALL_DOWN);
    stir();
    FOR_EACH_IN(server, all_servers()) {
        take_down(server);
        run_for(0, 1500);
    }
    stir();
    expect_pool(POOL_CONVERGES);
}

static void list_only(uint64_t listed)
{
    declared.by_name = one_in(2) ? listed : 0;
    declared.by_address = listed & ~declared.by_name;
    declare_service();
}

void episode_replace_list(void)
{
    const uint64_t first = 1 + (uint64_t)draw((int)all_servers() - 1);

    list_only(first);
    expect_pool(POOL_CONVERGES);
    note_event(EVENT_REPLACE_LIST);
    stir();
    run_for(0, 2000);
    list_only(all_servers() & ~first);
    expect_pool(POOL_CONVERGES);
    list_only(all_servers());
}

/* One address comes from a pod that is not ready, and also from the list or from another pod. */
void episode_two_sources(void)
{
    const int server = draw(setup.servers);

    stir();
    if (one_in(2)) {
        note_event(EVENT_LOST_POD);
        declare_lost_pod(address_of(server));
    } else {
        declared.by_address = bit_of(server);
        declare_service();
        await_calm();
        note_event(EVENT_POD_NOT_READY);
        declared.unready_pods = bit_of(server);
        declare_pod(server);
    }
    note_precondition(LISTED_ONCE);
    expect_pool(ANY_SOURCE_READIES);
    set_drained(bit_of(server));
    expect_pool(DRAIN_WINS);
    declare_lost_pod(0);
    revive_server(server);
    await_calm();
    declared.by_address = 0;
    declare_service();
}

/* The lender withdraws its consent while the borrower has a typo, and endpipe restarts. */
void episode_sharing_ends(void)
{
    declared.borrows = declared.is_shared = true;
    declare_lender();
    declare_service();
    await_calm();
    if (one_in(2)) {
        note_event(EVENT_TYPO);
        declared.typo = TYPO_IN_VALUE;
        declare_service();
    }
    if (one_in(2))
        restart_both_replicas();
    stir();
    run_for(0, 3000);
    note_event(EVENT_SHARING_ENDS);
    declared.is_shared = false;
    declare_lender();
    await_calm();
    declared.borrows = false;
    declared.typo = TYPO_NONE;
    declare_service();
}
