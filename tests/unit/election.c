/* The rules of a Lease, and who should hold it. */
#include "unit.h"

#include "apply/lease/pace.h"

static struct span lease(const char *holder, int renewal)
{
    return span_of(
        quoted(scratch_printf("{'metadata':{'resourceVersion':'7'},'spec':{'holderIdentity':'%s','"
                              "leaseDurationSeconds':15,'leaseTransitions':3,'renewTime':'%d'}}",
                              holder, renewal)));
}

static const struct fitness fit = { &(struct replica_sight){ 0 }, &(struct verdicts){ 0 } };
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
    struct replica_sight sight;
    struct verdicts verdicts;
    struct fitness fitness;
    struct tenure tenure;
} one, two;
static const char *stored;
static int64_t now_ms;

static void tell(struct replica *replica, const char *text)
{
    const struct record record = record_of(text);

    sight_update(&replica->sight, &record, now_ms);
    verdicts_update(&replica->verdicts, &record, now_ms);
}

/* The Service is NAME in the namespace ns, or NAMESPACE/NAME. */
static const char *naming(const char *service)
{
    const char *slash = strchr(service, '/');

    return scratch_printf("'namespace':'%.*s','service':'%s'", slash ? (int)(slash - service) : 2,
                          slash ? service : "ns", slash ? slash + 1 : service);
}

static void verdict(struct replica *replica, const char *service, int target, const char *members)
{
    tell(replica, scratch_printf("{'type':'VERDICT',%s,'address':'192.0.2.%d',%s}", naming(service),
                                 target, members));
}

static void both(const char *service, int target, const char *members)
{
    verdict(&one, service, target, members);
    verdict(&two, service, target, members);
}

#define READY "'state':'ready','healthy':true,'reason':'ok'"
#define UP READY ",'latest':'ok'"
#define FAILING READY ",'latest':'timeout'"
#define DOWN(reason)                                                                               \
    "'state':'not-ready','healthy':false,'reason':'" reason "','latest':'" reason "'"
#define SILENT DOWN("timeout")
#define GAP "{'type':'GAP','kind':'Service'}"
#define RESUMED "{'type':'RESUMED','kind':'Service'}"
#define STATUS(problems)                                                                           \
    "{'type':'STATUS','namespace':'ns','service':'db','checked':true,'problems':[" problems "]}"
#define UNCHECKED "{'type':'STATUS','namespace':'ns','service':'db','checked':false}"
#define PODS_PENDING "{'type':'GAP','apiVersion':'v1','kind':'Pod','namespace':'ns','pending':true}"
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
    election_free(&replica->election);
    sight_free(&replica->sight);
    verdicts_free(&replica->verdicts);
    replica->election = (struct election){ "ns", "lead", identity, .duration_ms = 15000 };
    replica->fitness = (struct fitness){ &replica->sight, &replica->verdicts, 2000, 5000, true };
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

TEST(with_nobody_better_the_wait_ends_and_a_target_that_says_no_causes_none)
{
    begin();
    lose_targets(&one);
    lose_targets(&two);
    assert_string_equal(after(4), "one/0");
    assert_false(holds_back(&one, "ns/db"));
    begin();
    lose_targets(&one);
    assert_true(holds_back(&one, "ns/db"));
    verdict(&one, "db", 2, DOWN("replica"));
    assert_false(holds_back(&one, "ns/db"));
}

TEST(a_failover_to_the_endpoints_of_another_service_does_not_wait)
{
    begin();
    lose_targets(&one);
    assert_true(holds_back(&one, "ns/db"));
    verdict(&one, "db", 3, "'state':'ready','healthy':true,'reason':'unchecked','from':'ns/spare'");
    assert_false(holds_back(&one, "ns/db"));
    assert_string_equal(after(2), "two/1");
}

TEST(a_tie_changes_nothing_and_one_answer_more_does)
{
    begin();
    lose_targets(&one);
    for (int target = 3; target <= 4; target++) {
        verdict(&one, "web", target, UP);
        verdict(&two, "web", target, SILENT);
    }
    assert_string_equal(after(60), "one/0");
    verdict(&two, "web", 4, UP);
    assert_string_equal(after(5), "two/1");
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

TEST(one_lost_path_counts_among_many_services_some_dead_and_some_changing)
{
    begin();
    for (int i = 0; i < 500; i++) {
        both(scratch_printf("sound%d", i), 1, UP);
        both(scratch_printf("noisy/dead%d", i), 1, SILENT);
    }
    for (int second = 0; second < 30; second++) {
        verdict(second % 2 ? &one : &two, "web", second / 2, UP);
        verdict(second % 2 ? &two : &one, "flapper", 1, second / 4 % 2 ? UP : SILENT);
        assert_string_equal(after(1), "one/0");
    }
    both("flapper", 1, UP);
    verdict(&one, "db", 1, FAILING);
    for (int i = 0; i < 100; i++)
        both(scratch_printf("noisy/newly-dead%d", i), 1, SILENT);
    assert_string_equal(after(3), "two/1");
}

TEST(the_last_ready_endpoint_waits_for_a_standby_even_beside_a_replica_that_answers)
{
    begin();
    both("db", 2, DOWN("replica"));
    verdict(&one, "db", 1, DOWN("connection-refused"));
    assert_true(holds_back(&one, "ns/db"));
    assert_string_equal(fitness_describe(&one.fitness, now_ms + 1000),
                        "gets no usable answer from 192.0.2.1 of ns/db");
    verdict(&one, "db", 2, UP);
    assert_false(holds_back(&one, "ns/db"));
    begin();
    both("db", 2, DOWN("replica"));
    verdict(&one, "db", 1, DOWN("connection-refused"));
    verdict(&one, "db", 1, DOWN("replica"));
    assert_false(holds_back(&one, "ns/db"));
}

TEST(a_target_that_fails_for_all_moves_nothing_however_long_its_interval)
{
    const char *status = "{'type':'STATUS','namespace':'ns','service':'db','checked':true,"
                         "'intervalMs':30000,'timeoutMs':5000}";

    begin();
    tell(&one, status);
    tell(&two, status);
    verdict(&one, "db", 1, FAILING);
    assert_string_equal(after(30), "one/0");
    verdict(&two, "db", 1, FAILING);
    assert_string_equal(after(100), "one/0");
    verdict(&two, "db", 1, UP);
    assert_string_equal(after(35), "one/0");
    verdict(&one, "db", 1, UP);
    assert_string_equal(after(200), "one/0");
}

TEST(a_refused_login_is_no_usable_answer_but_a_no_is_one)
{
    begin();
    verdict(&one, "db", 1, DOWN("replica"));
    assert_string_equal(after(30), "one/0");
    verdict(&one, "db", 2, READY ",'latest':'auth'");
    assert_string_equal(after(3), "two/1");
}

TEST(a_leader_that_cannot_check_a_service_hands_over_unless_nobody_can)
{
    begin();
    tell(&one, UNCHECKED);
    tell(&two, UNCHECKED);
    assert_string_equal(after(30), "one/0");
    tell(&two, STATUS(""));
    assert_string_equal(after(10), "two/1");
}

TEST(a_standby_whose_login_is_refused_leads_only_if_it_still_gets_more_answers)
{
    begin();
    for (int target = 1; target <= 2; target++) {
        verdict(&two, "db", target, READY ",'latest':'auth'");
        verdict(&one, "web", target, SILENT);
        verdict(&two, "web", target, UP);
    }
    tell(&two, UNCHECKED);
    now_ms += 2000;
    assert_string_equal(after(30), "one/0");
    verdict(&one, "web", 3, SILENT);
    verdict(&two, "web", 3, UP);
    assert_string_equal(after(3), "two/1");
}

TEST(a_leader_that_never_gets_to_list_the_pods_of_a_namespace_hands_over)
{
    begin();
    tell(&one, PODS_PENDING);
    assert_string_equal(after(30), "one/0");
    verdict(&two, "other/web", 3, UP ",'pod':'web-0'");
    assert_string_equal(after(30), "one/0");
    verdict(&two, "web", 3, UP ",'pod':'web-0'");
    assert_string_equal(after(2), "two/1");
    assert_string_equal(fitness_describe(&one.fitness, now_ms), "cannot list the Pods of ns");
}

TEST(a_standby_that_cannot_list_some_pods_does_not_know_that_it_is_better)
{
    begin();
    tell(&two, PODS_PENDING);
    after(5);
    lose_targets(&one);
    assert_string_equal(after(60), "one/0");
}

TEST(a_watch_of_the_memory_that_is_pending_or_forbidden_is_no_trouble)
{
    begin();
    tell(&one,
         "{'type':'GAP','apiVersion':'coordination.k8s.io/v1','kind':'Lease','pending':true}");
    assert_string_equal(after(30), "one/0");
    tell(&one, "{'type':'GAP','apiVersion':'coordination.k8s.io/v1','kind':'Lease',"
               "'forbidden':true}");
    assert_string_equal(after(30), "one/0");
    assert_true(fitness_sees(&one.fitness, now_ms));
    assert_null(fitness_troubles(&one.fitness, now_ms));
}

TEST(a_prober_that_keeps_dying_counts_though_it_answers_in_between)
{
    begin();
    for (int second = 0; second < 4; second++) {
        verdict(&one, "db", 1, READY ",'latest':'local'");
        now_ms += 500;
        verdict(&one, "db", 1, UP);
        take_turn(&one);
        take_turn(&two);
    }
    assert_string_equal(after(0), "two/1");
}

/* The tenant's target answers only the replica that does not lead. */
static int moves_by_tenant(int minutes)
{
    const char *state = after(0);
    const int before = (int)strtol(strchr(state, '/') + 1, NULL, 10);

    for (int i = 0; i < 6 * minutes; i++) {
        const bool one_leads = *state == 'o';

        verdict(&one, "evil/web", 9, one_leads ? SILENT : UP);
        verdict(&two, "evil/web", 9, one_leads ? UP : SILENT);
        state = after(10);
    }
    return (int)strtol(strchr(state, '/') + 1, NULL, 10) - before;
}

TEST(no_tenant_keeps_the_lease_moving_nor_keeps_it_from_moving_for_another)
{
    begin();
    assert_int_equal(moves_by_tenant(4), 2);
    assert_int_equal(moves_by_tenant(76), 8);
    assert_int_equal(moves_by_tenant(60), 0);
    both("evil/web", 9, UP);
    lose_targets(&one);
    assert_string_equal(after(3), "two/11");
}

static const char *const db_failover[] = { "ns/db", NULL };

static void begin_with_promises(void)
{
    begin();
    one.election.promise_ms = two.election.promise_ms = 2500;
    after(1);
}

/* Only this replica is left to take a turn. */
static const char *alone_after(struct replica *replica, int64_t wait_ms)
{
    now_ms += wait_ms;
    take_turn(replica);
    return after(0);
}

TEST(only_a_failover_and_a_broken_promise_together_end_a_term_early)
{
    begin_with_promises();
    assert_string_equal(alone_after(&two, 10000), "one/0");
    two.fitness.failovers = db_failover;
    assert_string_equal(after(30), "one/0");
    assert_string_equal(alone_after(&two, 2499), "one/0");
    assert_string_equal(alone_after(&two, 1), "two/1");
}

TEST(a_holder_that_has_promised_nothing_keeps_its_whole_term)
{
    begin();
    two.fitness.failovers = db_failover;
    assert_string_equal(alone_after(&two, 14999), "one/0");
    begin_with_promises();
    two.fitness.failovers = db_failover;
    strstr(stored, "holderIdentity")[strlen("holderIdentity\":\"")] =
        'X'; /* another program has taken the Lease */
    assert_string_equal(alone_after(&two, 0), "Xne/0");
    assert_string_equal(alone_after(&two, 14999), "Xne/0");
}

TEST(a_blind_standby_takes_no_lease_early_and_an_ousted_leader_does_not_take_it_back)
{
    begin_with_promises();
    one.fitness.failovers = two.fitness.failovers = db_failover;
    tell(&two, GAP);
    assert_string_equal(alone_after(&two, 3000), "one/0");
    tell(&two, RESUMED);
    assert_string_equal(alone_after(&two, 1000), "two/1");
    assert_string_equal(alone_after(&one, 0), "two/1");
    assert_string_equal(alone_after(&one, 10000), "two/1");
}

TEST(a_failover_that_stems_from_the_standbys_own_lost_path_ends_no_term_early)
{
    begin_with_promises();
    verdict(&two, "db", 1, SILENT);
    two.fitness.failovers = db_failover;
    assert_string_equal(after(10), "one/0");
    assert_string_equal(alone_after(&two, 14999), "one/0");
    assert_string_equal(alone_after(&two, 1), "two/1");
}

TEST(a_target_that_dies_before_or_with_the_leader_does_not_delay_the_takeover)
{
    for (int seconds = 0; seconds < 10; seconds++) {
        begin_with_promises();
        verdict(&two, "db", 1, SILENT);
        for (int second = 0; second < seconds; second++) {
            after(1);
            verdict(&one, "db", 1, SILENT); /* the leader notices a whole skew later */
        }
        two.fitness.failovers = db_failover;
        assert_string_equal(alone_after(&two, 2500), "two/1");
    }
}

TEST(a_lost_path_to_one_service_does_not_delay_the_failover_of_another)
{
    begin_with_promises();
    verdict(&two, "other/web", 3, SILENT);
    after(10);
    two.fitness.failovers = (const char *const[]){ "other/web", "ns/db", NULL };
    assert_string_equal(alone_after(&two, 2500), "two/1");
    assert_true(restraint_admits(&two.election.restraint, "other", now_ms));
}

TEST(an_early_takeover_restrains_its_namespace_and_no_other)
{
    begin_with_promises();
    two.fitness.failovers = db_failover;
    assert_string_equal(alone_after(&two, 2500), "two/1");
    two.fitness.is_running = false;
    assert_string_equal(after(2), "one/2");
    two.fitness.is_running = true;
    after(100);
    assert_string_equal(alone_after(&two, 2500), "one/2");
    two.fitness.failovers = (const char *const[]){ "other/db", NULL };
    assert_string_equal(alone_after(&two, 0), "two/3");
}

TEST(a_slow_server_lengthens_the_promise_and_proves_no_holder_late)
{
    struct lease_pace pace = { .retry_ms = 2000 };

    assert_int_equal(pace_promise_ms(&pace), 2500);
    pace.latency_ms = 3000;
    assert_int_equal(pace_promise_ms(&pace), 8500);
    pace_begin_round(&pace, 10000);
    assert_true(pace_proves_overdue(&pace, 10000, 10100));
    assert_false(pace_proves_overdue(&pace, 10050, 10100));
    assert_false(pace_proves_overdue(&pace, 10000, 11000));
}

TEST(a_standby_knows_within_three_seconds_of_the_last_renewal_that_the_next_is_missed)
{
    for (int64_t phase_ms = 0; phase_ms < 2000; phase_ms += 50) {
        struct lease_pace pace = { .retry_ms = 2000 };
        int64_t renewal_ms, last_ms;
        int looks = 0;

        begin_with_promises();
        renewal_ms = now_ms + phase_ms;
        last_ms = renewal_ms + 20000;
        for (int64_t look_ms = now_ms + 1;
             !pace_proves_overdue(&pace, election_overdue_ms(&two.election), now_ms); looks++) {
            for (; renewal_ms <= look_ms && renewal_ms <= last_ms; renewal_ms += 2000) {
                now_ms = renewal_ms;
                take_turn(&one);
            }
            pace_begin_round(&pace, now_ms = look_ms);
            take_turn(&two);
            look_ms = pace_next_look_ms(&pace, &two.election, false, now_ms);
        }
        assert_in_range(now_ms - last_ms, 2500, 3000);
        assert_in_range(looks, 10, 32);
    }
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
        cmocka_unit_test(with_nobody_better_the_wait_ends_and_a_target_that_says_no_causes_none),
        cmocka_unit_test(a_failover_to_the_endpoints_of_another_service_does_not_wait),
        cmocka_unit_test(a_tie_changes_nothing_and_one_answer_more_does),
        cmocka_unit_test(a_blind_leader_does_not_yield_to_a_standby_that_would_empty_everything),
        cmocka_unit_test(a_leader_with_no_prober_hands_over_and_never_publishes_its_old_verdicts),
        cmocka_unit_test(a_new_leader_keeps_the_lease_for_a_minute_unless_all_services_suffer),
        cmocka_unit_test(one_lost_path_counts_among_many_services_some_dead_and_some_changing),
        cmocka_unit_test(
            the_last_ready_endpoint_waits_for_a_standby_even_beside_a_replica_that_answers),
        cmocka_unit_test(a_target_that_fails_for_all_moves_nothing_however_long_its_interval),
        cmocka_unit_test(a_refused_login_is_no_usable_answer_but_a_no_is_one),
        cmocka_unit_test(a_leader_that_cannot_check_a_service_hands_over_unless_nobody_can),
        cmocka_unit_test(a_standby_whose_login_is_refused_leads_only_if_it_still_gets_more_answers),
        cmocka_unit_test(a_leader_that_never_gets_to_list_the_pods_of_a_namespace_hands_over),
        cmocka_unit_test(a_standby_that_cannot_list_some_pods_does_not_know_that_it_is_better),
        cmocka_unit_test(a_watch_of_the_memory_that_is_pending_or_forbidden_is_no_trouble),
        cmocka_unit_test(a_prober_that_keeps_dying_counts_though_it_answers_in_between),
        cmocka_unit_test(no_tenant_keeps_the_lease_moving_nor_keeps_it_from_moving_for_another),
        cmocka_unit_test(only_a_failover_and_a_broken_promise_together_end_a_term_early),
        cmocka_unit_test(a_holder_that_has_promised_nothing_keeps_its_whole_term),
        cmocka_unit_test(
            a_blind_standby_takes_no_lease_early_and_an_ousted_leader_does_not_take_it_back),
        cmocka_unit_test(a_failover_that_stems_from_the_standbys_own_lost_path_ends_no_term_early),
        cmocka_unit_test(a_target_that_dies_before_or_with_the_leader_does_not_delay_the_takeover),
        cmocka_unit_test(a_lost_path_to_one_service_does_not_delay_the_failover_of_another),
        cmocka_unit_test(an_early_takeover_restrains_its_namespace_and_no_other),
        cmocka_unit_test(a_slow_server_lengthens_the_promise_and_proves_no_holder_late),
        cmocka_unit_test(
            a_standby_knows_within_three_seconds_of_the_last_renewal_that_the_next_is_missed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
