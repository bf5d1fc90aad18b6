#include "../endpipe/deployment.h"
#include "../judge/bars.h"
#include "../judge/judge.h"
#include "episodes.h"
#include "steps.h"

/* Longer than a handover takes, by enough for every replica to have seen it. */
enum { LONG_CLAIM_MS = 16 * SECOND_MS };

/* With the true primary gone, the other claimant is the only one. */
static void leave_claimant_alone(int claimant)
{
    fail_server(true_primary);
    stir();
    run_for(5000, 9000);
    if (one_in(3))
        accept_from_event(bit_of(claimant));
}

static void start_second_cluster(int server)
{
    server_initialize(server);
    server_write(server);
}

void episode_two_clusters_at_start(void)
{
    const int other = draw_other_than(NOBODY);

    note_event(EVENT_TWO_CLUSTERS_AT_START);
    start_second_cluster(other);
    if (true_primary == setup.backup)
        true_primary = other;
    else if (other != setup.backup) {
        note_precondition(FIRST_CHOICE);
        accept_from_event(bit_of(true_primary) | bit_of(other));
    }
    expect_true_primary(FIRST_CHOICE);
}

static void bring_back_former_primary(int former)
{
    note_event(EVENT_FORMER_PRIMARY_RETURNS);
    if (former == accepted_server())
        note_event(EVENT_ACCEPTED_GOES_STALE);
    revive_server(former);
}

/* An agent's former primary is barred only once it has been seen beside its successor. */
void episode_former_primary(void)
{
    const int former = fail_over();

    stir();
    if (one_in(2)) {
        bring_back_former_primary(former);
        run_for(5000, 7000);
        leave_claimant_alone(former);
        return;
    }
    clients.must_lose_nothing &= setup.sort != SORT_AGENT;
    fail_server(true_primary);
    run_for(0, 4000);
    stir();
    bring_back_former_primary(former);
    run_for(5000, 9000);
    if (one_in(3))
        accept_from_event(bit_of(former));
}

/* The replica that has not been promoted takes over, while the drill goes on. */
static void fail_over_beside_drill(int copy, bool copy_is_known)
{
    const int successor = draw_other_than(copy);

    note_event(EVENT_FAILOVER);
    fail_server(true_primary);
    run_for(0, 4000);
    server_promote(successor);
    appoint(successor);
    if (copy_is_known && setup.two_primaries == ON_RIVAL_KEEP)
        expect_true_primary(NO_HUMAN_NEEDED);
    else
        run_for(4000, 6000);
}

static bool copy_is_served(void)
{
    return api.published.ready && !is_in(servers_at(api.published.ready), true_primary);
}

void episode_drill(void)
{
    const int copy = draw_other_than(NOBODY);
    const bool is_long = !one_in(4);

    note_event(EVENT_DRILL);
    if (one_in(5)) {
        set_drained(bit_of(copy));
        run_for(500, 2000);
    }
    stir();
    server_promote(copy);
    server_write(copy);
    if (setup.two_primaries == ON_RIVAL_NEWEST && !declared.drained) {
        clients.must_lose_nothing = false;
        expect(copy_is_served, NO_HUMAN_NEEDED, "the higher timeline");
        return;
    }
    run_for(is_long ? LONG_CLAIM_MS : 1000, is_long ? LONG_CLAIM_MS + 4000 : 9000);
    clients.must_lose_nothing &= is_long;
    stir();
    if (one_in(6))
        accept_from_event(bit_of(copy) |
                          (setup.two_primaries == ON_RIVAL_NONE ? bit_of(true_primary) : 0));
    else if (setup.servers > 2 && one_in(3))
        fail_over_beside_drill(copy, is_long && !is_rough());
    else if (!one_in(5))
        leave_claimant_alone(copy);
}

/* A disk that changes between two probes takes writes before endpipe can know of it. */
static void stop_for_new_disk(int server)
{
    const bool is_noticed = !one_in(4);

    stir();
    server_set_condition(server, STOPPED);
    run_for(is_noticed ? 5000 : 0, is_noticed ? 6000 : 1000);
    clients.must_lose_nothing &= is_noticed;
}

static void promote_a_replica_or_accept(int claimant)
{
    const int successor = draw_other_than(claimant);

    stir();
    run_for(4000, 8000);
    if (successor == NOBODY || one_in(4)) {
        accept_from_event(bit_of(claimant));
        return;
    }
    server_promote(successor);
    appoint(successor);
    expect_true_primary(NO_HUMAN_NEEDED);
}

void episode_empty_rebuild(void)
{
    const int rebuilt = true_primary;

    note_event(EVENT_EMPTY_REBUILD);
    stop_for_new_disk(rebuilt);
    server_initialize(rebuilt);
    revive_server(rebuilt);
    promote_a_replica_or_accept(rebuilt);
}

/* The backup is from before a failover, so for PostgreSQL it is on a lower timeline. */
void episode_old_backup(void)
{
    const struct data backup = servers[true_primary].data;
    const int former = fail_over();
    const int restored = one_in(2) ? true_primary : draw_other_than(NOBODY);

    note_event(EVENT_OLD_BACKUP);
    clients.must_lose_nothing &= setup.sort == SORT_POSTGRES || restored == former;
    stop_for_new_disk(restored);
    server_restore(restored, &backup);
    if (restored != true_primary)
        fail_server(true_primary);
    revive_server(restored);
    stir();
    run_for(5000, 9000);
    if (restored == true_primary || one_in(3))
        accept_from_event(bit_of(restored));
}

/* As when endpipe takes over from a release that kept no memory, and knew no accept-primary. */
static void wipe_memory(void)
{
    note_event(EVENT_MEMORY_WIPED);
    *declared.accepted = '\0';
    declare_service();
    restart_both_replicas();
    FOR_EACH_OBJECT(object) {
        cJSON *manifest, *annotations;

        if (object->kind == KIND_LEASE)
            cluster_delete(object);
        if (!exists(object->latest) || !object->latest->stamp.series)
            continue;
        manifest = json_tree(span_of(object->latest->text));
        annotations = json_at(manifest, "metadata.annotations");
        json_set(annotations, ANNOTATION_MEMORY, NULL);
        json_set(annotations, ANNOTATION_DECISION, NULL);
        cluster_put(object, manifest);
    }
    discard_old_slices();
    judge_slices_tampered();
    bars_forget();
}

void episode_second_cluster(void)
{
    const int other = draw_other_than(NOBODY);

    note_event(EVENT_SECOND_CLUSTER);
    start_second_cluster(other);
    if (setup.two_primaries == ON_RIVAL_KEEP && !declared.typo && one_in(3)) {
        wipe_memory();
        expect_true_primary(FIRST_CHOICE);
    }
    stir();
    run_for(0, 5000);
    clients.must_lose_nothing &= has_lineage();
    leave_claimant_alone(other);
}

/* A Sentinel on the wrong side of a partition names a replica, which may even be promoted. */
void episode_lone_sentinel(void)
{
    const int named = draw_other_than(NOBODY);

    note_event(EVENT_LONE_SENTINEL);
    stir();
    sentinel_votes[draw(SENTINELS)] = named;
    if (!one_in(3))
        server_promote(named);
    run_for(1000, 5000);
    if (one_in(2))
        leave_claimant_alone(named);
}

static void expect_no_lease(void)
{
    note_precondition(MEMORY_ENDS);
    FOR_EACH_OBJECT(object)
        if (object->kind == KIND_LEASE && exists(object->latest))
            violate(MEMORY_ENDS, "the Lease %s is still there", object->name);
}

static void switch_service(bool is_on, bool by_deletion)
{
    *(by_deletion ? &declared.exists : &declared.is_enabled) = is_on;
    declare_service();
}

/* The 30 days count from the switching off, however long ago the last failover was. */
void episode_weeks_off(void)
{
    const int former = fail_over();
    const bool by_deletion = one_in(2), outlasts_memory = one_in(2);

    if (one_in(2))
        skip_days(40);
    await_calm();
    note_event(by_deletion ? EVENT_MADE_ANEW : EVENT_SWITCH_OFF);
    switch_service(false, by_deletion);
    await_calm();
    skip_days(16);
    if (one_in(2))
        restart_both_replicas();
    skip_days(outlasts_memory ? 16 : 12);
    await_calm();
    if (outlasts_memory) {
        expect_no_lease();
        discard_old_slices();
        bars_forget();
    } else {
        clients.must_lose_nothing &= setup.sort != SORT_AGENT;
        fail_server(true_primary);
        bring_back_former_primary(former);
    }
    switch_service(true, by_deletion);
    run_for(5000, 7000);
}
