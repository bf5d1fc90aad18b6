/* The rules of a Lease, and who should hold it. */
#include "unit.h"

#include "apply/lease/election.h"

static struct span lease(const char *holder, int renewal)
{
    return span_of(
        quoted(scratch_printf("{'metadata':{'resourceVersion':'7'},'spec':{'holderIdentity':'%s','"
                              "leaseDurationSeconds':15,'leaseTransitions':3,'renewTime':'%d'}}",
                              holder, renewal)));
}

static const struct fitness fit = { &(struct gaps){ 0 }, &(struct verdicts){ 0 } };
static struct election election = { "ns", "lead", "us", .duration_ms = 15000 };

TEST(a_term_runs_from_the_last_change_seen_on_our_own_clock)
{
    assert_true(election_see(&election, MOVE_NONE, lease("them", 1), 1000));
    assert_false(election_see(&election, MOVE_NONE, lease("them", 1), 15000));
    assert_false(election_is_open(&election, 15999));
    assert_true(election_is_open(&election, 16000));
    assert_true(election_see(&election, MOVE_NONE, lease("them", 2), 15500));
    assert_false(election_is_open(&election, 16000));
}

TEST(a_deleted_lease_does_not_end_the_term_but_a_released_one_does)
{
    election_see(&election, MOVE_NONE, lease("them", 3), 1000);
    election_see_none(&election);
    assert_false(election_is_open(&election, 2000));
    election_see(&election, MOVE_NONE, lease("", 4), 2000);
    assert_true(election_is_open(&election, 2000));
}

TEST(a_claim_carries_the_version_and_counts_only_a_change_of_holder)
{
    const cJSON *claim;

    election_see(&election, MOVE_NONE, lease("them", 5), 1000);
    claim = json_parse(span_of(election_draft(&election, MOVE_CLAIM, &fit, 0, 0)), NULL);
    assert_string_equal(json_text(json_get(claim, "metadata"), "resourceVersion"), "7");
    assert_string_equal(json_text(json_get(claim, "spec"), "holderIdentity"), "us");
    assert_int_equal(json_int(json_get(claim, "spec"), "leaseTransitions", 0), 4);
    election_see(&election, MOVE_NONE, lease("us", 6), 2000);
    claim = json_parse(span_of(election_draft(&election, MOVE_CLAIM, &fit, 0, 0)), NULL);
    assert_int_equal(json_int(json_get(claim, "spec"), "leaseTransitions", 0), 3);
}

/* Two replicas share one Lease, and take turns to look at it. */
static struct replica {
    struct election election;
    struct gaps gaps;
    struct verdicts verdicts;
    struct fitness fitness;
    struct tenure tenure;
} one, two;
static const char *stored;
static int64_t now_ms;

static void tell(struct replica *replica, const char *text)
{
    const struct record record = record_of(text);

    gaps_update(&replica->gaps, &record, now_ms);
    verdicts_update(&replica->verdicts, &record, now_ms);
}

static void verdict(struct replica *replica, const char *service, int target, const char *members)
{
    tell(replica, scratch_printf("{'type':'VERDICT','namespace':'ns','service':'%s','address':"
                                 "'192.0.2.%d','state':'ready',%s}",
                                 service, target, members));
}

#define UP "'healthy':true,'reason':'ok'"
#define FAILING UP ",'failing':'timeout'"
#define SILENT "'healthy':false,'reason':'all-down','cause':'timeout'"
#define GAP "{'type':'GAP','kind':'Service'}"
#define RESUMED "{'type':'RESUMED','kind':'Service'}"
#define STATUS(problems)                                                                           \
    "{'type':'STATUS','namespace':'ns','service':'db','problems':[" problems "]}"
#define PROBER_DOWN STATUS("{'reason':'ProberDown'}")

static void take_turn(struct replica *replica)
{
    struct election *own = &replica->election;
    enum move move;

    if (stored)
        election_see(own, MOVE_NONE, span_of(stored), now_ms);
    move = election_move(own, &replica->fitness, now_ms);
    if (move == MOVE_NONE)
        return;
    if (move == MOVE_CLAIM && !own->led_last)
        replica->tenure = (struct tenure){ now_ms, now_ms };
    stored = election_draft(own, move, &replica->fitness, now_ms, now_ms);
    election_see(own, move, span_of(stored), now_ms);
}

/* The holder after that many seconds, and how often the Lease has changed hands. */
static const char *after(int seconds)
{
    const cJSON *spec;

    for (int i = 0; i < seconds; i++) {
        now_ms += 1000;
        take_turn(&one);
        take_turn(&two);
    }
    spec = json_get(json_parse(span_of(stored), NULL), "spec");
    return scratch_printf("%s/%d", json_text(spec, "holderIdentity"),
                          (int)json_int(spec, "leaseTransitions", -1));
}

static void restart(struct replica *replica, const char *identity)
{
    free(replica->election.lease);
    free(replica->election.holder);
    gaps_free(&replica->gaps);
    verdicts_free(&replica->verdicts);
    replica->election = (struct election){ "ns", "lead", identity, .duration_ms = 15000 };
    replica->fitness = (struct fitness){ &replica->gaps, &replica->verdicts, 2000, 5000, true };
    verdict(replica, "db", 1, UP);
    verdict(replica, "db", 2, UP);
}

static void begin(void)
{
    stored = NULL;
    now_ms = 1000;
    restart(&one, "one");
    restart(&two, "two");
    assert_string_equal(after(10), "one/0");
}

static void lose_targets(struct replica *replica)
{
    verdict(replica, "db", 1, SILENT);
    verdict(replica, "db", 2, FAILING);
}

static bool holds_back(const struct replica *replica, const char *service)
{
    return fitness_holds_back(&replica->fitness, service, replica->tenure, now_ms);
}

TEST(a_standby_takes_no_lease_until_its_view_is_current_again)
{
    begin();
    tell(&two, GAP);
    one.fitness.is_running = false;
    assert_string_equal(after(60), "/0");
    tell(&two, "{'type':'RELIST'}");
    tell(&two, RESUMED);
    tell(&two, "{'type':'SYNCED'}");
    assert_string_equal(after(5), "/0");
    tell(&two, "{'type':'COMMIT'}");
    assert_string_equal(after(1), "two/1");
}

TEST(a_blind_leader_hands_over_but_not_for_a_short_gap)
{
    begin();
    tell(&one, GAP);
    assert_string_equal(after(4), "one/0");
    assert_string_equal(after(2), "two/1");
    tell(&one, RESUMED);
    assert_string_equal(after(60), "two/1");
}

TEST(replicas_with_the_same_trouble_keep_the_leader_even_if_it_recovers_last)
{
    begin();
    tell(&one, GAP);
    tell(&two, GAP);
    assert_string_equal(after(60), "one/0");
    tell(&two, RESUMED);
    after(3);
    tell(&one, RESUMED);
    lose_targets(&one);
    verdict(&two, "db", 1, FAILING);
    verdict(&two, "db", 2, FAILING);
    assert_string_equal(after(60), "one/0");
    verdict(&two, "db", 1, UP);
    after(3);
    verdict(&one, "db", 1, UP);
    assert_string_equal(after(60), "one/0");
}

TEST(a_blind_replica_resumes_if_nobody_has_led_since)
{
    begin();
    two.fitness.is_running = one.fitness.is_running = false;
    tell(&one, GAP);
    assert_string_equal(after(30), "/0");
    one.fitness.is_running = true;
    assert_string_equal(after(1), "one/1");
}

TEST(a_successor_that_dies_leaves_the_lease_to_the_blind_leader)
{
    begin();
    tell(&one, GAP);
    after(5);
    now_ms += 1000;
    take_turn(&one);
    assert_string_equal(after(0), "two/1");
    now_ms += 6000;
    take_turn(&one);
    assert_string_equal(after(0), "one/2");
}

TEST(a_successor_that_has_gone_blind_does_not_lead)
{
    begin();
    lose_targets(&one);
    after(1);
    tell(&two, GAP);
    assert_string_equal(after(1), "/1");
    assert_false(two.election.led_last);
}

TEST(a_watch_on_demand_blinds_only_once_it_has_run)
{
    begin();
    tell(&one, "{'type':'START','resources':[{'kind':'Service','namespace':'ns'},"
               "{'kind':'Service','onDemand':true},{'kind':'Node','onDemand':true}]}");
    tell(&one, "{'type':'GAP','kind':'Service','namespace':'other','pending':true}");
    tell(&one, "{'type':'GAP','kind':'Pod','pending':true}");
    tell(&one, "{'type':'GAP','kind':'Pod','pending':true,'forbidden':true}");
    assert_string_equal(after(60), "one/0");
    tell(&one, "{'type':'GAP','kind':'Node'}");
    assert_string_equal(after(10), "two/1");
}

TEST(a_leader_that_reaches_no_target_hands_over_before_it_writes)
{
    begin();
    verdict(&one, "web", 3, UP);
    verdict(&one, "dead", 4, SILENT);
    verdict(&two, "dead", 4, SILENT);
    assert_string_equal(after(10), "one/0");
    lose_targets(&one);
    assert_false(holds_back(&one, "ns/web") || holds_back(&one, "ns/dead"));
    assert_string_equal(after(2), "two/1");
    assert_true(holds_back(&one, "ns/db"));
    assert_string_equal(after(60), "two/1");
}

TEST(with_nobody_better_the_wait_ends_and_a_target_that_answers_causes_none)
{
    begin();
    lose_targets(&one);
    lose_targets(&two);
    assert_string_equal(after(4), "one/0");
    assert_false(holds_back(&one, "ns/db"));
    verdict(&one, "db", 2, "'healthy':false,'reason':'replica'");
    assert_false(holds_back(&one, "ns/db"));
    assert_null(fitness_troubles(&one.fitness, now_ms));
}

TEST(a_failover_to_the_endpoints_of_another_service_does_not_wait)
{
    begin();
    lose_targets(&one);
    assert_true(holds_back(&one, "ns/db"));
    verdict(&one, "db", 3, "'healthy':true,'reason':'unchecked','from':'ns/spare'");
    assert_false(holds_back(&one, "ns/db"));
    assert_string_equal(after(2), "two/1");
}

TEST(replicas_that_each_miss_another_service_do_not_trade_the_lease)
{
    begin();
    lose_targets(&one);
    verdict(&one, "web", 3, UP);
    verdict(&two, "web", 3, SILENT);
    assert_string_equal(after(60), "one/0");
}

TEST(a_blind_leader_does_not_yield_to_a_standby_that_would_empty_everything)
{
    begin();
    tell(&one, GAP);
    lose_targets(&two);
    assert_string_equal(after(60), "one/0");
}

TEST(a_leader_with_no_prober_hands_over_and_never_publishes_its_old_verdicts)
{
    begin();
    tell(&one, PROBER_DOWN);
    assert_false(holds_back(&one, "ns/db"));
    assert_string_equal(after(2), "two/1");
    two.fitness.is_running = false;
    assert_string_equal(after(60), "one/2");
    assert_true(holds_back(&one, "ns/db"));
    tell(&one, STATUS(""));
    assert_false(holds_back(&one, "ns/db"));
}

TEST(a_new_leader_keeps_the_lease_for_a_minute_unless_all_services_suffer)
{
    begin();
    verdict(&one, "web", 3, SILENT);
    verdict(&two, "web", 3, UP);
    assert_string_equal(after(10), "two/1");
    verdict(&one, "web", 3, UP);
    verdict(&two, "web", 3, SILENT);
    assert_string_equal(after(45), "two/1");
    assert_string_equal(after(20), "one/2");
    tell(&one, PROBER_DOWN);
    assert_string_equal(after(3), "two/3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_term_runs_from_the_last_change_seen_on_our_own_clock),
        cmocka_unit_test(a_deleted_lease_does_not_end_the_term_but_a_released_one_does),
        cmocka_unit_test(a_claim_carries_the_version_and_counts_only_a_change_of_holder),
        cmocka_unit_test(a_standby_takes_no_lease_until_its_view_is_current_again),
        cmocka_unit_test(a_blind_leader_hands_over_but_not_for_a_short_gap),
        cmocka_unit_test(replicas_with_the_same_trouble_keep_the_leader_even_if_it_recovers_last),
        cmocka_unit_test(a_blind_replica_resumes_if_nobody_has_led_since),
        cmocka_unit_test(a_successor_that_dies_leaves_the_lease_to_the_blind_leader),
        cmocka_unit_test(a_successor_that_has_gone_blind_does_not_lead),
        cmocka_unit_test(a_watch_on_demand_blinds_only_once_it_has_run),
        cmocka_unit_test(a_leader_that_reaches_no_target_hands_over_before_it_writes),
        cmocka_unit_test(with_nobody_better_the_wait_ends_and_a_target_that_answers_causes_none),
        cmocka_unit_test(a_failover_to_the_endpoints_of_another_service_does_not_wait),
        cmocka_unit_test(replicas_that_each_miss_another_service_do_not_trade_the_lease),
        cmocka_unit_test(a_blind_leader_does_not_yield_to_a_standby_that_would_empty_everything),
        cmocka_unit_test(a_leader_with_no_prober_hands_over_and_never_publishes_its_old_verdicts),
        cmocka_unit_test(a_new_leader_keeps_the_lease_for_a_minute_unless_all_services_suffer),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
