/* The Sentinels and replication groups: whose votes count, and whom they name. */
#include "scenario.h"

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
    assert_string_equal(vote(3, silence), "2");
    assert_string_equal(vote(3, first), "1");
}

static const char *resolve_announced(struct lookup_report lookup, int address)
{
    if (address)
        answer_add(&lookup.answer, &(struct ip){ FAMILY_IPV4, { 192, 0, 2, (uint8_t)address } });
    monitor_take_answer(&replica.monitor,
                        &replica_service(&replica)->announced->names.hosts->request, lookup);
    replica_flush(&replica, 10);
    return ready();
}

static const char *all_name(const char *master)
{
    vote(1, (struct result){ REASON_OK, .master = master });
    vote(2, (struct result){ REASON_OK, .master = master });
    return vote(3, (struct result){ REASON_OK, .master = master });
}

TEST(an_announced_name_is_matched_by_address_and_silent_dns_withdraws_nothing)
{
    const struct lookup_report answered = { 0 },
                               failed = { .failed = ALL_FAMILIES, .error = "no answer" };

    begin("'settings':{'check':'redis','sentinel-master':'main'},"
          "'podServices':{'192.0.2.99':'elsewhere-0'}," THREE);
    round_of(passes, passes, is_replica);
    assert_string_equal(all_name("a.test:5432"), "");
    assert_string_equal(resolve_announced(answered, 1), "1");
    assert_string_equal(all_name("b.test:5432"), "1");
    assert_string_equal(resolve_announced(failed, 0), "1");
    assert_string_equal(resolve_announced(answered, 2), "2");
    assert_string_equal(resolve_announced(failed, 0), "2");
    assert_string_equal(resolve_announced(answered, 99), "");
}

/* The answer of a group's member, which the group knows by a name that no target has. */
static struct result member(int self, int primary)
{
    return (struct result){ self == primary ? REASON_OK : REASON_REPLICA,
                            .server = { self == primary ? ROLE_PRIMARY : ROLE_REPLICA,
                                        .member = scratch_printf("host-%d:3306", self) },
                            .master = scratch_printf("host-%d:3306", primary) };
}

#define GROUP "'settings':{'check':'mysql','role':'primary'}," THREE

TEST(a_majority_of_a_group_displaces_a_primary_that_keeps_passing)
{
    begin(GROUP);
    assert_string_equal(round_of(member(1, 1), member(2, 1), member(3, 1)), "1");
    assert_string_equal(round_of(member(1, 1), member(2, 2), member(3, 1)), "1");
    assert_string_equal(report(3, member(3, 2)), "2");
    assert_string_equal(round_of(member(1, 1), member(2, 2), silence), "2");
    assert_string_equal(round_of(member(1, 1), is_replica, silence), "");
}

TEST(a_minority_of_a_group_chooses_nobody_and_other_servers_have_no_seat)
{
    begin(GROUP);
    assert_string_equal(round_of(member(1, 1), silence, silence), "");
    assert_string_equal(round_of(member(1, 1), is_replica, is_replica), "1");
}

TEST(sentinels_that_cannot_be_resolved_withdraw_nothing)
{
    const char *want = "'settings':{'check':'redis','sentinel-master':'main'},'sentinels':['s.test'"
                       "],'targets':['192.0.2.1']";

    begin("'settings':{},'targets':['192.0.2.1']");
    report(1, passes);
    restart(want);
    monitor_take_answer(&replica.monitor,
                        &replica_service(&replica)->sentinels->names.hosts->request,
                        (struct lookup_report){ .failed = ALL_FAMILIES, .error = "no answer" });
    replica_flush(&replica, 1000);
    assert_string_equal(report(1, passes), "1");
    assert_int_equal(events("LookupFailed"), 1);
}

TEST(several_targets_on_one_host_have_one_sentinel)
{
    const struct result first = { REASON_OK, .master = "192.0.2.1:6380" };

    begin("'settings':{'check':'redis','sentinel-master':'main'},'targets':['192.0.2.1:6380',"
          "'192.0.2.1:6381','192.0.2.1:6382','192.0.2.2','192.0.2.3']");
    assert_int_equal(HASH_COUNT(replica_service(&replica)->sentinels->backends.table), 3);
    assert_non_null(
        strstr(replica_service(&replica)->spec->targets.probe_settings, "\"role\":\"primary\""));
    round_of(passes, is_replica, is_replica);
    vote(2, silence);
    vote(3, silence);
    vote(1, first);
    assert_false(replica_service(&replica)->targets.backends.table->choice.ready);
    vote(2, first);
    assert_true(replica_service(&replica)->targets.backends.table->choice.ready);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_majority_of_the_sentinels_must_name_the_master, stop),
        cmocka_unit_test_teardown(
            an_announced_name_is_matched_by_address_and_silent_dns_withdraws_nothing, stop),
        cmocka_unit_test_teardown(a_majority_of_a_group_displaces_a_primary_that_keeps_passing,
                                  stop),
        cmocka_unit_test_teardown(
            a_minority_of_a_group_chooses_nobody_and_other_servers_have_no_seat, stop),
        cmocka_unit_test_teardown(sentinels_that_cannot_be_resolved_withdraw_nothing, stop),
        cmocka_unit_test_teardown(several_targets_on_one_host_have_one_sentinel, stop),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
