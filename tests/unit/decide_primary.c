/* The rules of the primary, as tests of decide. The servers are A, B and C, at 192.0.2.1, .2 and
 * .3. The memory goes through its JSON after each decision. */
#include "unit.h"

#include "health/decide/acceptance.h"

enum { A, B, C, SERVERS, OURS = 7, OTHER = 8 };

static struct check check;
static struct observation seen[SERVERS];
static struct observed_backend servers[SERVERS];
static struct observations all;
static struct decision last;
static int64_t now_ms;

static const struct result silent = { REASON_TIMEOUT }, refused = { REASON_CONNECTION_REFUSED },
                           full = { REASON_FULL }, no_login = { REASON_AUTH },
                           passes = { REASON_OK }, declines = { REASON_STATUS };

static struct result primary(uint64_t cluster, uint32_t timeline, uint64_t position)
{
    return (struct result){ REASON_OK, .server = { ROLE_PRIMARY,
                                                   .lineage = { cluster, timeline, position } } };
}

static struct result on(uint32_t timeline)
{
    return primary(OURS, timeline, (uint64_t)100 * timeline);
}

static struct result with_gtids(const char *gtids, uint64_t instance)
{
    return (struct result){ REASON_OK, .server = { ROLE_PRIMARY, instance, { .gtids = gtids } } };
}

static struct result as_instance(struct result result, uint64_t instance)
{
    result.server.instance = instance;
    return result;
}

/* The source is a server, or -1 if the replica does not name it. */
static struct result replica(enum tristate replicating, int source)
{
    return (struct result){
        REASON_REPLICA,
        .server = { ROLE_REPLICA, .lineage = { OURS, 0, 100 }, .replicating = replicating,
                    .source = source < 0 ? NULL : scratch_printf("192.0.2.%d:5432", source + 1) }
    };
}

#define STREAMING replica(TRI_TRUE, -1)
#define DETACHED replica(TRI_FALSE, -1)

static void configure(const char *settings)
{
    struct error err;

    check_free(&check);
    assert_true(
        check_read(json_tree(span_of(quoted(scratch_printf("{'role':'primary',%s}", settings)))),
                   &check, &err));
    all.settings_ms = now_ms;
}

/* Only the memory and what is published outlive it. */
static void restart(void)
{
    for (int i = A; i < SERVERS; i++) {
        observation_clear(&seen[i]);
        if (servers[i].was_ready)
            observation_assume(&seen[i], true);
    }
}

static void begin(const char *settings)
{
    for (int i = A; i < SERVERS; i++)
        servers[i] =
            (struct observed_backend){ &seen[i],
                                       { { FAMILY_IPV4, { 192, 0, 2, (uint8_t)(i + 1) } },
                                         5432,
                                         5432,
                                         .name = scratch_printf("192.0.2.%d:5432", i + 1) },
                                       .eligible = true };
    restart();
    all = (struct observations){ servers, SERVERS };
    last = (struct decision){ 0 };
    configure(settings);
}

#define POSTGRES "'check':'postgres'"

/* Decides, and returns the letters of those that are then ready. */
static const char *ready(void)
{
    struct buf text = { 0 };

    json_open(&text, NULL, '{');
    memory_put(&text, &last.memory);
    json_close(&text, '}');
    last.memory = memory_read(json_tree(span_of(buf_to_scratch(&text))));
    last = decide(&check, &all, &last.memory);
    for (size_t i = A; i < all.count; i++)
        if ((servers[i].was_ready = servers[i].was_serving = last.choices[i].ready))
            buf_add_char(&text, (char)('A' + i));
    return buf_to_scratch(&text);
}

static const char *says(int server, struct result result)
{
    ready(); /* a decision may borrow from the observation that is about to change */
    last.memory.lineage.gtids =
        last.memory.lineage.gtids ? scratch_printf("%s", last.memory.lineage.gtids) : NULL;
    result.passed = result.reason == REASON_OK;
    observation_add(&seen[server], &result, &check, now_ms += 500);
    return ready();
}

/* That many rounds, of a second and a half each. */
static const char *rounds(int count, struct result a, struct result b, struct result c)
{
    for (int i = 0; i < count; i++) {
        says(A, a);
        says(B, b);
        says(C, c);
    }
    return ready();
}

static void drain(int server, bool drained)
{
    servers[server].drained = drained;
    servers[server].eligible = !drained;
    if (!drained)
        observation_begin_claim(&seen[server], now_ms);
}

static const char *accepting(int server)
{
    return scratch_printf(POSTGRES ",'accept-primary':'%s'",
                          acceptance_for(&servers[server], &last.memory));
}

/* A served, died, and B was promoted. */
static void fail_over_to_b(void)
{
    assert_string_equal(rounds(1, on(1), STREAMING, STREAMING), "A");
    assert_string_equal(rounds(1, refused, on(2), STREAMING), "B");
    rounds(3, refused, on(2), STREAMING);
}

TEST(a_no_counts_at_once_and_a_refusal_after_fall_probes)
{
    begin(POSTGRES);
    assert_string_equal(rounds(1, on(1), STREAMING, STREAMING), "A");
    assert_string_equal(says(A, (struct result){ REASON_STARTING }), "");
    assert_string_equal(says(A, on(1)), "A");
    assert_string_equal(rounds(2, refused, DETACHED, DETACHED), "A");
    assert_string_equal(says(A, refused), "");
    assert_string_equal(says(A, silent), "");
}

TEST(unknown_alone_empties_nothing_unless_the_owner_says_so)
{
    const struct result unknowns[] = { silent, full, no_login, { REASON_UNTRUSTED } };

    for (size_t i = 0; i < COUNT_OF(unknowns); i++) {
        begin(POSTGRES);
        rounds(1, on(1), STREAMING, STREAMING);
        assert_string_equal(rounds(10, unknowns[i], STREAMING, STREAMING), "A");
        assert_string_equal(says(B, on(2)), "B");
    }
    begin(POSTGRES ",'all-down':'empty'");
    rounds(1, on(1), STREAMING, STREAMING);
    assert_string_equal(rounds(3, silent, STREAMING, STREAMING), "");
}

TEST(the_first_choice_does_not_depend_on_who_answers_first)
{
    begin(POSTGRES);
    servers[B].backup = true;
    assert_string_equal(says(B, primary(OTHER, 9, 1)), "");
    assert_string_equal(says(C, refused), "");
    assert_string_equal(says(A, silent), "");
    assert_string_equal(says(A, on(1)), "A");

    begin(POSTGRES);
    assert_string_equal(rounds(9, on(1), on(2), STREAMING), "");

    begin(POSTGRES);
    servers[B].was_ready = true;
    restart();
    assert_string_equal(rounds(1, on(2), on(1), STREAMING), "B");
}

TEST(max_ready_makes_no_second_primary)
{
    begin("'check':'http','max-ready':'3','all-down':'all'");
    rounds(1, passes, declines, declines);
    assert_string_equal(rounds(2, passes, passes, passes), "A");
    assert_string_equal(rounds(4, silent, silent, silent), "A");
}

TEST(a_drill_moves_nothing_and_its_copy_stays_barred)
{
    begin(POSTGRES);
    rounds(1, on(1), STREAMING, STREAMING);
    assert_string_equal(rounds(10, on(1), on(2), STREAMING), "A");
    assert_int_equal(last.choices[B].bar, BAR_RIVAL);
    assert_int_equal(last.memory.lineage.timeline, 1);
    restart();
    assert_string_equal(rounds(5, refused, on(2), replica(TRI_TRUE, B)), "");
    assert_string_equal(rounds(1, on(1), refused, STREAMING), "A");
    rounds(1, on(1), STREAMING, STREAMING);
    assert_string_equal(rounds(1, silent, on(2), DETACHED), "B");
}

TEST(one_lost_probe_gives_a_standing_claimant_nothing)
{
    begin(POSTGRES);
    rounds(1, on(1), STREAMING, STREAMING);
    rounds(2, on(1), on(2), STREAMING);
    assert_string_equal(rounds(2, silent, on(2), STREAMING), "A");
    assert_string_equal(says(A, silent), "B");
}

TEST(the_first_to_be_heard_after_a_partition_does_not_win)
{
    begin(POSTGRES);
    rounds(1, on(1), STREAMING, STREAMING);
    rounds(5, silent, silent, silent);
    assert_string_equal(says(B, on(2)), "A");
    assert_string_equal(says(A, on(1)), "A");
}

TEST(a_drained_claim_moves_nothing_and_changes_no_memory)
{
    begin(POSTGRES ",'two-primaries':'none'");
    rounds(1, on(1), STREAMING, STREAMING);
    drain(B, true);
    assert_string_equal(rounds(20, on(1), on(2), STREAMING), "A");
    assert_string_equal(rounds(3, refused, on(2), DETACHED), "");
    drain(B, false);
    assert_string_equal(rounds(2, refused, on(2), DETACHED), "B");
}

TEST(a_slow_switchover_ends_when_the_old_primary_or_its_replica_follows)
{
    begin(POSTGRES);
    rounds(1, on(1), STREAMING, STREAMING);
    rounds(10, on(1), on(2), STREAMING);
    assert_string_equal(rounds(2, DETACHED, on(2), STREAMING), "");
    assert_string_equal(says(A, STREAMING), "");
    assert_string_equal(rounds(1, STREAMING, on(2), STREAMING), "B");

    begin(POSTGRES);
    rounds(1, on(1), STREAMING, replica(TRI_TRUE, A));
    rounds(10, on(1), on(2), replica(TRI_TRUE, A));
    assert_string_equal(rounds(4, refused, on(2), DETACHED), "");
    assert_string_equal(says(C, replica(TRI_TRUE, B)), "B");
}

TEST(a_source_is_inferred_only_once_every_server_has_been_heard)
{
    begin(POSTGRES);
    fail_over_to_b();
    assert_string_equal(rounds(5, on(1), STREAMING, silent), "");

    begin(POSTGRES);
    fail_over_to_b();
    rounds(2, on(1), on(2), STREAMING);
    assert_string_equal(says(B, STREAMING), "");
    assert_string_equal(says(A, on(1)), "");
    assert_string_equal(says(C, on(3)), "C");
}

TEST(a_former_primary_is_barred_under_every_setting_and_moves_nothing)
{
    const char *const settings[] = { "keep", "none", "newest" };

    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        begin(scratch_printf(POSTGRES ",'two-primaries':'%s'", settings[i]));
        servers[B].backup = true;
        fail_over_to_b();
        assert_string_equal(rounds(3, on(1), on(2), STREAMING), "B");
        rounds(3, on(1), refused, DETACHED);
        restart();
        assert_string_equal(rounds(5, on(1), refused, DETACHED), "");
        assert_int_equal(last.choices[A].bar, BAR_LOWER_TIMELINE);
    }
}

TEST(a_lower_timeline_is_not_mended_by_electing_itself_again)
{
    const struct result made_anew = as_instance(primary(OURS, 1, 0), 9);

    begin("'check':'mongodb'");
    assert_string_equal(rounds(1, primary(OURS, 3, 0), STREAMING, STREAMING), "A");
    assert_string_equal(rounds(4, refused, primary(OURS, 4, 0), STREAMING), "B");
    assert_string_equal(rounds(4, made_anew, refused, refused), "");
    rounds(1, as_instance(DETACHED, 9), DETACHED, DETACHED);
    assert_string_equal(rounds(4, as_instance(primary(OURS, 5, 0), 9), DETACHED, DETACHED), "");
    assert_string_equal(
        rounds(4, as_instance(primary(OURS, 5, 0), 9), replica(TRI_TRUE, C), primary(OURS, 6, 0)),
        "C");
}

TEST(a_former_primary_returns_if_its_history_reaches_its_successors)
{
    begin(POSTGRES);
    rounds(1, primary(OURS, 1, 100), refused, refused);
    assert_string_equal(rounds(4, refused, primary(OURS, 1, 200), refused), "B");
    assert_string_equal(rounds(4, primary(OURS, 1, 199), refused, refused), "");
    assert_int_equal(last.choices[A].bar, BAR_FORMER_PRIMARY);
    assert_string_equal(says(A, primary(OURS, 1, 200)), "A");
}

TEST(a_former_primary_with_no_history_returns_by_following_or_with_the_name)
{
    const struct result claims = { REASON_OK, .server.role = ROLE_PRIMARY },
                        read_only = { REASON_REPLICA, .server.role = ROLE_REPLICA };

    begin("'check':'mysql'");
    rounds(1, claims, read_only, refused);
    assert_string_equal(rounds(4, refused, claims, refused), "B");
    assert_string_equal(rounds(4, claims, read_only, refused), "");
    rounds(2, read_only, claims, refused);
    assert_string_equal(rounds(1, claims, read_only, refused), "A");

    servers[A].location.host = "db.test";
    ready();
    servers[A].location.host = NULL;
    servers[B].location.host = "db.test";
    assert_string_equal(rounds(1, read_only, claims, refused), "B");
}

TEST(an_empty_rebuild_is_barred_while_a_listed_server_holds_the_data)
{
    begin(POSTGRES);
    rounds(1, on(1), STREAMING, refused);
    assert_string_equal(says(A, primary(OTHER, 1, 5)), "");
    assert_int_equal(last.choices[A].bar, BAR_OTHER_CLUSTER);
    restart();
    assert_string_equal(rounds(10, primary(OTHER, 1, 5), silent, refused), "");
    assert_string_equal(says(B, on(2)), "B");

    begin(POSTGRES);
    rounds(1, on(4), refused, refused);
    assert_string_equal(says(A, primary(OTHER, 1, 5)), "A");
}

TEST(a_replica_does_not_vouch_for_a_source_that_lacks_its_data)
{
    begin(POSTGRES);
    rounds(2, on(1), replica(TRI_TRUE, A), refused);
    assert_string_equal(says(A, primary(OTHER, 1, 5)), "");
}

TEST(a_server_that_is_unlisted_for_a_moment_still_holds_the_data)
{
    begin(POSTGRES);
    rounds(2, on(1), refused, STREAMING);
    all.count = 2;
    all.new_names_pending = true;
    assert_string_equal(says(A, primary(OTHER, 1, 5)), "");
    all.count = 3;
    all.new_names_pending = false;
    observation_clear(&seen[C]);
    assert_string_equal(rounds(5, primary(OTHER, 1, 5), refused, silent), "");
}

TEST(a_primary_that_comes_back_with_less_than_its_replica_is_barred)
{
    struct result holder = with_gtids("0-1-90", 2);

    holder.reason = REASON_REPLICA;
    holder.server.role = ROLE_REPLICA;
    begin("'check':'mysql'");
    rounds(1, with_gtids("0-1-90", 1), holder, refused);
    assert_string_equal(says(A, with_gtids("0-1-4", 11)), "");
    assert_int_equal(last.choices[A].bar, BAR_LOST_WRITES);
    assert_string_equal(says(A, with_gtids("0-1-90", 12)), "A");
}

TEST(a_replica_that_still_names_a_rebuilt_primary_lifts_no_bar)
{
    begin(POSTGRES);
    rounds(2, on(1), replica(TRI_TRUE, A), refused);
    assert_string_equal(rounds(3, primary(OTHER, 1, 5), replica(TRI_TRUE, A), refused), "");
    assert_string_equal(says(B, on(2)), "B");
}

TEST(a_postgres_that_was_rolled_back_stays_barred_as_its_log_grows)
{
    begin(POSTGRES);
    rounds(2, as_instance(on(1), 1), STREAMING, refused);
    assert_string_equal(says(A, as_instance(primary(OURS, 1, 50), 2)), "");
    assert_string_equal(rounds(3, as_instance(primary(OURS, 1, 500), 2), DETACHED, refused), "");
}

TEST(one_lost_probe_settles_no_tie)
{
    begin(POSTGRES);
    rounds(2, on(1), on(1), refused);
    assert_string_equal(rounds(2, silent, on(1), refused), "");
    assert_string_equal(says(A, silent), "B");
}

TEST(the_primary_that_the_owner_passed_over_does_not_come_back)
{
    begin(POSTGRES);
    fail_over_to_b();
    rounds(3, on(1), refused, DETACHED);
    configure(scratch_printf("%s,'two-primaries':'newest'", accepting(A)));
    assert_string_equal(rounds(2, on(1), silent, DETACHED), "A");
    assert_string_equal(rounds(4, refused, on(2), DETACHED), "");
}

TEST(a_rebuilt_mariadb_does_not_regain_its_writes_by_making_others)
{
    struct result holder = with_gtids("0-1-90", 2);

    holder.reason = REASON_REPLICA;
    holder.server.role = ROLE_REPLICA;
    begin("'check':'mysql'");
    rounds(1, with_gtids("0-1-90", 1), holder, refused);
    assert_string_equal(says(A, with_gtids("", 11)), "");
    restart();
    assert_string_equal(rounds(4, with_gtids("0-1-95", 11), holder, refused), "");
    assert_string_equal(says(A, with_gtids("0-1-95", 12)), "");
    configure(scratch_printf("'check':'mysql','accept-primary':'%s'",
                             acceptance_for(&servers[A], &last.memory)));
    assert_string_equal(rounds(2, with_gtids("0-1-95", 12), holder, refused), "A");
    assert_string_equal(rounds(2, with_gtids("0-1-96", 13), holder, refused), "A");
}

TEST(a_former_primary_catches_up_by_its_gtids_but_not_by_its_position)
{
    begin(POSTGRES);
    fail_over_to_b();
    assert_string_equal(rounds(4, as_instance(primary(OURS, 2, 150), 1), refused, refused), "");
    assert_string_equal(rounds(4, as_instance(primary(OURS, 2, 250), 1), refused, refused), "");

    begin("'check':'mysql'");
    rounds(1, with_gtids("0-1-5", 1), refused, refused);
    assert_string_equal(rounds(4, refused, with_gtids("0-1-5,0-2-9", 2), refused), "B");
    assert_string_equal(rounds(4, with_gtids("0-1-20", 1), refused, refused), "");
    assert_string_equal(says(A, with_gtids("0-1-20,0-2-9", 1)), "A");
}

TEST(no_former_primary_reaches_a_successor_that_told_no_history)
{
    begin("'check':'mysql'");
    rounds(1, with_gtids("0-1-5", 1), refused, refused);
    assert_string_equal(rounds(4, refused, with_gtids(NULL, 2), refused), "B");
    assert_string_equal(rounds(4, with_gtids("0-1-5", 11), refused, refused), "");
    assert_int_equal(last.choices[A].bar, BAR_FORMER_PRIMARY);
}

TEST(a_history_that_the_primary_tells_late_is_remembered)
{
    begin(POSTGRES);
    rounds(1, as_instance(primary(OURS, 0, 0), 1), refused, refused);
    says(A, as_instance(on(2), 1));
    assert_string_equal(rounds(4, refused, on(1), refused), "");
    assert_int_equal(last.choices[B].bar, BAR_LOWER_TIMELINE);
}

TEST(a_restarted_primary_that_tells_its_history_late_is_still_judged)
{
    begin(POSTGRES);
    rounds(2, as_instance(on(2), 1), STREAMING, refused);
    says(A, as_instance(primary(OURS, 0, 0), 2));
    assert_string_equal(says(A, as_instance(on(1), 2)), "");
    assert_int_equal(last.choices[A].bar, BAR_LOWER_TIMELINE);
}

TEST(a_restarted_primary_that_never_tells_its_history_again_is_served)
{
    begin(POSTGRES);
    rounds(2, as_instance(on(2), 1), STREAMING, refused);
    assert_string_equal(rounds(10, as_instance(primary(OURS, 0, 0), 2), STREAMING, refused), "A");
}

TEST(an_answer_from_before_a_restore_does_not_replace_an_adopted_history)
{
    begin("'check':'mysql'");
    rounds(1, with_gtids("0-1-90", 1), refused, refused);
    rounds(3, refused, refused, refused);
    last.memory.servers = (struct remembered_server[]){ { "192.0.2.1:5432", 2, PAST_PRIMARY } };
    last.memory.server_count = 1;
    last.memory.lineage.gtids = "0-1-4";
    ready();
    assert_string_equal(last.memory.lineage.gtids, "0-1-4");
}

TEST(two_poolers_before_one_instance_are_one_server)
{
    begin(POSTGRES ",'two-primaries':'none'");
    assert_string_equal(rounds(10, as_instance(on(1), 1), as_instance(on(1), 1), STREAMING), "AB");
    assert_string_equal(says(A, silent), "AB");
    assert_string_equal(rounds(3, silent, as_instance(on(1), 1), STREAMING), "B");
    assert_string_equal(rounds(2, as_instance(on(1), 2), as_instance(on(1), 2), STREAMING), "AB");
}

TEST(a_restart_behind_two_poolers_makes_no_rival)
{
    begin(POSTGRES);
    rounds(10, as_instance(on(1), 1), as_instance(on(1), 1), STREAMING);
    says(A, as_instance(on(1), 2));
    assert_int_equal(last.choices[A].bar, BAR_NONE);
    assert_string_equal(says(B, as_instance(on(1), 2)), "AB");
}

TEST(a_silent_pooler_stays_when_another_before_the_same_primary_fails)
{
    begin(POSTGRES);
    assert_string_equal(rounds(2, as_instance(on(1), 1), as_instance(on(1), 1), STREAMING), "AB");
    restart();
    assert_string_equal(rounds(5, refused, silent, STREAMING), "B");
    assert_string_equal(says(A, DETACHED), "");
}

TEST(one_address_speaks_for_a_claimant_whichever_was_probed_last)
{
    begin(POSTGRES);
    rounds(1, as_instance(on(1), 1), as_instance(on(1), 1), STREAMING);
    says(B, as_instance(on(1), 1));
    assert_true(last.choices[A].contends && !last.choices[B].contends);
}

TEST(after_a_restart_a_pooler_stays_until_it_has_been_probed)
{
    begin(POSTGRES);
    assert_string_equal(rounds(2, as_instance(on(1), 1), refused, STREAMING), "A");
    restart();
    assert_string_equal(says(B, as_instance(on(1), 1)), "A");
}

TEST(an_old_no_through_one_pooler_does_not_withdraw_another_that_was_adopted)
{
    begin(POSTGRES);
    rounds(1, as_instance(STREAMING, 1), as_instance(STREAMING, 1), refused);
    last.memory.servers = (struct remembered_server[]){ { "192.0.2.1:5432", 1, PAST_PRIMARY },
                                                        { "192.0.2.2:5432", 1, PAST_PRIMARY } };
    last.memory.server_count = 2;
    servers[B].was_ready = true;
    servers[A].adopted_ms = servers[B].adopted_ms = now_ms + 1;
    assert_string_equal(ready(), "B");
}

TEST(a_restart_behind_two_poolers_is_no_dispute)
{
    begin(POSTGRES ",'two-primaries':'none'");
    rounds(2, as_instance(on(1), 1), as_instance(on(1), 1), STREAMING);
    assert_string_not_equal(says(A, as_instance(on(1), 2)), "");
    assert_string_equal(says(B, as_instance(on(1), 1)), "");
}

TEST(a_primary_behind_two_poolers_gives_way_only_when_both_have_failed)
{
    begin(POSTGRES);
    rounds(2, as_instance(on(1), 1), as_instance(on(1), 1), STREAMING);
    assert_string_equal(rounds(4, refused, as_instance(on(1), 1), on(2)), "B");
    assert_string_equal(rounds(1, refused, silent, on(2)), "B");
    assert_string_equal(rounds(3, refused, silent, on(2)), "C");
}

TEST(the_old_address_of_a_name_that_is_in_doubt_becomes_no_rival)
{
    begin(POSTGRES);
    servers[A].location.host = servers[B].location.host = "db.test";
    fail_over_to_b();
    all.new_names_pending = true;
    rounds(3, on(1), on(2), STREAMING);
    says(A, DETACHED);
    all.new_names_pending = false;
    says(B, DETACHED);
    assert_string_equal(rounds(4, on(3), DETACHED, DETACHED), "A");
}

TEST(a_primary_that_steps_down_late_and_unseen_can_be_promoted_again)
{
    begin(POSTGRES);
    servers[A].location.host = servers[B].location.host = "db.test";
    rounds(2, as_instance(on(1), 1), STREAMING, refused);
    assert_string_equal(rounds(4, refused, as_instance(on(2), 2), refused), "B");
    all.new_names_pending = true;
    rounds(1, as_instance(on(1), 1), as_instance(on(2), 2), refused);
    rounds(3, refused, as_instance(on(2), 2), refused);
    says(B, DETACHED);
    all.new_names_pending = false;
    assert_string_equal(rounds(4, as_instance(on(3), 3), DETACHED, refused), "A");
}

TEST(a_member_that_woke_in_an_old_term_and_caught_up_unseen_can_be_elected_again)
{
    const struct result in_term_2 = as_instance(primary(OURS, 2, 0), 2);

    begin("'check':'mongodb'");
    rounds(2, as_instance(primary(OURS, 1, 0), 1), STREAMING, STREAMING);
    assert_string_equal(rounds(4, silent, in_term_2, STREAMING), "B");
    assert_string_equal(says(A, as_instance(primary(OURS, 1, 0), 1)), "B");
    rounds(4, silent, in_term_2, STREAMING);
    assert_string_equal(rounds(4, silent, refused, DETACHED), "");
    assert_string_equal(rounds(2, as_instance(primary(OURS, 3, 0), 1), refused, DETACHED), "A");
}

TEST(silence_that_the_claimant_may_share_moves_nothing_even_with_a_fall_of_one)
{
    for (int witness = A; witness <= B; witness++) {
        begin(POSTGRES ",'fall':'1','rise':'1'");
        rounds(1, on(1), STREAMING, STREAMING);
        assert_string_equal(rounds(2, on(1), on(2), STREAMING), "A");
        assert_string_equal(says(A, silent), "A");
        assert_string_equal(says(B, silent), "A");
        assert_string_equal(rounds(2, on(1), on(2), STREAMING), "A");
        assert_string_equal(says(A, silent), "A");
        /* The primary's second miss ends the doubt, and so does the claimant's next pass. */
        assert_string_equal(says(witness, witness == A ? silent : on(2)), "B");
    }
}

TEST(a_higher_postgresql_timeline_is_no_election)
{
    const struct result accepted = as_instance(primary(OURS, 1, 500), 2);

    begin(POSTGRES);
    assert_string_equal(rounds(2, as_instance(on(2), 1), silent, STREAMING), "A");
    assert_string_equal(rounds(4, silent, silent, as_instance(on(3), 3)), "C");
    assert_string_equal(rounds(4, silent, accepted, refused), "");
    configure(accepting(B));
    assert_string_equal(rounds(2, silent, accepted, refused), "B");
    assert_string_equal(rounds(4, silent, refused, refused), "");
    assert_string_equal(rounds(2, as_instance(on(2), 1), refused, refused), "");
    /* A's own writes take its log past B's. */
    assert_string_equal(rounds(2, as_instance(primary(OURS, 2, 600), 1), refused, refused), "");
}

TEST(a_rebuilt_member_is_barred_though_one_name_lists_the_whole_set)
{
    const struct result in_term_4 = as_instance(primary(OURS, 4, 0), 2);

    begin("'check':'mongodb'");
    for (int i = A; i < SERVERS; i++)
        servers[i].location.host = "db.test";
    assert_string_equal(rounds(2, as_instance(STREAMING, 1), in_term_4, STREAMING), "B");
    rounds(2, refused, in_term_4, STREAMING);
    rounds(3, as_instance(primary(OURS, 1, 0), 9), in_term_4, STREAMING);
    rounds(1, as_instance(DETACHED, 9), in_term_4, STREAMING);
    rounds(1, as_instance(DETACHED, 9), DETACHED, DETACHED);
    assert_string_equal(rounds(4, as_instance(primary(OURS, 5, 0), 9), DETACHED, DETACHED), "");
}

TEST(a_name_that_moves_back_and_a_history_that_is_unread_lift_no_bar)
{
    for (uint64_t instance = 1; instance <= 3; instance += 2) {
        begin(POSTGRES);
        servers[A].location.host = "db.test";
        rounds(2, as_instance(on(1), 1), STREAMING, refused);
        servers[A].location.host = NULL;
        servers[B].location.host = "db.test";
        assert_string_equal(rounds(4, refused, as_instance(on(2), 2), refused), "B");
        rounds(4, refused, refused, refused);
        servers[B].location.host = NULL;
        servers[A].location.host = "db.test";
        assert_string_equal(rounds(3, as_instance(on(1), instance), refused, refused), "");
        assert_string_equal(says(A, as_instance(primary(OURS, 0, 0), instance)), "");
    }
}

TEST(a_pod_keeps_its_past_at_a_new_address)
{
    const struct result claims = { REASON_OK, .server.role = ROLE_PRIMARY };

    begin("'check':'redis'");
    servers[A].location.name = "pod/shop/db-0";
    rounds(1, claims, DETACHED, refused);
    assert_string_equal(rounds(3, refused, claims, refused), "B");
    servers[A].location.name = "192.0.2.1:5432";
    servers[C].location.name = "pod/shop/db-0";
    assert_string_equal(rounds(5, refused, refused, claims), "");
}

TEST(under_an_agent_only_a_rival_is_barred_and_only_until_it_says_no)
{
    begin("'check':'http'");
    rounds(1, passes, declines, declines);
    assert_string_equal(rounds(3, refused, passes, declines), "B");
    assert_string_equal(rounds(4, passes, refused, declines), "A");
    rounds(2, passes, passes, declines);
    assert_string_equal(rounds(4, refused, passes, declines), "");
    says(B, declines);
    assert_string_equal(says(B, passes), "B");
}

TEST(none_serves_nobody_while_a_rival_claims_and_newest_follows_it)
{
    begin(POSTGRES ",'two-primaries':'none'");
    rounds(1, on(1), STREAMING, STREAMING);
    assert_string_equal(rounds(10, on(1), on(2), STREAMING), "");
    configure(POSTGRES ",'two-primaries':'newest'");
    assert_string_equal(ready(), "B");
    assert_string_equal(rounds(10, on(1), on(2), primary(OTHER, 9, 1)), "B");
}

TEST(an_acceptance_names_one_claim_and_is_used_once)
{
    const char *acceptance;

    begin(POSTGRES);
    fail_over_to_b();
    assert_string_equal(rounds(3, on(1), refused, DETACHED), "");
    acceptance = accepting(A);
    configure(acceptance);
    assert_string_equal(ready(), "A");
    assert_string_equal(rounds(1, silent, refused, on(2)), "C");
    restart();
    assert_string_equal(rounds(5, on(1), refused, refused), "");
    assert_string_not_equal(accepting(A), acceptance);
    configure(accepting(A));
    assert_string_equal(ready(), "A");
    rounds(1, on(1), refused, STREAMING);
    assert_string_equal(rounds(4, silent, refused, on(3)), "C");
    configure(acceptance);
    assert_string_equal(rounds(5, on(1), refused, refused), "");
}

TEST(an_acceptance_that_comes_too_late_does_not_wait_for_the_next_drill)
{
    const char *acceptance;

    begin("'check':'http'");
    rounds(1, passes, declines, declines);
    rounds(1, passes, passes, declines);
    acceptance = scratch_printf("'check':'http','accept-primary':'%s'",
                                acceptance_for(&servers[B], &last.memory));
    rounds(1, passes, declines, declines);
    configure(acceptance);
    rounds(1, passes, declines, declines);
    assert_string_equal(rounds(3, passes, passes, declines), "A");
}

TEST(an_acceptance_settles_a_dispute_but_does_not_beat_drain)
{
    begin(POSTGRES ",'two-primaries':'none'");
    assert_string_equal(rounds(2, on(1), on(1), STREAMING), "");
    drain(B, true);
    assert_string_equal(ready(), "A");
    configure(scratch_printf("%s,'two-primaries':'none'", accepting(B)));
    assert_string_equal(rounds(2, on(1), on(1), STREAMING), "A");
    drain(B, false);
    assert_string_equal(rounds(10, on(1), on(1), STREAMING), "B");
}

TEST(only_a_majority_of_the_sentinels_chooses_or_displaces)
{
    const struct result master = { REASON_OK, .server.role = ROLE_PRIMARY };

    begin("'check':'redis','sentinel-master':'main'");
    assert_string_equal(rounds(2, master, DETACHED, DETACHED), "");
    all.ballot = (struct ballot){ "192.0.2.1:5432" };
    assert_string_equal(ready(), "A");
    all.ballot.master = NULL;
    assert_string_equal(rounds(10, master, master, DETACHED), "A");
    assert_string_equal(rounds(4, refused, master, DETACHED), "");
    assert_string_equal(says(A, master), "A");
    all.ballot.master = "192.0.2.3:5432";
    assert_string_equal(ready(), "");
    all.ballot.master = "192.0.2.2:5432";
    assert_string_equal(ready(), "B");
}

static const char *elected(struct seats seats, const char *votes)
{
    struct vote *items = scratch_array(strlen(votes), sizeof *items);
    const char *master;
    size_t count = 0;

    for (const char *p = votes; *p; p += p[2] ? 3 : 2)
        items[count++] =
            (struct vote){ (uint64_t)(p[0] - '0'), p[1] == '-' ? NULL : scratch_copy(p + 1, 1) };
    master = ballot_count(items, count, seats).master;
    return master ? master : "";
}

/* A vote is a member's digit, and the letter that it names. */
TEST(a_name_that_has_yet_to_be_looked_up_gets_no_seat)
{
    static const uint64_t members[] = { 1, 2, 3, 4 };

    begin("'check':'redis','sentinel-master':'main'");
    all.ballot = (struct ballot){ "192.0.2.1:5432", 1, { members, 4 }, true, true };
    assert_string_equal(rounds(1, passes, DETACHED, DETACHED), "A");
    all.ballot = (struct ballot){ "192.0.2.1:5432", 1, { members, 3 }, true };
    ready();
    assert_int_equal(last.memory.seats.count, 3);
}

TEST(a_majority_is_counted_among_the_members_known_at_the_last_choice)
{
    const struct seats none = { 0 }, three = { (uint64_t[]){ 1, 2, 3 }, 3 };

    assert_string_equal(elected(none, "1a 2a 3b"), "a");
    assert_string_equal(elected(none, "1a 1a 2b 3-"), "");
    assert_string_equal(elected(three, "1b"), "");
    assert_string_equal(elected(three, "1a 2a 3- 4b 5b 6b 7b"), "a");
    assert_string_equal(elected(three, "4b 5b 6-"), "b");
    assert_string_equal(elected(three, "4a 5a 6b 7b"), "");
}

TEST(no_probe_that_is_older_than_an_adopted_decision_overturns_it)
{
    begin("'check':'http'");
    rounds(1, passes, declines, declines);
    last.memory.servers = (struct remembered_server[]){ { "192.0.2.2:5432", 0, PAST_PRIMARY } };
    last.memory.server_count = 1;
    servers[A].was_ready = false;
    servers[B].was_ready = true;
    servers[A].adopted_ms = servers[B].adopted_ms = now_ms + 1;
    assert_string_equal(ready(), "B");
    assert_string_equal(rounds(5, no_login, no_login, no_login), "B");
    assert_string_equal(rounds(1, passes, declines, declines), "A");
}

TEST(a_probe_that_cannot_read_the_history_lifts_no_bar)
{
    const struct result stale[] = { primary(OTHER, 1, 5), on(1) };

    for (size_t i = 0; i < COUNT_OF(stale); i++) {
        const struct result only_cluster = primary(stale[i].server.lineage.cluster, 0, 0);

        begin(POSTGRES);
        rounds(2, as_instance(on(2), 1), STREAMING, refused);
        assert_string_equal(rounds(2, as_instance(stale[i], 2), DETACHED, refused), "");
        assert_string_equal(says(A, as_instance(only_cluster, 2)), "");
        assert_string_equal(says(A, primary(0, 0, 0)), "");
        assert_int_equal(last.choices[A].bar, BAR_HISTORY_UNREAD);
        restart();
        assert_string_equal(rounds(3, primary(0, 0, 0), DETACHED, refused), "");
        assert_string_equal(says(A, as_instance(on(2), 3)), "A");
    }
}

TEST(a_probe_that_cannot_read_the_instance_makes_no_second_server)
{
    begin(POSTGRES);
    rounds(2, as_instance(on(1), 1), as_instance(on(1), 1), STREAMING);
    assert_string_equal(says(A, primary(0, 0, 0)), "AB");
}

TEST(a_probe_that_cannot_read_the_instance_hides_no_later_restart)
{
    begin(POSTGRES);
    rounds(2, as_instance(on(1), 1), STREAMING, refused);
    says(A, silent);
    says(A, primary(0, 0, 0));
    assert_string_equal(says(A, as_instance(primary(OURS, 1, 50), 2)), "");
}

TEST(the_seats_follow_voters_that_are_replaced_but_not_a_list_that_shrinks)
{
    static const uint64_t first[] = { 1, 2, 3 }, replaced[] = { 1, 2, 4 };

    begin("'check':'redis','sentinel-master':'main'");
    all.ballot = (struct ballot){ "192.0.2.1:5432", 1, { first, 3 }, true };
    assert_string_equal(rounds(1, passes, DETACHED, DETACHED), "A");
    all.ballot.present = (struct seats){ replaced, 3 };
    ready();
    all.ballot.present = (struct seats){ first, 2 };
    ready();
    assert_int_equal(last.memory.seats.count, 3);
    assert_memory_equal(last.memory.seats.members, replaced, sizeof replaced);
}

TEST(a_tie_between_backups_does_not_keep_a_target_out)
{
    begin("'check':'http'");
    servers[A].backup = servers[B].backup = true;
    assert_string_equal(rounds(1, passes, passes, passes), "C");
}

TEST(newest_ranks_claimants_by_timeline_only_within_the_remembered_cluster)
{
    begin(POSTGRES ",'two-primaries':'newest'");
    assert_string_equal(rounds(1, on(1), on(2), STREAMING), "B");

    begin(POSTGRES ",'two-primaries':'newest'");
    last.memory.lineage = on(1).server.lineage;
    assert_string_equal(rounds(1, primary(OTHER, 9, 1), primary(OTHER, 8, 1), primary(OTHER, 7, 1)),
                        "");
}

TEST(a_pass_from_before_the_prober_stopped_chooses_nobody)
{
    begin(POSTGRES);
    rounds(1, on(1), STREAMING, STREAMING);
    rounds(2, on(1), on(2), STREAMING);
    observation_suspend(&seen[B]);
    drain(A, true);
    assert_string_equal(ready(), "");
    assert_string_equal(says(B, on(2)), "B");
}

static int forget(void **state)
{
    (void)state;
    for (int i = A; i < SERVERS; i++)
        observation_clear(&seen[i]);
    check_free(&check);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_no_counts_at_once_and_a_refusal_after_fall_probes),
        cmocka_unit_test(unknown_alone_empties_nothing_unless_the_owner_says_so),
        cmocka_unit_test(the_first_choice_does_not_depend_on_who_answers_first),
        cmocka_unit_test(max_ready_makes_no_second_primary),
        cmocka_unit_test(a_drill_moves_nothing_and_its_copy_stays_barred),
        cmocka_unit_test(one_lost_probe_gives_a_standing_claimant_nothing),
        cmocka_unit_test(the_first_to_be_heard_after_a_partition_does_not_win),
        cmocka_unit_test(a_drained_claim_moves_nothing_and_changes_no_memory),
        cmocka_unit_test(a_slow_switchover_ends_when_the_old_primary_or_its_replica_follows),
        cmocka_unit_test(a_source_is_inferred_only_once_every_server_has_been_heard),
        cmocka_unit_test(a_former_primary_is_barred_under_every_setting_and_moves_nothing),
        cmocka_unit_test(a_lower_timeline_is_not_mended_by_electing_itself_again),
        cmocka_unit_test(a_former_primary_returns_if_its_history_reaches_its_successors),
        cmocka_unit_test(a_former_primary_with_no_history_returns_by_following_or_with_the_name),
        cmocka_unit_test(an_empty_rebuild_is_barred_while_a_listed_server_holds_the_data),
        cmocka_unit_test(a_replica_does_not_vouch_for_a_source_that_lacks_its_data),
        cmocka_unit_test(a_server_that_is_unlisted_for_a_moment_still_holds_the_data),
        cmocka_unit_test(a_primary_that_comes_back_with_less_than_its_replica_is_barred),
        cmocka_unit_test(a_replica_that_still_names_a_rebuilt_primary_lifts_no_bar),
        cmocka_unit_test(a_postgres_that_was_rolled_back_stays_barred_as_its_log_grows),
        cmocka_unit_test(one_lost_probe_settles_no_tie),
        cmocka_unit_test(the_primary_that_the_owner_passed_over_does_not_come_back),
        cmocka_unit_test(a_rebuilt_mariadb_does_not_regain_its_writes_by_making_others),
        cmocka_unit_test(a_former_primary_catches_up_by_its_gtids_but_not_by_its_position),
        cmocka_unit_test(no_former_primary_reaches_a_successor_that_told_no_history),
        cmocka_unit_test(a_history_that_the_primary_tells_late_is_remembered),
        cmocka_unit_test(a_restarted_primary_that_tells_its_history_late_is_still_judged),
        cmocka_unit_test(a_restarted_primary_that_never_tells_its_history_again_is_served),
        cmocka_unit_test(an_answer_from_before_a_restore_does_not_replace_an_adopted_history),
        cmocka_unit_test(two_poolers_before_one_instance_are_one_server),
        cmocka_unit_test(a_restart_behind_two_poolers_makes_no_rival),
        cmocka_unit_test(a_silent_pooler_stays_when_another_before_the_same_primary_fails),
        cmocka_unit_test(one_address_speaks_for_a_claimant_whichever_was_probed_last),
        cmocka_unit_test(after_a_restart_a_pooler_stays_until_it_has_been_probed),
        cmocka_unit_test(an_old_no_through_one_pooler_does_not_withdraw_another_that_was_adopted),
        cmocka_unit_test(a_restart_behind_two_poolers_is_no_dispute),
        cmocka_unit_test(a_primary_behind_two_poolers_gives_way_only_when_both_have_failed),
        cmocka_unit_test(the_old_address_of_a_name_that_is_in_doubt_becomes_no_rival),
        cmocka_unit_test(a_primary_that_steps_down_late_and_unseen_can_be_promoted_again),
        cmocka_unit_test(
            a_member_that_woke_in_an_old_term_and_caught_up_unseen_can_be_elected_again),
        cmocka_unit_test(silence_that_the_claimant_may_share_moves_nothing_even_with_a_fall_of_one),
        cmocka_unit_test(a_higher_postgresql_timeline_is_no_election),
        cmocka_unit_test(a_rebuilt_member_is_barred_though_one_name_lists_the_whole_set),
        cmocka_unit_test(a_name_that_moves_back_and_a_history_that_is_unread_lift_no_bar),
        cmocka_unit_test(a_pod_keeps_its_past_at_a_new_address),
        cmocka_unit_test(under_an_agent_only_a_rival_is_barred_and_only_until_it_says_no),
        cmocka_unit_test(none_serves_nobody_while_a_rival_claims_and_newest_follows_it),
        cmocka_unit_test(an_acceptance_names_one_claim_and_is_used_once),
        cmocka_unit_test(an_acceptance_that_comes_too_late_does_not_wait_for_the_next_drill),
        cmocka_unit_test(an_acceptance_settles_a_dispute_but_does_not_beat_drain),
        cmocka_unit_test(only_a_majority_of_the_sentinels_chooses_or_displaces),
        cmocka_unit_test(a_name_that_has_yet_to_be_looked_up_gets_no_seat),
        cmocka_unit_test(a_majority_is_counted_among_the_members_known_at_the_last_choice),
        cmocka_unit_test(no_probe_that_is_older_than_an_adopted_decision_overturns_it),
        cmocka_unit_test(a_probe_that_cannot_read_the_history_lifts_no_bar),
        cmocka_unit_test(a_probe_that_cannot_read_the_instance_makes_no_second_server),
        cmocka_unit_test(a_probe_that_cannot_read_the_instance_hides_no_later_restart),
        cmocka_unit_test(the_seats_follow_voters_that_are_replaced_but_not_a_list_that_shrinks),
        cmocka_unit_test(a_tie_between_backups_does_not_keep_a_target_out),
        cmocka_unit_test(newest_ranks_claimants_by_timeline_only_within_the_remembered_cluster),
        cmocka_unit_test(a_pass_from_before_the_prober_stopped_chooses_nobody),
    };

    return cmocka_run_group_tests(tests, NULL, forget);
}
