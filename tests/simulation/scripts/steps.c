#include "steps.h"

#include "../endpipe/deployment.h"
#include "../judge/bars.h"

int true_primary;

static int accepted;
static uint64_t acceptable;

void steps_begin(void)
{
    true_primary = has_primary() ? draw(setup.servers) : NOBODY;
    accepted = NOBODY;
}

int draw_other_than(int server)
{
    return draw_from(all_servers() & ~bit_of(true_primary) & ~bit_of(server));
}

void fail_server(int server)
{
    server_set_condition(server, one_in(2) ? STOPPED : SILENT);
    if (setup.listing != LISTING_PODS || !one_in(3))
        return;
    note_event(EVENT_POD_NOT_READY);
    declared.unready_pods |= bit_of(server);
    declare_pod(server);
}

static void remake_pod(int server)
{
    note_event(EVENT_POD_MOVES);
    declared.pod_address[server] = 0;
    declare_pod(server);
    network_move(server);
    run_for(0, 1500);
    declared.pod_address[server] = address_of(server);
    declared.unready_pods &= ~bit_of(server);
    declare_pod(server);
}

void revive_server(int server)
{
    if (setup.listing == LISTING_PODS && servers[server].condition == STOPPED && one_in(2))
        remake_pod(server);
    server_set_condition(server, RUNNING);
    if (!is_in(declared.unready_pods, server))
        return;
    declared.unready_pods &= ~bit_of(server);
    declare_pod(server);
}

void set_drained(uint64_t drained)
{
    if (declared.drained == drained || declared.typo)
        return;
    if (drained)
        note_event(EVENT_DRAIN);
    declared.drained = drained;
    declare_service();
}

void appoint(int server)
{
    true_primary = server;
    if (setup.listing == LISTING_ONE_NAME && network.named_server != server) {
        note_event(EVENT_NAME_MOVES);
        network.named_server = server;
    }
    for (int sentinel = 0; setup.sort == SORT_SENTINEL && sentinel < SENTINELS; sentinel++) {
        if (sentinel_votes[sentinel] == server)
            continue;
        TELL("Sentinel %d names %c", sentinel, letter_of(server));
        sentinel_votes[sentinel] = server;
        run_for(0, 1000);
    }
}

void repoint_replicas(uint64_t except)
{
    FOR_EACH_IN(server, all_servers() & ~except & ~bit_of(true_primary))
        if (servers[server].condition == RUNNING)
            server_follow(server, true_primary);
}

static bool is_served(int server)
{
    return api.published.ready &&
           !(api.published.ready & ~(network.addresses[server] & ~network.failed_poolers));
}

static bool true_primary_is_served(void)
{
    return is_served(true_primary);
}

void expect_true_primary(enum invariant invariant)
{
    expect(true_primary_is_served, invariant, scratch_printf("%c", letter_of(true_primary)));
}

static bool an_acceptable_one_is_served(void)
{
    FOR_EACH_IN(server, acceptable)
        if (is_served(server))
            return true;
    return false;
}

void accept_from_event(uint64_t claimants)
{
    const char *value;

    await_calm();
    if (history.has_failed || declared.typo || setup.sort == SORT_SENTINEL ||
        claimants & (declared.drained | servers_at(api.published.ready)))
        return;
    note_event(EVENT_ACCEPT_PRIMARY);
    value = deployment_leader()->reports.accept_value;
    if (!*value)
        violate(OWNER_CAN_OVERRULE, "no Event has given a value for accept-primary");
    memcpy(declared.accepted, value, sizeof declared.accepted);
    declare_service();
    clients.must_lose_nothing = false;
    bars_note_accepted(claimants);
    acceptable = claimants;
    expect(an_acceptable_one_is_served, OWNER_CAN_OVERRULE, "the accepted server");
    if (!history.has_failed)
        true_primary = accepted = first_in(servers_at(api.published.ready));
}

int accepted_server(void)
{
    return accepted;
}

static uint64_t healthy_addresses(uint64_t candidates)
{
    uint64_t healthy = 0;

    FOR_EACH_IN(server, candidates)
        if (reply_from(address_of(server), false).reason == REASON_OK)
            healthy |= network.addresses[server];
    return healthy;
}

static bool pool_is_right(void)
{
    const uint64_t pods =
        setup.listing == LISTING_PODS ? all_servers() & ~declared.unready_pods : 0;
    const uint64_t candidates = (declared.by_address | declared.by_name | pods) & ~declared.drained;
    const uint64_t mains = healthy_addresses(candidates & ~bit_of(setup.backup));
    const uint64_t fit = mains ? mains : healthy_addresses(candidates), ready = api.published.ready;

    if (fit && setup.max_ready && setup.max_ready < size_of(fit))
        return !(ready & ~fit) && size_of(ready) == setup.max_ready;
    if (fit || setup.all_down == ON_ALL_DOWN_EMPTY)
        return ready == fit;
    if (setup.all_down == ON_ALL_DOWN_ALL && !has_role())
        return servers_at(ready) == candidates;
    return !(servers_at(ready) & ~candidates);
}

void expect_pool(enum invariant invariant)
{
    expect(pool_is_right, invariant, "the healthy targets that the policies choose");
}

static bool has_another_claimant(void)
{
    FOR_EACH_IN(server, all_servers() & ~bit_of(true_primary))
        if (server_claims(server))
            return true;
    return false;
}

/* If endpipe could not know better and serves another claimant, people go along with that. Where no
 * probe can see whom a replica follows, they do so even if that claimant has since gone down, and
 * they bring the true primary back before they demote its rivals. */
static void restore_database(void)
{
    const int served = last_primary();

    if (served != NOBODY && servers[served].is_primary &&
        (hides_followers() || is_in(servers_at(api.published.ready), served)))
        true_primary = served;
    clients.must_lose_nothing = false;
    network.failed_poolers = 0;
    if (hides_followers() && has_another_claimant()) {
        revive_server(true_primary);
        await_calm();
    }
    if (data_size(&servers[true_primary].data) == 0)
        server_write(true_primary); /* nothing tells one empty MySQL from another */
    FOR_EACH_IN(server, all_servers() & ~bit_of(true_primary))
        server_follow(server, true_primary);
    servers_settle_on(true_primary);
    appoint(true_primary);
}

void restore_order(void)
{
    await_end_of_troubles();
    if (hides_followers() && has_another_claimant())
        await_calm();
    TELL("order is restored");
    if (has_primary())
        restore_database();
    FOR_EACH_IN(server, all_servers()) {
        if (!has_primary() && servers[server].is_primary)
            server_demote(server);
        revive_server(server);
    }
    if (declared.drained)
        run_for(2000, 3000);
    set_drained(0);
    if (has_primary())
        expect_true_primary(NO_HUMAN_NEEDED);
    else
        expect_pool(POOL_CONVERGES);
}
