/* What ep-health makes of results: roles, drain, flapping, its own faults, and their Events. */
#include "scenario.h"

TEST(a_denial_counts_at_once_and_silence_is_reported_after_fall_probes)
{
    begin(scratch_printf(PRIMARY, ""));
    assert_string_equal(round_of(passes, is_replica, is_replica), "1");
    assert_string_equal(report(1, is_replica), "");
    assert_int_equal(events("AllTargetsDown"), 1);
    assert_string_equal(report(2, passes), "2");
    assert_string_equal(report(2, silence), "2");
    assert_int_equal(occurrences(&replica.out, "'failing':'timeout'"), 1);
    assert_string_equal(report(2, silence), "2");
    assert_string_equal(report(2, silence), "2");
    assert_int_equal(occurrences(&replica.out, "'reason':'all-down'"), 1);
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

TEST(our_own_fault_withdraws_nothing_and_holds_nobody_up)
{
    const struct result no_login = { REASON_AUTH };

    begin(scratch_printf(PRIMARY, ""));
    assert_string_equal(round_of(passes, is_replica, no_login), "1");
    for (int i = 0; i < 5; i++)
        assert_string_equal(round_of(no_login, no_login, no_login), "1");
    assert_true(events("LoginRefused") > 0);
    assert_int_equal(occurrences(&replica.out, "'checked':false"), 1);
    assert_string_equal(round_of(no_login, passes, no_login), "1");
    assert_string_equal(report(1, no_login), "2");
}

TEST(a_refused_login_is_warned_of_once_and_ends_when_the_last_target_recovers)
{
    const struct result no_login = { REASON_AUTH };

    begin(scratch_printf(PRIMARY, ""));
    round_of(passes, is_replica, is_replica);
    for (int i = 0; i < 5; i++)
        round_of(no_login, no_login, no_login);
    round_of(passes, is_replica, no_login);
    assert_int_equal(occurrences(&replica.out, "'ended'"), 0);
    report(3, is_replica);
    assert_int_equal(occurrences(&replica.out, "'ended':['LoginRefused']"), 1);
    assert_int_equal(events("LoginRefused"), 1);
}

TEST(a_problem_does_not_end_just_because_the_service_is_no_longer_checked)
{
    begin(scratch_printf(PRIMARY, ""));
    round_of(is_replica, is_replica, is_replica);
    assert_true(occurrences(&replica.out, "'reason':'AllTargetsDown'") > 0);
    replica_act(&replica, "leave", "");
    replica_flush(&replica, 10);
    edit(scratch_printf(PRIMARY, ""));
    assert_int_equal(occurrences(&replica.out, "'ended'"), 0);
    round_of(passes, is_replica, is_replica);
    assert_int_equal(occurrences(&replica.out, "'ended':['AllTargetsDown']"), 1);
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
    before = unstamped(replica.slice);
    restart(drained);
    round_of(passes, passes, passes);
    assert_string_equal(unstamped(replica.slice), before);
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
        monitor_take_answer(&replica.monitor,
                            &replica_service(&replica)->targets.names.hosts->request, lookup);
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

TEST(a_service_that_is_slowed_is_told_once)
{
    begin("'settings':{},'targets':['192.0.2.1']");
    for (int i = 0; i < 10; i++) {
        monitor_take_result(
            &replica.monitor, &replica_service(&replica)->targets.backends.table->request,
            &(struct probe_report){ .result.passed = true, .throttled = i % 2 == 0 });
        replica_flush(&replica, 1000);
    }
    assert_int_equal(events("ProbesSlowed"), 1);
    buf_cut(&replica.out, 0);
    replica_flush(&replica, 60000);
    assert_int_equal(occurrences(&replica.out, "'problems':[]"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_denial_counts_at_once_and_silence_is_reported_after_fall_probes,
                                  stop),
        cmocka_unit_test_teardown(a_claim_ends_the_wait_for_a_silent_primary_in_either_order, stop),
        cmocka_unit_test_teardown(
            a_second_claimant_is_a_warning_and_one_missed_probe_gives_it_nothing, stop),
        cmocka_unit_test_teardown(our_own_fault_withdraws_nothing_and_holds_nobody_up, stop),
        cmocka_unit_test_teardown(
            a_refused_login_is_warned_of_once_and_ends_when_the_last_target_recovers, stop),
        cmocka_unit_test_teardown(
            a_problem_does_not_end_just_because_the_service_is_no_longer_checked, stop),
        cmocka_unit_test_teardown(a_drained_target_stays_probed_and_a_restart_wants_the_same, stop),
        cmocka_unit_test_teardown(flapping_is_damped_but_never_a_removal, stop),
        cmocka_unit_test_teardown(newcomers_hold_up_no_failover, stop),
        cmocka_unit_test_teardown(a_service_that_is_slowed_is_told_once, stop),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
