/* The policies of Services without the role primary, as tests of decide. */
#include "unit.h"

#include "health/decide/decide.h"
#include "health/observe/heights.h"

/* After pool: 1 or 0 for each candidate, whether its connections are closed. */
static char *closed;

/* A letter for each candidate: u is up, d down by silence, r down by saying that it has the other
 * role, l down by lag, x down by being full, f up but failing, and n not yet probed. A capital is
 * ready now, and those after a slash are backups. Returns 1 or 0 for each: whether it is ready. */
static const char *pool(struct check check, const char *letters)
{
    struct observed_backend *items = scratch_array(strlen(letters), sizeof *items);
    char *ready = scratch_array(strlen(letters) + 1, 1);
    struct decision decision;
    size_t count = 0;

    for (const char *p = letters; *p; p++) {
        const int c = *p | 0x20;
        const enum reason reason = c == 'u'   ? REASON_OK
                                   : c == 'n' ? REASON_UNPROBED
                                   : c == 'r' ? REASON_PRIMARY
                                   : c == 'x' ? REASON_FULL
                                   : c == 'l' ? REASON_LAG
                                              : REASON_TIMEOUT;
        struct observation *seen = scratch_alloc(sizeof *seen);

        if (*p == '/')
            continue;
        *seen = (struct observation){ .known = c != 'n',
                                      .up = c == 'u' || c == 'f',
                                      .said_no = c == 'r' || c == 'l',
                                      .probed = c != 'n',
                                      .passing = c == 'u',
                                      .latest = reason,
                                      .cause.reason = reason };
        items[count++] =
            (struct observed_backend){ seen, .eligible = true, .was_ready = c != *p,
                                       .backup =
                                           memchr(letters, '/', (size_t)(p - letters)) != NULL };
    }
    decision = decide(&check, &(struct observations){ items, count }, &(struct memory){ 0 });
    closed = scratch_array(count + 1, 1);
    for (size_t i = 0; i < count; i++)
        closed[i] = decision.choices[i].connections == CONNECTIONS_CLOSE ? '1' : '0';
    for (size_t i = 0; i < count; i++)
        ready[i] = decision.choices[i].ready ? '1' : '0';
    return ready;
}

TEST(the_first_result_decides_and_later_ones_must_repeat)
{
    const struct check check = { .rise = 2, .fall = 3 };
    const char *results = "+--+---+-++", *verdicts = "11111100001";
    struct observation seen = observation_none();

    for (size_t i = 0; results[i]; i++) {
        const bool passed = results[i] == '+';

        observation_add(&seen, &(struct result){ passed ? REASON_OK : REASON_STATUS, passed },
                        &check, 1);
        assert_int_equal(seen.up, verdicts[i] == '1');
    }
    observation_clear(&seen);
}

TEST(nothing_unprobed_becomes_ready)
{
    assert_string_equal(pool((struct check){ 0 }, "und"), "100");
    assert_string_equal(pool((struct check){ .all_down = ALL_DOWN_ALL }, "nd"), "00");
}

TEST(all_down_keeps_empties_or_opens)
{
    assert_string_equal(pool((struct check){ .all_down = ALL_DOWN_KEEP }, "DFd"), "110");
    assert_string_equal(pool((struct check){ .all_down = ALL_DOWN_EMPTY }, "DDd"), "000");
    assert_string_equal(pool((struct check){ .all_down = ALL_DOWN_ALL }, "DDd"), "111");
}

TEST(no_setting_keeps_a_target_that_has_the_other_role_or_lags)
{
    assert_string_equal(pool((struct check){ .role = ROLE_REPLICA }, "RD"), "01");
    assert_string_equal(
        pool((struct check){ .role = ROLE_REPLICA, .all_down = ALL_DOWN_ALL }, "Rrd"), "001");
    assert_string_equal(pool((struct check){ 0 }, "LD"), "01");
}

TEST(a_no_still_counts_after_a_withdrawal_has_been_adopted)
{
    const struct observation seen = {
        .known = true, .probed = true, .said_no = true, .latest = REASON_PRIMARY, .denied_ms = 1
    };
    const struct observed_backend one = { &seen, .eligible = true, .adopted_ms = 2 };

    assert_false(decide(&(struct check){ .role = ROLE_REPLICA, .all_down = ALL_DOWN_ALL },
                        &(struct observations){ &one, 1 }, &(struct memory){ 0 })
                     .choices[0]
                     .ready);
}

TEST(a_backup_serves_only_when_no_main_target_can)
{
    assert_string_equal(pool((struct check){ 0 }, "Ud/u"), "100");
    assert_string_equal(pool((struct check){ 0 }, "Dd/u"), "001");
    assert_string_equal(pool((struct check){ 0 }, "ud/U"), "100");
    assert_string_equal(pool((struct check){ 0 }, "n/u"), "00");
}

TEST(max_ready_prefers_the_incumbent_and_then_the_order_of_the_list)
{
    assert_string_equal(pool((struct check){ .max_ready = 1 }, "uUu"), "010");
    assert_string_equal(pool((struct check){ .max_ready = 1 }, "uDu"), "100");
    assert_string_equal(pool((struct check){ .max_ready = 1 }, "fDu"), "001");
}

TEST(connections_are_closed_only_after_a_no_or_for_a_successor)
{
    pool((struct check){ .all_down = ALL_DOWN_EMPTY }, "DXL");
    assert_string_equal(closed, "001");
    pool((struct check){ 0 }, "DXU");
    assert_string_equal(closed, "100");
    pool((struct check){ .max_ready = 1 }, "Xu");
    assert_string_equal(closed, "10");
    pool((struct check){ 0 }, "X/u");
    assert_string_equal(closed, "10");
}

TEST(lag_is_measured_from_the_median_or_the_highest)
{
    int64_t heights[] = { 900, 100, 105 };

    assert_int_equal(heights_reference(&(struct check){ .lag_from = LAG_FROM_MEDIAN }, heights, 3),
                     105);
    assert_int_equal(heights_reference(&(struct check){ .lag_from = LAG_FROM_HIGHEST }, heights, 3),
                     900);
    assert_int_equal(heights_reference(&(struct check){ 0 }, (int64_t[]){ 20000000, 0, 0 }, 3),
                     20000000);
    assert_int_equal(heights_reference(&(struct check){ 0 }, (int64_t[]){ 0, 0 }, 2), 0);
    assert_false(height_lags(&(struct check){ .max_lag = 5 }, 100, 105));
    assert_true(height_lags(&(struct check){ .max_lag = 4 }, 100, 105));
    assert_true(height_lags(&(struct check){ .max_lag = 4 }, INT64_MIN, 105));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_result_decides_and_later_ones_must_repeat),
        cmocka_unit_test(nothing_unprobed_becomes_ready),
        cmocka_unit_test(all_down_keeps_empties_or_opens),
        cmocka_unit_test(no_setting_keeps_a_target_that_has_the_other_role_or_lags),
        cmocka_unit_test(a_no_still_counts_after_a_withdrawal_has_been_adopted),
        cmocka_unit_test(a_backup_serves_only_when_no_main_target_can),
        cmocka_unit_test(max_ready_prefers_the_incumbent_and_then_the_order_of_the_list),
        cmocka_unit_test(connections_are_closed_only_after_a_no_or_for_a_successor),
        cmocka_unit_test(lag_is_measured_from_the_median_or_the_highest),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
