/* What outlives a restart, a handover, a slow write and a restored slice. */
#include "scenario.h"

#define AGENT "'settings':{'check':'http','role':'primary'}," THREE

static const struct result declines = { REASON_STATUS };

TEST(a_stale_slice_moves_nothing)
{
    begin("'settings':{'max-ready':'1'}," THREE);
    round_of(passes, passes, silence);
    replica_see(&replica, replica.slice);
    replica_check(
        &replica,
        quoted("{'type':'GAP','apiVersion':'discovery.k8s.io/v1','kind':'EndpointSlice'}"));
    for (int i = 0; i < 3; i++)
        round_of(silence, passes, silence);
    replica_flush(&replica, 7000);
    assert_string_equal(report(2, silence), "2");
    round_of(passes, passes, silence);
    assert_string_equal(round_of(passes, passes, silence), "2");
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

/* Leaves 2 as the primary, on timeline 2, with that published. */
static void fail_over(void)
{
    begin(scratch_printf(PRIMARY, ""));
    round_of(on_timeline(7, 1), is_replica, is_replica);
    echo();
    assert_string_equal(round_of(refused, on_timeline(7, 2), is_replica), "2");
    echo();
}

TEST(a_refusal_names_the_server_the_reason_and_the_command_that_overrules_it)
{
    const char *value;

    fail_over();
    restart(scratch_printf(PRIMARY, ""));
    for (int i = 0; i < 3; i++)
        round_of(on_timeline(7, 1), refused, is_replica);
    assert_string_equal(ready(), "");
    assert_int_equal(events("StalePrimary"), 1);
    value = strstr(replica.out.p,
                   "192.0.2.1 gets no traffic: timeline 2 has been served. If it is the true "
                   "primary, run: kubectl annotate --overwrite -n shop service db "
                   "'endpoint-controller/accept-primary=");
    assert_non_null(value);
    value = strchr(value, '=') + 1;
    edit(scratch_printf(
        PRIMARY, scratch_printf(",'accept-primary':'%.*s'", (int)strcspn(value, "'"), value)));
    assert_string_equal(ready(), "1");
}

TEST(the_lease_alone_keeps_the_memory_for_thirty_days_after_the_service_is_off)
{
    const int64_t day_ms = (int64_t)24 * 3600 * 1000;
    const char *lease;

    fail_over();
    replica.monitor.context.wall_ms = 1000 * day_ms;
    replica_act(&replica, "remove", "");
    replica_flush(&replica, 10);
    lease = scratch_printf("%s", replica.lease);
    replica_stop(&replica);

    replica_start(&replica, 1000);
    replica_show(&replica, "live", lease);
    replica.monitor.context.wall_ms = 1029 * day_ms;
    replica_flush(&replica, 0);
    assert_int_equal(occurrences(&replica.out, "'type':'REMOVE'"), 0);
    edit(scratch_printf(PRIMARY ",'uid':'another'", ""));
    assert_string_equal(round_of(on_timeline(7, 1), refused, is_replica), "");
    assert_null(strstr(replica.lease, "unusedSince"));
    replica_stop(&replica);

    replica_start(&replica, 1000);
    replica_show(&replica, "live", lease);
    replica.monitor.context.wall_ms = 1029 * day_ms;
    replica_flush(&replica, 0);
    replica.monitor.context.wall_ms += day_ms;
    replica_flush(&replica, day_ms);
    assert_int_equal(occurrences(&replica.out, "'type':'REMOVE'"), 1);
}

TEST(a_namespace_cannot_pile_up_unused_memories)
{
    replica_start(&replica, 1000);
    for (int i = 0; i <= MAX_UNUSED_MEMORIES; i++) {
        replica.monitor.context.wall_ms = 1000000 + i;
        replica_show(&replica, "live",
                     quoted(scratch_printf(
                         "{'apiVersion':'coordination.k8s.io/v1','kind':'Lease','metadata':{"
                         "'namespace':'endpipe','name':'primary.shop.db%d','annotations':{"
                         "'" ANNOTATION_MEMORY "':'{}'}}}",
                         i)));
        assert_int_equal(occurrences(&replica.out, "'type':'REMOVE'"), 0);
        replica_flush(&replica, 1);
    }
    assert_int_equal(occurrences(&replica.out, "'type':'REMOVE'"), 1);
    assert_non_null(strstr(strstr(replica.out.p, "REMOVE"), "primary.shop.db0"));
}

TEST(a_cluster_that_takes_the_place_of_the_old_one_is_announced)
{
    begin(scratch_printf(PRIMARY, ""));
    round_of(on_timeline(7, 5), silence, silence);
    assert_string_equal(report(1, on_timeline(9, 1)), "1");
    assert_int_equal(events("NewCluster"), 1);
}

TEST(an_old_copy_of_a_slice_undoes_nothing)
{
    const char *old, *lease;

    begin(AGENT);
    round_of(passes, declines, declines);
    old = echo();
    round_of(refused, passes, declines);
    echo();
    round_of(passes, passes, declines);
    echo();
    replica_see(&replica, old);
    assert_string_equal(round_of(passes, passes, declines), "2");

    lease = scratch_printf("%s", replica.lease);
    replica_stop(&replica);
    replica_start(&replica, 1000);
    replica_see(&replica, old);
    replica_show(&replica, "live", lease);
    edit(AGENT);
    assert_string_equal(round_of(passes, passes, declines), "2");
}

TEST(a_write_that_was_only_slow_stands_and_one_that_was_lost_is_dropped)
{
    const char *slow;
    struct stamp basis;

    begin(AGENT);
    round_of(passes, declines, declines);
    echo();
    assert_string_equal(round_of(silence, passes, declines), "2");
    slow = scratch_printf("%s", replica.slice);
    assert_string_equal(round_of(passes, passes, declines), "1");
    basis = stamp_in(replica.slice);
    basis.number--;
    assert_false(basis_covers(basis, stamp_in(slow)));
    replica_see(&replica, slow);
    for (int i = 0; i < 5; i++)
        assert_string_equal(round_of(passes, passes, declines), "2");
}

TEST(a_slice_that_another_replica_wrote_is_wanted_again_on_that_basis_whatever_is_flushed_first)
{
    const char stamp[] = { '7', ' ', 'f' };
    char *theirs;

    begin("'settings':{'check':'none'}," THREE);
    theirs = quoted(replica.slice);
    memcpy(strstr(strstr(theirs, ANNOTATION_DECISION), "\":\"") + 3, stamp, sizeof stamp);
    replica_check(&replica, quoted("{'type':'CHECK','action':'want','namespace':'shop','service':'"
                                   "other','settings':{'check':'none'}}"));
    replica_see(&replica, theirs);
    replica_flush(&replica, 10);
    assert_int_equal(stamp_in(replica.slice).number, 8);
}

TEST(numbers_go_on_rising_after_a_start_with_no_slice)
{
    int64_t before;

    begin(AGENT);
    replica.monitor.context.wall_ms = 5000;
    round_of(passes, declines, declines);
    echo();
    round_of(declines, passes, declines);
    before = stamp_in(echo()).number;
    replica_stop(&replica);
    begin(AGENT);
    replica.monitor.context.wall_ms = 6000;
    round_of(declines, passes, declines);
    assert_true(stamp_in(echo()).number > before);
}

TEST(a_standby_keeps_the_slice_that_the_leader_made)
{
    const char *leaders;

    begin("'settings':{},'targets':['192.0.2.2']");
    report(2, passes);
    edit("'settings':{},'targets':['192.0.2.1','192.0.2.2']");
    report(1, passes);
    leaders = echo();
    replica_stop(&replica);
    begin("'settings':{},'targets':['192.0.2.1']");
    report(1, passes);
    assert_string_not_equal(slice_name(replica.slice), slice_name(leaders));
    replica_see(&replica, leaders);
    edit("'settings':{},'targets':['192.0.2.1','192.0.2.2','192.0.2.3']");
    round_of(passes, passes, passes);
    assert_string_equal(slice_name(replica.slice), slice_name(leaders));
}

TEST(a_move_is_not_taken_back_because_its_slice_is_seen_later_than_its_lease)
{
    begin(AGENT);
    round_of(passes, declines, declines);
    echo();
    round_of(declines, declines, declines);
    echo();
    assert_string_equal(report(2, passes), "2");
    replica_show(&replica, "live", scratch_printf("%s", replica.lease));
    assert_string_equal(report(2, silence), "2");
}

TEST(a_replica_that_repeats_itself_calls_for_no_decision)
{
    const struct result streams = { REASON_REPLICA,
                                    .server = { ROLE_REPLICA, .replicating = TRI_TRUE } };

    begin(scratch_printf(PRIMARY, ""));
    round_of(on_timeline(7, 1), is_replica, is_replica);
    replica_report(&replica, &replica_service(&replica)->targets, 2, is_replica);
    assert_null(replica.monitor.queue.first);
    replica_report(&replica, &replica_service(&replica)->targets, 2, streams);
    assert_non_null(replica.monitor.queue.first);
}

TEST(a_standby_takes_over_an_answer_that_it_is_still_waiting_for)
{
    const char *leaders;

    begin("'settings':{},'targets':['192.0.2.1','db.test']");
    resolve(2);
    report(1, passes);
    report(2, passes);
    leaders = echo();
    replica_stop(&replica);
    begin("'settings':{},'targets':['192.0.2.1']");
    report(1, passes);
    edit("'settings':{},'targets':['192.0.2.1','db.test']");
    replica_see(&replica, leaders);
    replica_flush(&replica, 1000);
    assert_string_equal(ready(), "1 2");
}

TEST(every_replica_gives_the_slice_of_a_primary_the_same_name)
{
    const char *name;

    begin("'settings':{'check':'http','role':'primary'},'targets':['192.0.2.2']");
    report(2, passes);
    name = slice_name(replica.slice);
    replica_stop(&replica);
    begin(AGENT);
    round_of(passes, declines, declines);
    assert_string_equal(slice_name(replica.slice), name);
}

TEST(switching_a_service_off_and_on_brings_back_nothing_that_was_withdrawn)
{
    begin(AGENT);
    round_of(passes, declines, declines);
    echo();
    assert_string_equal(report(1, declines), "");
    replica_act(&replica, "remove", "");
    replica_flush(&replica, 10);
    edit(AGENT);
    assert_string_equal(round_of(silence, declines, declines), "");
}

TEST(a_standby_follows_a_name_that_the_leader_has_seen_move)
{
    const char *named = "'settings':{},'targets':['db.test']", *before, *after;

    begin(named);
    resolve(1);
    report(1, passes);
    before = echo();
    resolve(2);
    report(2, passes);
    after = echo();
    replica_stop(&replica);
    begin(named);
    replica_see(&replica, before);
    resolve(1);
    report(1, passes);
    replica_see(&replica, after);
    replica_flush(&replica, 0);
    replica_flush(&replica, 1000);
    assert_string_equal(ready(), "1 2");
    resolve(2);
    assert_string_equal(report(2, passes), "2");
}

TEST(a_move_that_was_never_published_is_dropped_though_the_slices_have_gone)
{
    const char *slice;

    begin(AGENT);
    round_of(passes, declines, declines);
    slice = echo();
    assert_string_equal(round_of(silence, passes, declines), "2");
    replica_show(&replica, "gone", slice);
    assert_string_equal(round_of(passes, passes, declines), "1");
}

TEST(a_withdrawal_that_was_never_published_does_not_help_to_empty_a_service)
{
    const struct result is_primary = { REASON_PRIMARY, .server.role = ROLE_PRIMARY };

    begin("'settings':{'check':'postgres','role':'replica','fall':'1'}," THREE);
    round_of(passes, passes, passes);
    echo();
    assert_string_equal(report(1, silence), "2 3");
    assert_string_equal(round_of(silence, is_primary, is_primary), "1");
}

TEST(a_move_is_not_taken_back_for_a_primary_that_has_no_verdict)
{
    const char *renamed =
        "'settings':{'check':'http','role':'primary'},'targets':['db.test','192.0.2.2']";

    begin(AGENT);
    round_of(passes, declines, declines);
    echo();
    assert_string_equal(round_of(silence, passes, declines), "2");
    edit(renamed);
    resolve(1);
    replica_flush(&replica, 1000);
    assert_string_equal(report(2, passes), "2");
}

TEST(endpoints_that_are_older_than_a_deleted_slice_are_not_gone_back_to)
{
    const char *apply, *endpoints, *slice;

    begin("'twin':true,'settings':{'max-ready':'1','fall':'1'}," THREE);
    round_of(passes, passes, refused);
    echo();
    apply = strstr(replica.out.p, "{\"apiVersion\":\"v1\",\"kind\":\"Endpoints\"");
    for (const char *p = apply;
         (p = strstr(p + 1, "{\"apiVersion\":\"v1\",\"kind\":\"Endpoints\""));)
        apply = p;
    endpoints = scratch_copy(apply, strcspn(apply, "\n") - 1);
    replica_show(&replica, "live", endpoints);
    assert_string_equal(report(1, silence), "2");
    slice = echo();
    report(2, silence);
    replica_show(&replica, "gone", slice);
    assert_string_equal(round_of(silence, silence, refused), "2");
}

TEST(an_old_copy_from_before_the_start_is_written_over)
{
    const char *old;
    struct stamp basis;

    begin(AGENT);
    round_of(passes, declines, declines);
    old = echo();
    replica_stop(&replica);
    begin(AGENT);
    replica.monitor.context.wall_ms = 5000;
    round_of(declines, passes, declines);
    echo();
    buf_cut(&replica.out, 0);
    replica_see(&replica, old);
    replica_flush(&replica, 10);
    assert_non_null(strstr(replica.out.p, "\"basis\":\""));
    basis = stamp_parse(strstr(replica.out.p, "\"basis\":\"") + strlen("\"basis\":\""));
    assert_true(basis_covers(basis, stamp_in(old)));
    assert_string_equal(ready(), "2");
}

TEST(a_replica_that_adopts_a_move_records_the_new_primarys_first_writes_at_once)
{
    struct result first = on_timeline(7, 1), second = on_timeline(7, 2);
    const char *before, *moved;

    begin(scratch_printf(PRIMARY, ""));
    round_of(first, is_replica, is_replica);
    before = echo();
    round_of(is_replica, second, is_replica);
    moved = echo();
    replica_stop(&replica);
    replica_start(&replica, 1000);
    replica_see(&replica, before);
    edit(scratch_printf(PRIMARY, ""));
    first.server.lineage.position = 100;
    round_of(first, is_replica, is_replica);
    replica_see(&replica, moved);
    second.server.lineage.position = 200;
    report(2, second);
    assert_non_null(strstr(replica.lease, "\\\"200\\\""));
}

TEST(a_move_that_the_lease_lacks_empties_nothing_while_the_watch_of_slices_is_down)
{
    begin(AGENT);
    round_of(passes, declines, declines);
    echo();
    assert_string_equal(round_of(silence, passes, declines), "2");
    replica_check(
        &replica,
        quoted("{'type':'GAP','apiVersion':'discovery.k8s.io/v1','kind':'EndpointSlice'}"));
    assert_string_equal(round_of(silence, declines, declines), "1");
}

TEST(a_move_that_was_never_published_is_dropped_when_the_last_primary_passes_again)
{
    begin(AGENT);
    round_of(passes, declines, declines);
    round_of(declines, declines, declines);
    echo();
    assert_string_equal(report(2, passes), "2");
    assert_string_equal(round_of(passes, passes, declines), "1");
}

TEST(switching_a_service_off_records_no_move_that_was_never_published)
{
    begin(AGENT);
    round_of(passes, declines, declines);
    echo();
    assert_string_equal(round_of(declines, passes, declines), "2");
    replica_act(&replica, "remove", "");
    replica_flush(&replica, 10);
    assert_null(strstr(replica.lease, "former"));
}

TEST(a_rival_that_only_a_standby_has_seen_outlives_the_leaders_next_record)
{
    const char *slice, *lease;

    begin(AGENT);
    round_of(passes, declines, declines);
    slice = echo();
    replica.monitor.context.wall_ms = 5000;
    replica_act(&replica, "remove", "");
    replica_flush(&replica, 10);
    lease = scratch_printf("%s", replica.lease);
    replica_stop(&replica);
    replica_start(&replica, 1000);
    replica_see(&replica, slice);
    edit(AGENT);
    round_of(passes, passes, declines);
    replica_flush(&replica, 20000);
    round_of(passes, passes, declines);
    replica_act(&replica, "remove", "");
    replica_show(&replica, "live", lease);
    edit(AGENT);
    assert_string_equal(round_of(declines, passes, declines), "");
}

TEST(a_slice_from_before_the_last_move_is_not_adopted_whatever_its_number)
{
    const char *oldest, *newer, *lease;

    begin(AGENT);
    round_of(passes, declines, declines);
    oldest = echo();
    round_of(declines, passes, declines);
    newer = echo();
    round_of(passes, declines, declines);
    echo();
    lease = scratch_printf("%s", replica.lease);
    replica_stop(&replica);
    replica_start(&replica, 1000);
    replica_see(&replica, oldest);
    replica_show(&replica, "live", lease);
    edit(AGENT);
    assert_string_equal(round_of(passes, silence, declines), "1");
    replica_see(&replica, newer);
    replica_flush(&replica, 10);
    assert_string_equal(ready(), "1");
}

TEST(a_withdrawal_that_is_adopted_outdates_every_older_pass)
{
    const char *newest = scratch_printf(PRIMARY, ",'two-primaries':'newest'"), *before, *emptied;

    begin(newest);
    round_of(on_timeline(7, 1), is_replica, is_replica);
    before = echo();
    report(1, is_replica);
    emptied = echo();
    replica_stop(&replica);
    replica_start(&replica, 1000);
    replica_see(&replica, before);
    edit(newest);
    round_of(on_timeline(7, 1), is_replica, is_replica);
    assert_string_equal(report(2, on_timeline(7, 2)), "2");
    replica_see(&replica, emptied);
    replica_flush(&replica, 10);
    assert_string_equal(ready(), "");
}

TEST(a_standby_whose_login_is_refused_follows_a_switchover)
{
    const struct result no_login = { REASON_AUTH };
    const char *before, *after;

    begin(scratch_printf(PRIMARY, ""));
    round_of(on_timeline(7, 1), is_replica, is_replica);
    before = echo();
    round_of(is_replica, on_timeline(7, 2), is_replica);
    after = echo();
    replica_stop(&replica);
    replica_start(&replica, 1000);
    replica_see(&replica, before);
    edit(scratch_printf(PRIMARY, ""));
    round_of(on_timeline(7, 1), is_replica, is_replica);
    round_of(no_login, no_login, no_login);
    replica_see(&replica, after);
    for (int i = 0; i < 5; i++)
        assert_string_equal(round_of(no_login, no_login, no_login), "2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_stale_slice_moves_nothing, stop),
        cmocka_unit_test_teardown(a_standby_that_learns_of_a_target_late_follows_what_is_published,
                                  stop),
        cmocka_unit_test_teardown(
            a_refusal_names_the_server_the_reason_and_the_command_that_overrules_it, stop),
        cmocka_unit_test_teardown(
            the_lease_alone_keeps_the_memory_for_thirty_days_after_the_service_is_off, stop),
        cmocka_unit_test_teardown(a_namespace_cannot_pile_up_unused_memories, stop),
        cmocka_unit_test_teardown(a_cluster_that_takes_the_place_of_the_old_one_is_announced, stop),
        cmocka_unit_test_teardown(an_old_copy_of_a_slice_undoes_nothing, stop),
        cmocka_unit_test_teardown(
            a_write_that_was_only_slow_stands_and_one_that_was_lost_is_dropped, stop),
        cmocka_unit_test_teardown(
            a_slice_that_another_replica_wrote_is_wanted_again_on_that_basis_whatever_is_flushed_first,
            stop),
        cmocka_unit_test_teardown(numbers_go_on_rising_after_a_start_with_no_slice, stop),
        cmocka_unit_test_teardown(a_standby_keeps_the_slice_that_the_leader_made, stop),
        cmocka_unit_test_teardown(
            a_move_is_not_taken_back_because_its_slice_is_seen_later_than_its_lease, stop),
        cmocka_unit_test_teardown(a_replica_that_repeats_itself_calls_for_no_decision, stop),
        cmocka_unit_test_teardown(a_standby_takes_over_an_answer_that_it_is_still_waiting_for,
                                  stop),
        cmocka_unit_test_teardown(every_replica_gives_the_slice_of_a_primary_the_same_name, stop),
        cmocka_unit_test_teardown(
            switching_a_service_off_and_on_brings_back_nothing_that_was_withdrawn, stop),
        cmocka_unit_test_teardown(a_standby_follows_a_name_that_the_leader_has_seen_move, stop),
        cmocka_unit_test_teardown(
            a_move_that_was_never_published_is_dropped_though_the_slices_have_gone, stop),
        cmocka_unit_test_teardown(
            a_withdrawal_that_was_never_published_does_not_help_to_empty_a_service, stop),
        cmocka_unit_test_teardown(a_move_is_not_taken_back_for_a_primary_that_has_no_verdict, stop),
        cmocka_unit_test_teardown(
            endpoints_that_are_older_than_a_deleted_slice_are_not_gone_back_to, stop),
        cmocka_unit_test_teardown(an_old_copy_from_before_the_start_is_written_over, stop),
        cmocka_unit_test_teardown(
            a_replica_that_adopts_a_move_records_the_new_primarys_first_writes_at_once, stop),
        cmocka_unit_test_teardown(
            a_move_that_the_lease_lacks_empties_nothing_while_the_watch_of_slices_is_down, stop),
        cmocka_unit_test_teardown(
            a_move_that_was_never_published_is_dropped_when_the_last_primary_passes_again, stop),
        cmocka_unit_test_teardown(switching_a_service_off_records_no_move_that_was_never_published,
                                  stop),
        cmocka_unit_test_teardown(
            a_rival_that_only_a_standby_has_seen_outlives_the_leaders_next_record, stop),
        cmocka_unit_test_teardown(
            a_slice_from_before_the_last_move_is_not_adopted_whatever_its_number, stop),
        cmocka_unit_test_teardown(a_withdrawal_that_is_adopted_outdates_every_older_pass, stop),
        cmocka_unit_test_teardown(a_standby_whose_login_is_refused_follows_a_switchover, stop),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
