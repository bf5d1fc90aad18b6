/* What ep-health's pure core makes of results: roles, timelines, Sentinels, drain, flapping, and
 * what must not hold up a failover. */
#include "replica.h"

#define THREE "'targets':['192.0.2.1','192.0.2.2','192.0.2.3']"
#define PRIMARY "'settings':{'check':'postgres','role':'primary'%s}," THREE

static struct replica replica;

static const struct result is_replica = { REASON_REPLICA, .server.role = ROLE_REPLICA };
static const struct result silence = { REASON_TIMEOUT }, passes = { REASON_OK };

static struct result on_timeline(uint64_t cluster, uint32_t timeline)
{
    return (struct result){ REASON_OK,
                            .server = { ROLE_PRIMARY, .lineage = { cluster, timeline } } };
}

static void begin(const char *members)
{
    replica_start(&replica, 1000);
    replica_want(&replica, members);
    replica_flush(&replica, 0);
}

static void edit(const char *members)
{
    replica_want(&replica, members);
    replica_flush(&replica, 0);
}

/* Only what is published outlives it. */
static void restart(const char *members)
{
    const char *slice = scratch_printf("%s", replica.slice);

    replica_stop(&replica);
    replica_start(&replica, 1000);
    replica_want(&replica, members);
    replica_see(&replica, slice);
    replica_flush(&replica, 0);
}

static const char *ready(void)
{
    const unsigned bits = ready_bits(replica.slice);
    struct buf text = { 0 };

    for (int n = 1; n < 32; n++)
        if (bits & 1U << n)
            buf_printf(&text, "%s%d", text.len ? " " : "", n);
    return buf_to_scratch(&text);
}

/* Returns the targets that are then ready. */
static const char *report(int target, struct result result)
{
    service_report(replica_service(&replica), target, result);
    replica_flush(&replica, 10);
    return ready();
}

static const char *round_of(struct result first, struct result second, struct result third)
{
    report(1, first);
    report(2, second);
    return report(3, third);
}

static const char *vote(int sentinel, struct result result)
{
    service_report(replica_service(&replica)->sentinels, sentinel, result);
    replica_flush(&replica, 10);
    return ready();
}

static size_t events(const char *reason)
{
    const char *member = quoted(scratch_printf("'reason':'%s'", reason));
    size_t count = 0;

    for (const char *p = replica.out.p; (p = strstr(p, "{\"type\":\"EVENT\"")); p++)
        count += memmem(p, strcspn(p, "\n"), member, strlen(member)) != NULL;
    return count;
}

static int stop(void **state)
{
    (void)state;
    replica_stop(&replica);
    return 0;
}

TEST(a_denial_counts_at_once_and_silence_takes_fall_probes)
{
    begin(scratch_printf(PRIMARY, ""));
    assert_string_equal(round_of(passes, is_replica, is_replica), "1");
    assert_string_equal(report(1, is_replica), "");
    assert_int_equal(events("AllTargetsDown"), 1);
    assert_string_equal(report(2, passes), "2");
    assert_string_equal(report(2, silence), "2");
    assert_int_equal(occurrences(&replica.out, "'failing':'timeout'"), 1);
    assert_string_equal(report(2, silence), "2");
    assert_string_equal(report(2, silence), "");
}

TEST(a_claim_ends_the_wait_for_a_silent_primary_in_either_order)
{
    begin(scratch_printf(PRIMARY, ""));
    round_of(passes, is_replica, is_replica);
    assert_string_equal(report(1, silence), "1");
    assert_string_equal(report(2, passes), "2");
    assert_string_equal(report(3, passes), "2");
    assert_string_equal(report(2, silence), "3");
    assert_int_equal(events("TwoPrimaries"), 0);
}

TEST(a_second_claimant_is_a_warning_and_one_missed_probe_gives_it_nothing)
{
    begin(scratch_printf(PRIMARY, ""));
    round_of(is_replica, passes, is_replica);
    assert_string_equal(round_of(passes, passes, is_replica), "2");
    assert_int_equal(events("TwoPrimaries"), 1);
    assert_int_equal(occurrences(&replica.out, "'primaries':2"), 1);
    assert_string_equal(round_of(passes, silence, is_replica), "2");
    assert_string_equal(round_of(passes, passes, is_replica), "2");
    edit(scratch_printf(PRIMARY, ",'two-primaries':'none'"));
    assert_string_equal(ready(), "");
    assert_string_equal(report(2, is_replica), "1");
}

TEST(the_highest_timeline_wins_and_outlives_its_primary_and_a_restart)
{
    begin(scratch_printf(PRIMARY, ""));
    round_of(on_timeline(7, 1), is_replica, is_replica);
    assert_string_equal(report(2, on_timeline(7, 2)), "2");
    for (int i = 0; i < 3; i++)
        round_of(on_timeline(7, 1), silence, is_replica);
    assert_string_equal(ready(), "");
    assert_int_equal(events("StalePrimary"), 1);
    restart(scratch_printf(PRIMARY, ""));
    assert_string_equal(round_of(on_timeline(7, 1), silence, is_replica), "");
    assert_true(occurrences(&replica.out, "forget-timeline: \\'2\\'") > 0);
    edit(scratch_printf(PRIMARY, ",'forget-timeline':'2'"));
    assert_string_equal(ready(), "1");
    assert_string_equal(report(2, on_timeline(7, 2)), "2");
}

TEST(a_rebuilt_cluster_is_followed_but_not_one_that_ran_beside_ours)
{
    begin(scratch_printf(PRIMARY, ""));
    assert_string_equal(round_of(on_timeline(7, 5), is_replica, on_timeline(8, 9)), "1");
    for (int i = 0; i < 3; i++)
        round_of(silence, silence, on_timeline(8, 9));
    assert_string_equal(ready(), "");
    assert_string_equal(report(2, on_timeline(9, 1)), "2");
    assert_int_equal(events("NewCluster"), 1);
}

TEST(a_majority_of_the_sentinels_must_name_the_master)
{
    const struct result first = { REASON_OK, .master = "192.0.2.1:5432" },
                        second = { REASON_OK, .master = "192.0.2.2:5432" };

    begin("'settings':{'check':'redis','sentinel-master':'main'}," THREE);
    assert_string_equal(round_of(passes, passes, is_replica), "");
    assert_string_equal(vote(1, first), "");
    assert_string_equal(vote(2, first), "1");
    assert_string_equal(vote(3, second), "1");
    assert_string_equal(vote(2, second), "2");
    vote(3, silence);
    assert_string_equal(vote(3, silence), "2");
    assert_string_equal(vote(3, (struct result){ REASON_AUTH }), "2");
    assert_string_equal(vote(3, silence), "");
}

TEST(our_own_fault_withdraws_nothing_and_holds_nobody_up)
{
    const struct result refused = { REASON_AUTH };

    begin(scratch_printf(PRIMARY, ""));
    assert_string_equal(round_of(passes, is_replica, refused), "1");
    for (int i = 0; i < 5; i++)
        assert_string_equal(round_of(refused, refused, refused), "1");
    assert_true(events("LoginRefused") > 0);
    assert_int_equal(occurrences(&replica.out, "'checked':false"), 1);
    assert_string_equal(report(2, passes), "2");
}

TEST(a_drained_target_stays_probed_and_a_restart_wants_the_same)
{
    const char *drained = "'settings':{'fall':'1'},'drain':' db2 "
                          "','targets':['192.0.2.1','db2=192.0.2.2','192.0.2.3']",
               *before;

    begin("'settings':{'fall':'1'},'targets':['192.0.2.1','db2=192.0.2.2','192.0.2.3']");
    round_of(passes, passes, passes);
    edit(drained);
    assert_string_equal(ready(), "1 3");
    assert_int_equal(events("TargetDrained"), 1);
    before = scratch_printf("%s", replica.slice);
    restart(drained);
    round_of(passes, passes, passes);
    assert_string_equal(replica.slice, before);
    assert_int_equal(events("TargetDrained"), 0);
    report(2, silence);
    assert_non_null(strstr(replica.slice, quoted("192.0.2.2\\':\\'timeout")));
}

TEST(flapping_is_damped_but_never_a_removal)
{
    size_t changes = 0;

    begin("'settings':{'rise':'1','fall':'1','interval':'100ms'}," THREE);
    round_of(passes, passes, passes);
    for (int i = 0; i < 200; i++) {
        assert_string_equal(report(1, silence), "2 3");
        changes += strcmp(report(1, passes), "1 2 3") == 0;
    }
    assert_in_range(changes, 1, 5);
    assert_in_range(occurrences(&replica.out, "'type':'VERDICT'"), 5, 20);
    assert_int_equal(events("Flapping"), 1);
    for (int i = 0; i < 18; i++)
        assert_string_equal(report(1, passes), "2 3");
    assert_string_equal(report(1, passes), "1 2 3");
}

TEST(newcomers_hold_up_no_failover)
{
    begin("'settings':{'fall':'1'},'targets':['pool.test'],'backups':['192.0.2.30']");
    for (int i = 1; i < 20; i++) {
        struct lookup_report lookup = { 0 };

        answer_add(&lookup.answer, &(struct ip){ FAMILY_IPV4, { 192, 0, 2, (uint8_t)i } });
        host_add_lookup(replica_service(&replica)->hosts, lookup);
        replica_flush(&replica, 500);
        report(30, passes);
    }
    assert_string_equal(ready(), "30");
    edit("'settings':{'fall':'1','max-ready':'1'},'targets':['192.0.2.1','192.0.2.30']");
    report(1, passes);
    edit(
        "'settings':{'fall':'1','max-ready':'1'},'targets':['192.0.2.9','192.0.2.1','192.0.2.30']");
    assert_string_equal(report(30, silence), "1");
}

TEST(a_stale_slice_moves_nothing)
{
    begin("'settings':{'max-ready':'1'}," THREE);
    round_of(passes, passes, silence);
    replica_see(&replica, replica.slice);
    monitor_set_slices_gap(&replica.all, true);
    for (int i = 0; i < 3; i++)
        round_of(silence, passes, silence);
    replica_flush(&replica, 7000);
    assert_string_equal(report(2, silence), "2");
    round_of(passes, passes, silence);
    assert_string_equal(round_of(passes, passes, silence), "2");
}

TEST(an_edit_waits_for_a_prober_that_is_away)
{
    begin("'settings':{},'targets':['192.0.2.1']");
    report(1, passes);
    replica.all.prober_state = PROBER_DOWN;
    edit("'settings':{},'targets':['192.0.2.2']");
    replica_flush(&replica, 60000);
    assert_string_equal(ready(), "1");
    assert_int_equal(events("ProberDown"), 1);
    replica.all.prober_state = PROBER_UP;
    assert_string_equal(report(2, passes), "2");
}

TEST(a_service_that_is_slowed_is_told_once)
{
    begin("'settings':{},'targets':['192.0.2.1']");
    for (int i = 0; i < 10; i++) {
        backend_add_result(
            replica_service(&replica)->backends,
            &(struct probe_report){ .result.passed = true, .throttled = i % 2 == 0 });
        replica_flush(&replica, 1000);
    }
    assert_int_equal(events("ProbesSlowed"), 1);
    buf_cut(&replica.out, 0);
    replica_flush(&replica, 60000);
    assert_int_equal(occurrences(&replica.out, "'problems':[]"), 1);
}

TEST(a_lost_probe_after_a_restart_gives_another_cluster_nothing)
{
    begin(scratch_printf(PRIMARY, ""));
    round_of(on_timeline(7, 5), silence, on_timeline(8, 1));
    restart(scratch_printf(PRIMARY, ""));
    assert_string_equal(round_of(silence, silence, on_timeline(8, 1)), "1");
    assert_string_equal(round_of(on_timeline(7, 5), silence, on_timeline(8, 1)), "1");
}

TEST(one_hostname_makes_one_server_only_across_families)
{
    begin("'settings':{'role':'primary'},'targets':['db=192.0.2.1','db=192.0.2.2']");
    assert_string_equal(round_of(passes, passes, silence), "1");
    edit("'settings':{'role':'primary','two-primaries':'none'},'targets':['a=192.0.2.1','b=192.0.2."
         "2','a=2001:db8::1']");
    service_report(replica_service(&replica), 2, (struct result){ REASON_STATUS });
    service_report(replica_service(&replica), 1, passes);
    service_report(replica_service(&replica), 0xb8, passes);
    replica_flush(&replica, 10);
    for (const struct backend *one = replica_service(&replica)->backends; one; one = one->hh.next)
        assert_int_equal(one->candidate.ready, strcmp(one->hostname, "a") == 0);
}

TEST(sentinels_that_cannot_be_resolved_withdraw_nothing)
{
    const char *want = "'settings':{'check':'redis','sentinel-master':'main'},'sentinels':['s.test'"
                       "],'targets':['192.0.2.1']";

    begin("'settings':{},'targets':['192.0.2.1']");
    report(1, passes);
    restart(want);
    host_add_lookup(replica_service(&replica)->sentinels->hosts,
                    (struct lookup_report){ .failed = ALL_FAMILIES, .error = "no answer" });
    replica_flush(&replica, 1000);
    assert_string_equal(report(1, passes), "1");
    assert_int_equal(events("LookupFailed"), 1);
}

TEST(a_standby_that_learns_of_a_target_late_follows_what_is_published)
{
    const char *both = "'settings':{'max-ready':'1'},'targets':['192.0.2.1','192.0.2.2']",
               *published;

    begin(both);
    round_of(silence, passes, silence);
    published = scratch_printf("%s", replica.slice);
    replica_stop(&replica);
    begin("'settings':{'max-ready':'1'},'targets':['192.0.2.1']");
    assert_string_equal(report(1, passes), "1");
    edit(both);
    replica_see(&replica, published);
    replica_flush(&replica, 1000);
    assert_string_equal(ready(), "2");
    assert_string_equal(round_of(passes, passes, silence), "2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_denial_counts_at_once_and_silence_takes_fall_probes, stop),
        cmocka_unit_test_teardown(a_claim_ends_the_wait_for_a_silent_primary_in_either_order, stop),
        cmocka_unit_test_teardown(
            a_second_claimant_is_a_warning_and_one_missed_probe_gives_it_nothing, stop),
        cmocka_unit_test_teardown(the_highest_timeline_wins_and_outlives_its_primary_and_a_restart,
                                  stop),
        cmocka_unit_test_teardown(a_rebuilt_cluster_is_followed_but_not_one_that_ran_beside_ours,
                                  stop),
        cmocka_unit_test_teardown(a_majority_of_the_sentinels_must_name_the_master, stop),
        cmocka_unit_test_teardown(our_own_fault_withdraws_nothing_and_holds_nobody_up, stop),
        cmocka_unit_test_teardown(a_drained_target_stays_probed_and_a_restart_wants_the_same, stop),
        cmocka_unit_test_teardown(flapping_is_damped_but_never_a_removal, stop),
        cmocka_unit_test_teardown(newcomers_hold_up_no_failover, stop),
        cmocka_unit_test_teardown(a_stale_slice_moves_nothing, stop),
        cmocka_unit_test_teardown(an_edit_waits_for_a_prober_that_is_away, stop),
        cmocka_unit_test_teardown(a_service_that_is_slowed_is_told_once, stop),
        cmocka_unit_test_teardown(a_lost_probe_after_a_restart_gives_another_cluster_nothing, stop),
        cmocka_unit_test_teardown(one_hostname_makes_one_server_only_across_families, stop),
        cmocka_unit_test_teardown(sentinels_that_cannot_be_resolved_withdraw_nothing, stop),
        cmocka_unit_test_teardown(a_standby_that_learns_of_a_target_late_follows_what_is_published,
                                  stop),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
