/* When ep-health probes sooner than the interval, and for how long. */
#include "scenario.h"

/* Takes the messages for the prober. Returns the targets whose next probe has been hurried. */
static const char *hurried(void)
{
    struct buf text = { 0 };

    while (monitor_put_request(&replica.monitor, &text))
        text.len = 0;
    for (const struct backend *one = replica_service(&replica)->targets.backends.table; one;
         one = one->hh.next)
        if (one->request.is_hurried)
            buf_add_char(&text, (char)('0' + one->addr.bytes[3]));
    buf_add_char(&text, '.');
    return buf_to_scratch(&text);
}

static const char *hurried_after(int64_t wait_ms, struct result first, struct result second,
                                 struct result third)
{
    hurried();
    replica_flush(&replica, wait_ms);
    round_of(first, second, third);
    round_of(first, second, third);
    return hurried();
}

TEST(only_a_service_whose_primary_is_missing_or_in_doubt_is_hurried)
{
    const struct result detached = { REASON_REPLICA,
                                     .server = { ROLE_REPLICA, .replicating = TRI_FALSE } };

    begin(scratch_printf(PRIMARY, ""));
    assert_string_equal(hurried_after(0, passes, is_replica, silence), ".");
    report(2, detached);
    assert_string_equal(hurried(), "123.");
    assert_string_equal(hurried_after(0, passes, detached, silence), ".");
    assert_string_equal(hurried_after(0, silence, detached, is_replica), "23.");
    assert_string_equal(hurried_after(0, is_replica, (struct result){ REASON_AUTH },
                                      (struct result){ REASON_FULL }),
                        "1.");
    assert_string_equal(hurried_after(0, passes, is_replica, is_replica), ".");
    assert_string_equal(hurried_after(0, passes, passes, is_replica), "123.");
    assert_string_equal(hurried_after(11000, passes, passes, is_replica), ".");
}

/* The first target is a primary that goes on writing, and the others have applied that much. */
static const char *hurried_with_replicas_at(int64_t wait_ms, uint64_t second, uint64_t third)
{
    const uint64_t written = (uint64_t)(replica.monitor.context.now_ms + wait_ms);
    struct result standby = { REASON_OK, .server = { ROLE_REPLICA, .replicating = TRI_TRUE } };

    hurried();
    replica_flush(&replica, wait_ms - 30); /* each report takes 10 ms */
    report(1, (struct result){ REASON_PRIMARY,
                               .server = { ROLE_PRIMARY, .lineage = { .position = written } } });
    standby.server.offset = second;
    report(2, standby);
    standby.server.offset = third;
    report(3, standby);
    return hurried();
}

TEST(a_replica_that_is_stuck_is_probed_at_the_moment_when_it_exceeds_max_lag)
{
    begin("'settings':{'check':'postgres','role':'replica','interval':'1s','max-lag':'2500ms'}"
          "," THREE);
    assert_string_equal(hurried_with_replicas_at(1000, 2000, 2000), ".");
    assert_string_equal(hurried_with_replicas_at(1000, 2000, 2999), ".");
    assert_string_equal(hurried_with_replicas_at(1000, 2000, 3999), ".");
    assert_string_equal(hurried_with_replicas_at(1000, 2000, 4999), "2.");
    assert_string_equal(ready(), "2 3");
    assert_string_equal(hurried_with_replicas_at(501, 2000, 5500), ".");
    assert_string_equal(ready(), "3");
}

TEST(hurried_probes_stay_within_the_services_share)
{
    struct buf members = { 0 }, messages = { 0 };

    buf_printf(&members, "'settings':{'check':'postgres','role':'primary'},'targets':['192.0.2.1'");
    for (int target = 2; target <= 30; target++)
        buf_printf(&members, ",'192.0.2.%d'", target);
    buf_add_char(&members, ']');
    begin(buf_to_scratch(&members));
    hurried();
    for (int target = 1; target <= 30; target++)
        report(target, is_replica);
    while (monitor_put_request(&replica.monitor, &messages))
        continue;
    assert_int_equal(occurrences(&messages, "'intervalMs':300}"), 30);
    buf_cut(&messages, 0);

    monitor_take_result(&replica.monitor,
                        &replica_service(&replica)->targets.backends.table->request,
                        &(struct probe_report){ .result = is_replica, .throttled = true });
    replica_flush(&replica, 10);
    assert_false(monitor_put_request(&replica.monitor, &messages));
    buf_free(&messages);
}

TEST(haste_ends_after_a_minute_and_is_earned_back_slowly)
{
    begin(scratch_printf(PRIMARY, ""));
    assert_string_equal(hurried_after(0, is_replica, is_replica, is_replica), "123.");
    assert_string_equal(hurried_after(59000, is_replica, is_replica, is_replica), "123.");
    assert_string_equal(hurried_after(1000, is_replica, is_replica, is_replica), ".");
    assert_string_equal(hurried_after(3600000, is_replica, is_replica, is_replica), ".");
    hurried_after(0, passes, is_replica, is_replica);
    assert_string_equal(hurried_after(50000, is_replica, is_replica, is_replica), "123.");
    assert_string_equal(hurried_after(4000, is_replica, is_replica, is_replica), "123.");
    assert_string_equal(hurried_after(1000, is_replica, is_replica, is_replica), ".");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(only_a_service_whose_primary_is_missing_or_in_doubt_is_hurried,
                                  stop),
        cmocka_unit_test_teardown(
            a_replica_that_is_stuck_is_probed_at_the_moment_when_it_exceeds_max_lag, stop),
        cmocka_unit_test_teardown(hurried_probes_stay_within_the_services_share, stop),
        cmocka_unit_test_teardown(haste_ends_after_a_minute_and_is_earned_back_slowly, stop),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
