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
    replica_report(&replica, &replica_service(&replica)->targets, target, result);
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
    replica_report(&replica, replica_service(&replica)->sentinels, sentinel, result);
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

static const char *unstamped(const char *slice)
{
    cJSON *json = json_tree(span_of(slice));

    json_set(json_at(json, "metadata.annotations"), ANNOTATION_DECISION, NULL);
    return json_print(json);
}

static struct stamp stamp_in(const char *slice)
{
    return stamp_parse(json_string(json_at(json_tree(span_of(slice)), "metadata.annotations"),
                                   ANNOTATION_DECISION));
}

/* What it wants is written, and the watch shows that. Returns the slice. */
static const char *echo(void)
{
    const char *slice = scratch_printf("%s", replica.slice);

    replica_see(&replica, slice);
    if (replica.lease)
        replica_show(&replica, "live", scratch_printf("%s", replica.lease));
    replica_flush(&replica, 10);
    return slice;
}

static void resolve(int address)
{
    struct lookup_report lookup = { 0 };

    answer_add(&lookup.answer, &(struct ip){ FAMILY_IPV4, { 192, 0, 2, (uint8_t)address } });
    monitor_take_answer(&replica.monitor, &replica_service(&replica)->targets.names.hosts->request,
                        lookup);
    replica_flush(&replica, 10);
}

static int stop(void **state)
{
    (void)state;
    replica_stop(&replica);
    return 0;
}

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

TEST(our_own_fault_withdraws_nothing_and_holds_nobody_up)
{
    const struct result refused = { REASON_AUTH };

    begin(scratch_printf(PRIMARY, ""));
    assert_string_equal(round_of(passes, is_replica, refused), "1");
    for (int i = 0; i < 5; i++)
        assert_string_equal(round_of(refused, refused, refused), "1");
    assert_true(events("LoginRefused") > 0);
    assert_int_equal(occurrences(&replica.out, "'checked':false"), 1);
    assert_string_equal(round_of(refused, passes, refused), "1");
    assert_string_equal(report(1, refused), "2");
}

TEST(a_refused_login_is_warned_of_once_and_ends_when_the_last_target_recovers)
{
    const struct result refused = { REASON_AUTH };

    begin(scratch_printf(PRIMARY, ""));
    round_of(passes, is_replica, is_replica);
    for (int i = 0; i < 5; i++)
        round_of(refused, refused, refused);
    round_of(passes, is_replica, refused);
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

TEST(an_edit_waits_for_a_prober_that_is_away)
{
    begin("'settings':{},'targets':['192.0.2.1']");
    report(1, passes);
    monitor_set_prober_state(&replica.monitor, PROBER_DOWN);
    edit("'settings':{},'targets':['192.0.2.2']");
    replica_flush(&replica, 60000);
    assert_string_equal(ready(), "1");
    assert_int_equal(events("ProberDown"), 1);
    monitor_set_prober_state(&replica.monitor, PROBER_UP);
    assert_string_equal(report(2, passes), "2");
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

TEST(one_hostname_makes_one_server_only_across_families)
{
    begin("'settings':{'check':'http','role':'primary'},'targets':['db=192.0.2.1','db=192.0.2.2']");
    assert_string_equal(round_of(passes, passes, silence), "");
    edit("'settings':{'check':'http','role':'primary','two-primaries':'none'},'targets':['a=192.0."
         "2.1','b=192.0.2."
         "2','a=2001:db8::1']");
    replica_report(&replica, &replica_service(&replica)->targets, 2,
                   (struct result){ REASON_STATUS });
    replica_report(&replica, &replica_service(&replica)->targets, 1, passes);
    replica_flush(&replica, 10);
    for (const struct backend *one = replica_service(&replica)->targets.backends.table; one;
         one = one->hh.next)
        assert_int_equal(one->choice.ready, strcmp(one->listings->hostname, "a") == 0);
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

#define AGENT "'settings':{'check':'http','role':'primary'}," THREE

static const struct result declines = { REASON_STATUS }, refused = { REASON_CONNECTION_REFUSED };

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

#define POD(name, ready)                                                                           \
    "{'name':'" name "','ports':[{'port':5432}],'endpoints':[{'addresses':['192.0.2.1'],"          \
    "'conditions':{'ready':" ready "},'targetRef':{'kind':'Pod','name':'" name "','uid':'" name    \
    "'}}]}"

TEST(one_address_and_port_is_published_once_and_ready_if_any_source_makes_it_so)
{
    begin("'settings':{},'pods':[" POD("lost", "false") "," POD("successor", "true") "]");
    assert_string_equal(ready(), "1");
    assert_int_equal(offers_read(json_tree(span_of(replica.slice))).count, 1);
    assert_non_null(strstr(replica.slice, "successor"));
    edit("'settings':{},'targets':['db=192.0.2.1'],'pods':[" POD("lost", "false") "]");
    assert_string_equal(report(1, passes), "1");
    assert_int_equal(offers_read(json_tree(span_of(replica.slice))).count, 1);
    edit("'settings':{},'drain':' db ','targets':['db=192.0.2.1'],'pods':[" POD("successor",
                                                                                "true") "]");
    assert_string_equal(ready(), "");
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

TEST(an_edit_makes_before_it_breaks)
{
    begin("'settings':{},'targets':['192.0.2.1']");
    report(1, passes);
    edit("'settings':{},'targets':['db.test']");
    replica_flush(&replica, 5000);
    assert_string_equal(ready(), "1");
    resolve(1);
    replica_flush(&replica, 5000);
    assert_string_equal(ready(), "1");
    resolve(2);
    replica_flush(&replica, 5000);
    assert_string_equal(ready(), "1");
    assert_string_equal(report(2, (struct result){ REASON_AUTH }), "1");
    assert_string_equal(report(2, passes), "2");
    edit("'settings':{},'targets':['192.0.2.3']");
    replica_flush(&replica, EDIT_GRACE_MS);
    assert_string_equal(ready(), "2");
    replica_flush(&replica, 1000);
    assert_string_equal(ready(), "");
}

TEST(targets_that_were_replaced_while_endpipe_was_down_stay_until_the_new_have_a_verdict)
{
    begin("'settings':{},'targets':['192.0.2.1']");
    report(1, passes);
    restart("'settings':{},'targets':['192.0.2.2']");
    replica_flush(&replica, 5000);
    assert_null(replica.slice);
    assert_string_equal(report(2, passes), "2");
}

TEST(replaced_targets_stay_through_a_restart_while_the_choice_waits_for_the_first_round)
{
    begin("'settings':{'max-ready':'1'},'targets':['192.0.2.4']");
    report(4, passes);
    restart("'settings':{'max-ready':'1'}," THREE);
    report(1, passes);
    replica_flush(&replica, 1000);
    assert_null(replica.slice);
    assert_string_equal(round_of(passes, passes, passes), "1");
}

TEST(the_order_of_names_causes_no_write_at_a_restart)
{
    const char *both = "'settings':{'check':'none'},'targets':['a.test','b.test']", *before;
    struct lookup_report lookup = { 0 };

    begin("'settings':{'check':'none'},'targets':['b.test']");
    resolve(2);
    edit(both);
    answer_add(&lookup.answer, &(struct ip){ FAMILY_IPV4, { 192, 0, 2, 1 } });
    monitor_take_answer(&replica.monitor,
                        &host_find(&replica_service(&replica)->targets.names, "a.test")->request,
                        lookup);
    replica_flush(&replica, 10);
    assert_string_equal(ready(), "1 2");
    before = unstamped(replica.slice);
    restart(both);
    assert_string_equal(unstamped(replica.slice), before);
}

TEST(the_endpoints_of_a_dual_stack_service_list_its_first_family)
{
    const char *endpoints;

    replica_start(&replica, 1000);
    replica_check(
        &replica,
        quoted("{'type':'CHECK','action':'want','namespace':'shop','service':'db','twin':true,"
               "'families':['IPv4','IPv6'],'firstFamily':'IPv6','ports':[{'port':80}],"
               "'settings':{'check':'none'},'targets':['192.0.2.1','2001:db8::1']}"));
    replica_flush(&replica, 0);
    endpoints = strstr(replica.out.p, "\"kind\":\"Endpoints\"");
    endpoints = scratch_copy(endpoints, strcspn(endpoints, "\n"));
    assert_non_null(strstr(endpoints, "2001:db8::1"));
    assert_null(strstr(endpoints, "192.0.2.1"));
}

TEST(past_the_limit_the_published_addresses_have_first_claim)
{
    begin("'settings':{'check':'none'},'targets':['192.0.2.3']");
    restart("'settings':{'check':'none'},'addressLimit':2," THREE);
    assert_string_equal(ready(), "1 3");
    assert_int_equal(events("LimitExceeded"), 1);
}

TEST(an_address_that_allow_refuses_leaves_without_waiting_for_the_other_targets)
{
    struct error err;
    const char *slice;

    begin(scratch_printf(PRIMARY, ""));
    round_of(passes, is_replica, is_replica);
    slice = echo();
    replica_stop(&replica);
    replica_start(&replica, 1000);
    assert_true(allow_parse("192.0.2.2/31", &replica.monitor.context.allow, &err));
    replica_want(&replica, scratch_printf(PRIMARY, ""));
    replica_see(&replica, slice);
    replica_flush(&replica, 0);
    replica_flush(&replica, 1000);
    assert_non_null(replica.slice);
    assert_string_equal(ready(), "");
    allow_free(&replica.monitor.context.allow);
}

TEST(a_refused_address_that_is_not_ready_does_not_end_the_wait_for_new_targets)
{
    struct error err;
    const char *slice;

    begin("'settings':{},'targets':['192.0.2.1','192.0.2.2']");
    assert_string_equal(round_of(silence, passes, silence), "2");
    slice = echo();
    replica_stop(&replica);
    replica_start(&replica, 1000);
    assert_true(allow_parse("192.0.2.2/31", &replica.monitor.context.allow, &err));
    replica_want(&replica, "'settings':{},'targets':['192.0.2.1','192.0.2.3']");
    replica_see(&replica, slice);
    replica_flush(&replica, 0);
    replica_flush(&replica, 1000);
    assert_null(replica.slice);
    assert_string_equal(report(3, passes), "3");
    allow_free(&replica.monitor.context.allow);
}

TEST(allow_holds_for_a_service_that_cannot_be_checked)
{
    struct error err;
    const char *slice;

    begin("'settings':{'check':'none'}," THREE);
    slice = echo();
    replica_stop(&replica);
    replica_start(&replica, 1000);
    assert_true(allow_parse("192.0.2.2/31", &replica.monitor.context.allow, &err));
    replica_act(&replica, "leave", "");
    replica_see(&replica, slice);
    replica_flush(&replica, 0);
    assert_string_equal(ready(), "2 3");
    allow_free(&replica.monitor.context.allow);
}

static const char *connections_of(int target)
{
    const cJSON *slice = json_tree(span_of(replica.slice));
    const struct offers offers = offers_read(slice);

    for (size_t i = 0; i < offers.count; i++)
        if (strcmp(offers.items[i].endpoint.address, scratch_printf("192.0.2.%d", target)) == 0)
            return connections_name(
                connections_word(connection_notes_read(json_at(slice, "metadata.annotations")),
                                 &offers.items[i].endpoint));
    return "absent";
}

TEST(a_silent_primary_keeps_its_connections_until_it_is_replaced_even_across_a_restart)
{
    const char *want = scratch_printf(PRIMARY, ",'all-down':'empty'"), *before;

    begin(want);
    round_of(passes, is_replica, is_replica);
    for (int i = 0; i < 3; i++)
        round_of(silence, is_replica, is_replica);
    assert_string_equal(ready(), "");
    assert_string_equal(connections_of(1), "keep");
    assert_string_equal(connections_of(2), "close");
    before = connections_of(1);
    restart(want);
    replica_flush(&replica, 1000);
    assert_string_equal(connections_of(1), before);
    round_of(silence, is_replica, is_replica);
    assert_string_equal(round_of(silence, passes, is_replica), "2");
    assert_string_equal(connections_of(1), "close");
    assert_int_equal(occurrences(&replica.out, "'unset':['" ANNOTATION_CONNECTIONS) > 0, true);
}

TEST(only_a_no_closes_the_connections_of_a_drained_target)
{
    begin("'settings':{'fall':'1'}," THREE);
    round_of(passes, passes, passes);
    edit("'settings':{'fall':'1'},'drain':' 192.0.2.1 '," THREE);
    assert_string_equal(connections_of(1), "drained");
    assert_null(strstr(replica.slice, ANNOTATION_CONNECTIONS));
    report(1, silence);
    assert_string_equal(connections_of(1), "drained");
    report(1, refused);
    assert_string_equal(connections_of(1), "close");
}

#define BORROWED(last, ready, more)                                                                \
    "{'item':0,'from':'shop/lender','name':'" last "','ports':[{'port':5432}]," more               \
    "'endpoints':[{'addresses':['192.0.2." last "'],'conditions':{'ready':" ready "}}]}"

TEST(a_target_that_is_drained_in_another_service_keeps_its_connections_here)
{
    begin("'settings':{},'targets':['service:lender'],'borrowed':[" BORROWED(
        "1", "false", "'connections':'drained',") "," BORROWED("2", "false",
                                                               "") "," BORROWED("3", "true",
                                                                                "") "]");
    assert_string_equal(connections_of(1), "drained");
    assert_string_equal(connections_of(2), "close");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_denial_counts_at_once_and_silence_is_reported_after_fall_probes,
                                  stop),
        cmocka_unit_test_teardown(a_claim_ends_the_wait_for_a_silent_primary_in_either_order, stop),
        cmocka_unit_test_teardown(
            a_second_claimant_is_a_warning_and_one_missed_probe_gives_it_nothing, stop),
        cmocka_unit_test_teardown(a_majority_of_the_sentinels_must_name_the_master, stop),
        cmocka_unit_test_teardown(our_own_fault_withdraws_nothing_and_holds_nobody_up, stop),
        cmocka_unit_test_teardown(
            a_refused_login_is_warned_of_once_and_ends_when_the_last_target_recovers, stop),
        cmocka_unit_test_teardown(
            a_problem_does_not_end_just_because_the_service_is_no_longer_checked, stop),
        cmocka_unit_test_teardown(a_drained_target_stays_probed_and_a_restart_wants_the_same, stop),
        cmocka_unit_test_teardown(flapping_is_damped_but_never_a_removal, stop),
        cmocka_unit_test_teardown(newcomers_hold_up_no_failover, stop),
        cmocka_unit_test_teardown(a_stale_slice_moves_nothing, stop),
        cmocka_unit_test_teardown(an_edit_waits_for_a_prober_that_is_away, stop),
        cmocka_unit_test_teardown(a_service_that_is_slowed_is_told_once, stop),
        cmocka_unit_test_teardown(one_hostname_makes_one_server_only_across_families, stop),
        cmocka_unit_test_teardown(
            an_announced_name_is_matched_by_address_and_silent_dns_withdraws_nothing, stop),
        cmocka_unit_test_teardown(a_majority_of_a_group_displaces_a_primary_that_keeps_passing,
                                  stop),
        cmocka_unit_test_teardown(
            a_minority_of_a_group_chooses_nobody_and_other_servers_have_no_seat, stop),
        cmocka_unit_test_teardown(
            a_replica_that_is_stuck_is_probed_at_the_moment_when_it_exceeds_max_lag, stop),
        cmocka_unit_test_teardown(hurried_probes_stay_within_the_services_share, stop),
        cmocka_unit_test_teardown(only_a_service_whose_primary_is_missing_or_in_doubt_is_hurried,
                                  stop),
        cmocka_unit_test_teardown(haste_ends_after_a_minute_and_is_earned_back_slowly, stop),
        cmocka_unit_test_teardown(sentinels_that_cannot_be_resolved_withdraw_nothing, stop),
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
        cmocka_unit_test_teardown(
            one_address_and_port_is_published_once_and_ready_if_any_source_makes_it_so, stop),
        cmocka_unit_test_teardown(several_targets_on_one_host_have_one_sentinel, stop),
        cmocka_unit_test_teardown(an_edit_makes_before_it_breaks, stop),
        cmocka_unit_test_teardown(
            targets_that_were_replaced_while_endpipe_was_down_stay_until_the_new_have_a_verdict,
            stop),
        cmocka_unit_test_teardown(
            replaced_targets_stay_through_a_restart_while_the_choice_waits_for_the_first_round,
            stop),
        cmocka_unit_test_teardown(the_order_of_names_causes_no_write_at_a_restart, stop),
        cmocka_unit_test_teardown(the_endpoints_of_a_dual_stack_service_list_its_first_family,
                                  stop),
        cmocka_unit_test_teardown(past_the_limit_the_published_addresses_have_first_claim, stop),
        cmocka_unit_test_teardown(
            an_address_that_allow_refuses_leaves_without_waiting_for_the_other_targets, stop),
        cmocka_unit_test_teardown(
            a_refused_address_that_is_not_ready_does_not_end_the_wait_for_new_targets, stop),
        cmocka_unit_test_teardown(allow_holds_for_a_service_that_cannot_be_checked, stop),
        cmocka_unit_test_teardown(
            a_silent_primary_keeps_its_connections_until_it_is_replaced_even_across_a_restart,
            stop),
        cmocka_unit_test_teardown(only_a_no_closes_the_connections_of_a_drained_target, stop),
        cmocka_unit_test_teardown(
            a_target_that_is_drained_in_another_service_keeps_its_connections_here, stop),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
