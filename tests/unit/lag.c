/* Whether a database's replica keeps up, as tests of lag_judge. A round of probes takes a second,
 * and max-lag is ten. */
#include "unit.h"

#include "health/observe/lag.h"

static const struct check check = { .role = ROLE_REPLICA, .rise = 1, .fall = 3, .max_lag = 10000 };
static const struct result silent = { REASON_TIMEOUT };
static struct observation own, others[2];
static struct lag lag;
static int64_t now_ms;

static struct result primary(uint64_t instance, uint64_t position)
{
    return (struct result){ REASON_PRIMARY,
                            .server = { ROLE_PRIMARY, instance, { 7, 1, position } } };
}

static struct result standby(uint64_t received, uint64_t replayed, uint32_t told_ms)
{
    return (struct result){ REASON_OK, true,
                            .server = { ROLE_REPLICA,
                                        9,
                                        { 7, 0, received },
                                        TRI_TRUE,
                                        .offset = replayed,
                                        .lag_ms = told_ms,
                                        .has_lag = true } };
}

static struct result at(uint64_t position)
{
    return standby(position, position, 0);
}

static struct result detached(uint64_t position)
{
    struct result result = at(position);

    result.server.replicating = TRI_FALSE;
    return result;
}

static int forget(void **state)
{
    (void)state;
    observation_clear(&own);
    observation_clear(&others[0]);
    observation_clear(&others[1]);
    lag = (struct lag){ 0 };
    return 0;
}

/* Returns the replica's last reason. */
static enum reason rounds_of(int count, struct result replica, struct result first,
                             struct result second)
{
    for (int i = 0; i < count; i++) {
        struct lag_input input = { &check, &own, .now_ms = now_ms += 1000 };
        struct result judged;

        observation_add(&others[0], &first, &check, now_ms - 500);
        observation_add(&others[1], &second, &check, now_ms - 500);
        lag_peers_add(&input.peers, &others[0]);
        lag_peers_add(&input.peers, &others[1]);
        judged = lag_judge(&lag, replica, &input);
        observation_add(&own, &judged, &check, now_ms);
    }
    return own.latest;
}

static enum reason rounds(int count, struct result replica, struct result other)
{
    return rounds_of(count, replica, other, silent);
}

TEST(the_first_write_after_an_idle_hour_is_no_lag)
{
    assert_int_equal(rounds(3600, at(100), primary(1, 100)), REASON_OK);
    assert_int_equal(rounds(1, standby(200, 100, 3600000), primary(1, 200)), REASON_OK);
    assert_int_equal(lag_seconds(&lag), 0);
}

TEST(a_steady_lag_gives_a_steady_verdict)
{
    for (uint64_t behind = 1; behind < 30; behind++, forget(NULL)) {
        for (uint64_t written = 100; written < 200; written++) {
            const enum reason reason = rounds(1, at(written - behind), primary(1, written));

            if (behind <= 10 || written > 111)
                assert_int_equal(reason, behind <= 11 ? REASON_OK : REASON_LAG);
        }
        assert_int_equal(rounds(1, at(200), primary(1, 200)), REASON_OK);
    }
}

TEST(a_stuck_replica_is_checked_again_just_as_it_exceeds_max_lag)
{
    struct check slower = check;

    slower.interval_ms = 3000;
    rounds(2, at(100), primary(1, 100));
    rounds(8, at(100), primary(1, 200));
    assert_int_equal(lag_recheck_ms(&lag, &slower, now_ms), 0);
    rounds(1, at(100), primary(1, 200));
    assert_int_equal(lag_recheck_ms(&lag, &slower, now_ms), 2001);
    rounds(2, at(100), primary(1, 200));
    assert_int_equal(lag_recheck_ms(&lag, &slower, now_ms), MIN_INTERVAL_MS);
    assert_int_equal(lag_recheck_ms(&lag, &slower, now_ms + 1), 0);
}

TEST(a_late_replica_does_not_get_in_by_being_new)
{
    assert_int_equal(rounds(1, standby(200, 100, 3600000), silent), REASON_LAG);
    assert_int_equal(rounds(2, standby(200, 100, 3600000), primary(1, 200)), REASON_LAG);
    assert_int_equal(lag_seconds(&lag), 3584);

    forget(NULL);
    observation_assume(&own, false);
    assert_int_equal(rounds(2, at(100), primary(1, 200)), REASON_LAG);
    assert_int_equal(rounds(1, at(200), primary(1, 300)), REASON_OK);
}

TEST(losing_the_primary_keeps_those_that_kept_up_and_no_others)
{
    struct result torn = standby(8192, 8000, 0);

    torn.server.has_lag = false;
    rounds(1, at(100), primary(1, 9000));
    assert_int_equal(rounds(60, torn, silent), REASON_OK);
    assert_int_equal(rounds(60, detached(8192), silent), REASON_OK);

    forget(NULL);
    assert_int_equal(rounds(12, at(100), primary(1, 200)), REASON_LAG);
    assert_int_equal(rounds(5, at(100), silent), REASON_LAG);
    assert_int_equal(rounds(5, detached(100), silent), REASON_NOT_SYNCED);
}

TEST(a_replica_that_leaves_a_working_primary_leaves_at_once)
{
    rounds(1, at(100), primary(1, 100));
    assert_int_equal(rounds(1, detached(100), primary(1, 100)), REASON_OK);
    assert_int_equal(rounds(1, detached(100), primary(1, 100)), REASON_NOT_SYNCED);
}

TEST(a_replica_has_max_lag_to_follow_a_new_primary_that_is_ahead)
{
    rounds(1, at(100), primary(1, 100));
    assert_int_equal(rounds(60, detached(100), primary(2, 100)), REASON_OK);
    assert_int_equal(rounds(11, detached(100), primary(2, 200)), REASON_OK);
    assert_int_equal(rounds(1, detached(100), primary(2, 200)), REASON_NOT_SYNCED);
}

TEST(a_replica_that_follows_stands_in_for_a_primary_that_is_not_listed)
{
    rounds(1, at(100), at(100));
    assert_int_equal(rounds(60, detached(100), at(100)), REASON_OK);
    assert_int_equal(rounds(12, detached(100), at(200)), REASON_NOT_SYNCED);
}

TEST(a_second_primary_or_another_cluster_is_nothing_to_keep_up_with)
{
    struct result stranger = primary(3, 900);

    stranger.server.lineage.cluster = 8;
    assert_int_equal(rounds_of(60, at(100), primary(2, 900), primary(1, 100)), REASON_OK);
    assert_int_equal(rounds(60, detached(100), stranger), REASON_OK);
    assert_int_equal(rounds_of(12, at(100), primary(1, 900), primary(1, 900)), REASON_LAG);
}

TEST(a_replica_that_restarts_with_no_primary_is_not_known_to_have_kept_up)
{
    struct result restarted = detached(50);

    restarted.server.instance++;
    rounds(1, at(100), primary(1, 100));
    assert_int_equal(rounds(1, restarted, silent), REASON_NOT_SYNCED);
}

TEST(a_replica_with_no_transaction_yet_is_of_its_primarys_cluster)
{
    const struct result source = { REASON_PRIMARY,
                                   .server = { ROLE_PRIMARY, 1, { .gtids = "0-1-5" } } };
    struct result empty = { REASON_OK, true,
                            .server = { ROLE_REPLICA, 9, { .gtids = "" }, TRI_TRUE } };

    assert_int_equal(rounds(1, empty, source), REASON_OK);
    empty.server.replicating = TRI_FALSE;
    assert_int_equal(rounds(2, empty, source), REASON_NOT_SYNCED);
}

TEST(a_replica_that_tells_nothing_passes_and_has_no_lag_to_show)
{
    const struct result mute = { REASON_OK, true, .server.role = ROLE_REPLICA };

    assert_int_equal(rounds(60, mute, primary(1, 900)), REASON_OK);
    assert_int_equal(lag_seconds(&lag), -1);
}

TEST(a_replica_that_tells_no_instance_has_restarted_only_if_it_refused_a_probe)
{
    struct result following = at(100), alone = detached(100);

    following.server.instance = alone.server.instance = 0;
    rounds(1, following, primary(1, 100));
    assert_int_equal(rounds(60, alone, silent), REASON_OK);
    rounds(1, (struct result){ REASON_CONNECTION_REFUSED }, silent);
    assert_int_equal(rounds(1, alone, silent), REASON_NOT_SYNCED);
}

TEST(a_replica_that_stands_in_is_not_mistaken_for_the_lost_primary)
{
    struct result following = at(100), alone = detached(100);

    following.server.instance = alone.server.instance = 0;
    rounds_of(1, following, primary(0, 100), following);
    assert_int_equal(rounds_of(5, alone, silent, following), REASON_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_first_write_after_an_idle_hour_is_no_lag, forget),
        cmocka_unit_test_setup(a_steady_lag_gives_a_steady_verdict, forget),
        cmocka_unit_test_setup(a_stuck_replica_is_checked_again_just_as_it_exceeds_max_lag, forget),
        cmocka_unit_test_setup(a_late_replica_does_not_get_in_by_being_new, forget),
        cmocka_unit_test_setup(losing_the_primary_keeps_those_that_kept_up_and_no_others, forget),
        cmocka_unit_test_setup(a_replica_that_leaves_a_working_primary_leaves_at_once, forget),
        cmocka_unit_test_setup(a_replica_has_max_lag_to_follow_a_new_primary_that_is_ahead, forget),
        cmocka_unit_test_setup(a_replica_that_follows_stands_in_for_a_primary_that_is_not_listed,
                               forget),
        cmocka_unit_test_setup(a_second_primary_or_another_cluster_is_nothing_to_keep_up_with,
                               forget),
        cmocka_unit_test_setup(a_replica_that_restarts_with_no_primary_is_not_known_to_have_kept_up,
                               forget),
        cmocka_unit_test_setup(a_replica_with_no_transaction_yet_is_of_its_primarys_cluster,
                               forget),
        cmocka_unit_test_setup(a_replica_that_tells_nothing_passes_and_has_no_lag_to_show, forget),
        cmocka_unit_test_setup(
            a_replica_that_tells_no_instance_has_restarted_only_if_it_refused_a_probe, forget),
        cmocka_unit_test_setup(a_replica_that_stands_in_is_not_mistaken_for_the_lost_primary,
                               forget),
    };

    return cmocka_run_group_tests(tests, NULL, forget);
}
