/* k8s-apply's pure core: the state of one object, retries, and the order of a Service's slices. */
#include "unit.h"

#include "apply/plan/attempt.h"
#include "apply/plan/event_queue.h"
#include "apply/plan/slots.h"

static struct store store;
static struct workqueue queue;
static struct ratelimit limit;
static int64_t now_ms;

static void touched(struct object_state *item, enum touch touch)
{
    workqueue_add_object(&queue, item, touch);
}

static void feed(const char *text)
{
    const struct record record = record_of(text);
    struct error err;

    assert_true(store_update(&store, &record, now_ms, &err));
}

/* A slice of the Service web. Each letter is an endpoint, and a capital is ready. */
static void slice(const char *type, const char *name, int version, const char *letters)
{
    struct buf endpoints = { 0 };

    for (const char *p = letters; *p; p++)
        buf_printf(&endpoints, "%s{'addresses':['192.0.2.%d'],'conditions':{'ready':%s}}",
                   p > letters ? "," : "", *p & 0x1F, *p & 0x20 ? "false" : "true");
    feed(scratch_printf("{'type':'%s','object':{'apiVersion':'discovery.k8s.io/"
                        "v1','kind':'EndpointSlice','metadata':{'name':'%s',%s'labels':{'"
                        "kubernetes.io/service-name':'web'}},'endpoints':[%s]}}",
                        type, name,
                        version ? scratch_printf("'uid':'u','resourceVersion':'%d',", version) : "",
                        buf_to_scratch(&endpoints)));
}

static void commit(void)
{
    feed("{'type':'COMMIT'}");
}

/* The slices x and y are live, and wanted as they are. */
static void begin(const char *x, const char *y)
{
    struct write_step step;

    while (store.items) {
        struct object_state *item = store.items;

        desired_clear(&item->want);
        object_on_event(item, (struct observed){ .presence = LIVE_ABSENT });
        slice_group_leave(&queue.slice_groups, item);
        if (item->task)
            workqueue_finish(&queue, item->task);
        else
            store_drop_if_unused(&store, item);
    }
    store_free(&store);
    store = (struct store){ .touched = touched };
    queue = (struct workqueue){ .store = &store };
    limit = (struct ratelimit){ .queue = &queue };
    feed("{'type':'START'}");
    slice("ADDED", "x", 1, x);
    slice("ADDED", "y", 1, y);
    feed("{'type':'SYNCED'}");
    slice("APPLY", "x", 0, x);
    slice("APPLY", "y", 0, y);
    commit();
    assert_false(workqueue_next(&queue, false, &step));
}

/* Sends the next request, which must be this one, and must be due already. */
static struct write_task *expect_request_now(enum action action, const char *name)
{
    struct buf body = { 0 };
    struct write_step step;
    bool fights;

    assert_true(workqueue_next(&queue, false, &step));
    assert_int_equal(step.action, action);
    assert_string_equal(step.task->item->id.name, name);
    assert_true(attempt_is_due(&limit, &step, now_ms, &fights));
    attempt_begin(&limit, &step, &body);
    buf_free(&body);
    return step.task;
}

/* Lets any backoff run out first. */
static struct write_task *expect_request(enum action action, const char *name)
{
    ratelimit_release_due(&limit, now_ms += 60000);
    return expect_request_now(action, name);
}

static void reply(struct write_task *task, long status, int version)
{
    const struct client_reply answer = {
        .status = status,
        .failure = "lost",
        .body = span_of(
            quoted(scratch_printf("{'metadata':{'name':'%s','uid':'u','resourceVersion':'%d'}}",
                                  task->item->id.name, version)))
    };
    struct write_report report = attempt_read_reply(task, &answer);

    attempt_learn(task, &report, answer.body);
    attempt_end(&limit, task, &report, &answer, now_ms);
}

static void assert_nothing_to_send(void)
{
    struct write_step step;

    assert_false(workqueue_next(&queue, false, &step));
}

TEST(a_late_event_for_our_earlier_write_is_ignored_but_an_edit_is_repaired)
{
    begin("A", "");
    slice("APPLY", "x", 0, "AB");
    commit();
    reply(expect_request(ACTION_UPDATE, "x"), 200, 2);
    slice("APPLY", "x", 0, "ABC");
    commit();
    reply(expect_request(ACTION_UPDATE, "x"), 200, 3);
    slice("MODIFIED", "x", 2, "AB");
    commit();
    assert_nothing_to_send();
    slice("MODIFIED", "x", 4, "AB");
    commit();
    expect_request(ACTION_UPDATE, "x");
}

TEST(a_write_with_no_reply_is_followed_by_a_read)
{
    begin("A", "");
    slice("APPLY", "x", 0, "AB");
    commit();
    reply(expect_request(ACTION_UPDATE, "x"), 0, 0);
    assert_true(limit.paused_until_ms > now_ms);
    assert_nothing_to_send();
    reply(expect_request(ACTION_READ, "x"), 200, 1);
    expect_request(ACTION_UPDATE, "x");
}

TEST(the_wait_after_a_conflict_ends_when_the_watch_brings_the_edit)
{
    begin("A", "");
    slice("APPLY", "x", 0, "AB");
    commit();
    reply(expect_request(ACTION_UPDATE, "x"), 409, 0);
    assert_nothing_to_send();
    slice("MODIFIED", "x", 2, "AC");
    commit();
    expect_request_now(ACTION_UPDATE, "x");
}

TEST(the_wait_after_a_rejection_ends_when_the_desired_state_changes)
{
    begin("A", "");
    slice("APPLY", "x", 0, "AB");
    commit();
    reply(expect_request(ACTION_UPDATE, "x"), 422, 0);
    assert_nothing_to_send();
    slice("APPLY", "x", 0, "AC");
    commit();
    expect_request_now(ACTION_UPDATE, "x");
}

/* How often a run that is ending tries a write that always gets this status. */
static int attempts_while_draining(long status)
{
    int attempts = 0;

    begin("A", "");
    slice("APPLY", "x", 0, "AB");
    commit();
    attempts_drain(&limit, now_ms);
    for (; queue.counts[TASK_STANDBY] == 0 && attempts < 100; attempts++)
        reply(expect_request(ACTION_UPDATE, "x"), status, 0);
    return attempts;
}

TEST(a_run_that_is_ending_gives_up_on_a_write_after_a_fixed_number_of_attempts)
{
    assert_int_equal(attempts_while_draining(422), 1);
    assert_int_equal(attempts_while_draining(403), 5);
    assert_int_equal(attempts_while_draining(429), DRAIN_ATTEMPTS);
}

TEST(a_write_goes_ahead_when_the_object_that_it_follows_turns_out_to_need_none)
{
    begin("A", "B");
    slice("APPLY','after':[{'apiVersion':'discovery.k8s.io/v1','kind':'EndpointSlice',"
          "'name':'y'}],'note':'",
          "x", 0, "AC");
    slice("MODIFIED", "y", 2, "B");
    commit();
    expect_request(ACTION_UPDATE, "x");
}

/* A shadow compares a Service's slices again only if this version has changed. */
TEST(a_change_to_a_live_slice_changes_the_version_of_its_group)
{
    uint64_t version;

    begin("A", "");
    version = store.items->group->version;
    slice("MODIFIED", "x", 2, "AB");
    commit();
    assert_int_not_equal(store.items->group->version, version);
}

TEST(a_conflict_needs_no_read_if_the_watch_has_brought_the_edit)
{
    struct write_task *task;

    begin("A", "");
    slice("APPLY", "x", 0, "AB");
    commit();
    task = expect_request(ACTION_UPDATE, "x");
    slice("MODIFIED", "x", 2, "AC");
    commit();
    reply(task, 409, 0);
    reply(expect_request(ACTION_UPDATE, "x"), 409, 0);
    expect_request(ACTION_READ, "x");
}

TEST(after_a_relist_an_awaited_event_is_replaced_by_a_read)
{
    begin("A", "");
    slice("APPLY", "x", 0, "AB");
    commit();
    reply(expect_request(ACTION_UPDATE, "x"), 200, 2);
    assert_nothing_to_send();
    feed("{'type':'RELIST'}");
    feed("{'type':'SYNCED'}");
    commit();
    expect_request(ACTION_READ, "x");
}

TEST(an_endpoint_arrives_in_its_new_slice_before_it_leaves_the_old)
{
    struct write_task *task;

    begin("AB", "C");
    slice("APPLY", "x", 0, "A");
    slice("APPLY", "y", 0, "CB");
    commit();
    task = expect_request(ACTION_UPDATE, "y");
    assert_nothing_to_send();
    reply(task, 200, 2);
    expect_request(ACTION_UPDATE, "x");
}

TEST(slices_that_swap_endpoints_get_a_write_that_lists_both)
{
    struct write_task *task;

    begin("A", "B");
    slice("APPLY", "x", 0, "B");
    slice("APPLY", "y", 0, "A");
    commit();
    task = expect_request(ACTION_UPDATE, "x");
    assert_true(task->sent_bridge);
    assert_int_equal(manifest_endpoints(&task->sending)->ready, 2);
}

TEST(under_demote_first_nothing_is_promoted_until_the_demotion_is_written)
{
    struct write_task *task;

    begin("a", "B");
    slice("APPLY','demoteFirst':true,'note':'", "x", 0, "A");
    slice("APPLY','demoteFirst':true,'note':'", "y", 0, "b");
    commit();
    task = expect_request(ACTION_UPDATE, "y");
    assert_nothing_to_send();
    reply(task, 200, 2);
    expect_request(ACTION_UPDATE, "x");
}

TEST(whole_numbers_are_compared_to_the_last_digit)
{
    begin("", "");
    feed("{'type':'ADDED','object':{'apiVersion':'a/"
         "v1','kind':'Thing','metadata':{'name':'t','uid':'u','resourceVersion':'1'},'spec':{'n':"
         "9007199254740992}}}");
    feed("{'type':'APPLY','object':{'apiVersion':'a/"
         "v1','kind':'Thing','metadata':{'name':'t'},'spec':{'n':9007199254740993}}}");
    commit();
    assert_non_null(strstr(expect_request(ACTION_UPDATE, "t")->sending.frame, "9007199254740993"));
}

static void thing(const char *type, const char *spec)
{
    feed(scratch_printf("{'type':'%s','object':{'apiVersion':'a/v1','kind':'Thing','metadata':{"
                        "'name':'t','uid':'u','resourceVersion':'1'},'spec':%s}}",
                        type, spec));
    commit();
}

TEST(members_are_compared_by_name_whatever_their_order)
{
    begin("", "");
    thing("ADDED", "{'a':1,'b':2}");
    thing("APPLY", "{'b':2,'a':1}");
    assert_nothing_to_send();
    thing("APPLY", "{'b':1,'a':2}");
    expect_request(ACTION_UPDATE, "t");
}

/* The slice x with one endpoint. The members go into the record, and the notes are annotations. */
static void noted_slice(const char *members, int version, int address, const char *notes)
{
    feed(scratch_printf("{%s,'object':{'apiVersion':'discovery.k8s.io/v1','kind':'EndpointSlice',"
                        "'metadata':{'name':'x',%s'annotations':{%s},'labels':{"
                        "'kubernetes.io/service-name':'web'}},'endpoints':[{'addresses':["
                        "'192.0.2.%d'],'conditions':{'ready':true}}]}}",
                        members,
                        version ? scratch_printf("'uid':'u','resourceVersion':'%d',", version) : "",
                        notes, address));
    commit();
}

static void decide(int address, const char *basis)
{
    noted_slice(scratch_printf("'type':'APPLY','unset':['none'],'basis':'%s'", basis), 0, address,
                "");
}

static void see_decision(int version, int address, const char *stamp)
{
    noted_slice("'type':'MODIFIED'", version, address,
                scratch_printf("'" ANNOTATION_DECISION "':'%s'", stamp));
}

static void assert_stamped(const struct write_task *task, const char *stamp)
{
    const cJSON *metadata = json_tree(manifest_metadata(&task->sending));

    assert_string_equal(json_text(json_get(metadata, "annotations"), ANNOTATION_DECISION), stamp);
}

TEST(a_decision_is_not_written_over_a_newer_one_until_it_is_restated)
{
    begin("A", "");
    see_decision(2, 1, "7 b");
    decide(2, "6 a");
    assert_nothing_to_send();
    assert_int_equal(queue.counts[TASK_SUPERSEDED], 1);
    decide(2, "7 a");
    assert_stamped(expect_request(ACTION_UPDATE, "x"), "8 a");
}

TEST(a_decision_is_written_over_an_earlier_one_of_its_own_series)
{
    begin("A", "");
    see_decision(2, 1, "7 a");
    decide(2, "3 a");
    assert_stamped(expect_request(ACTION_UPDATE, "x"), "8 a");
}

TEST(a_newer_decision_is_noted_even_if_the_same_change_builds_on_it)
{
    begin("A", "");
    decide(2, "3 a");
    now_ms += 1000;
    see_decision(2, 2, "4 a");
    see_decision(3, 1, "3 b");
    assert_int_equal(store.newer_decision_ms, 0);
    feed("{'type':'MODIFIED','object':{'apiVersion':'discovery.k8s.io/v1','kind':'EndpointSlice',"
         "'metadata':{'name':'x','uid':'u','resourceVersion':'4','annotations':{"
         "'" ANNOTATION_DECISION "':'5 b'}}}}");
    decide(2, "5 c");
    assert_int_equal(store.newer_decision_ms, now_ms);
}

TEST(a_write_that_lost_to_a_newer_decision_is_not_tried_again)
{
    struct write_task *task;

    begin("A", "");
    decide(2, "0 a");
    task = expect_request(ACTION_UPDATE, "x");
    see_decision(2, 3, "1 b");
    reply(task, 409, 0);
    ratelimit_release_due(&limit, now_ms += 60000);
    assert_nothing_to_send();
}

TEST(a_promotion_waits_for_a_demotion_that_is_superseded)
{
    begin("A", "b");
    see_decision(2, 1, "7 b");
    slice("APPLY','demoteFirst':true,'basis':'6 a", "x", 0, "a");
    slice("APPLY','demoteFirst':true,'basis':'6 a", "y", 0, "B");
    commit();
    assert_nothing_to_send();
}

TEST(creates_and_partial_writes_are_stamped_too)
{
    struct write_task *task;

    begin("A", "B");
    slice("APPLY','basis':'4 a", "x", 0, "B");
    slice("APPLY','basis':'4 a", "y", 0, "A");
    commit();
    task = expect_request(ACTION_UPDATE, "x");
    assert_true(task->sent_bridge);
    assert_stamped(task, "5 a");
    begin("", "");
    slice("APPLY','basis':'4 a", "z", 0, "C");
    commit();
    reply(expect_request(ACTION_READ, "z"), 200, 1);
    slice("DELETED", "z", 2, "");
    commit();
    assert_stamped(expect_request(ACTION_CREATE, "z"), "5 a");
}

TEST(a_new_basis_causes_no_write_and_ends_no_wait)
{
    struct write_task *task;

    begin("A", "");
    decide(2, "0 a");
    task = expect_request(ACTION_UPDATE, "x");
    reply(task, 422, 0);
    decide(2, "1 a");
    assert_int_equal(task->state, TASK_BACKING_OFF);
    reply(expect_request(ACTION_UPDATE, "x"), 200, 2); /* the reply lacks the wanted label */
    assert_nothing_to_send();
    decide(2, "2 a");
    assert_null(store.items->task);
    assert_int_equal(store.items->repairs, 0);
}

static void stand_by(void)
{
    struct write_step step;

    while (workqueue_next(&queue, true, &step))
        workqueue_move(&queue, step.task, TASK_STANDBY);
}

TEST(a_standby_holds_a_failover_only_if_its_newest_decision_makes_an_endpoint_ready)
{
    begin("Ab", "");
    slice("APPLY", "x", 0, "aB");
    commit();
    stand_by();
    assert_null(workqueue_failovers(&queue)[0]);
    slice("APPLY','basis':'1 a", "x", 0, "ab");
    commit();
    stand_by();
    assert_null(workqueue_failovers(&queue)[0]);
    decide(2, "1 a");
    stand_by();
    assert_string_equal(workqueue_failovers(&queue)[0], "default/web");
    see_decision(2, 3, "2 b");
    stand_by();
    assert_null(workqueue_failovers(&queue)[0]);
}

static bool next_is_fenced(void)
{
    struct write_step step;

    commit();
    assert_true(workqueue_next(&queue, true, &step));
    return step_is_fenced(&step);
}

TEST(only_a_stamped_update_of_a_sole_slice_is_safe_beside_a_new_leader)
{
    begin("A", "");
    decide(2, "1 a");
    assert_false(next_is_fenced());
    slice("RELEASE", "y", 0, "");
    slice("APPLY','basis':'1 a", "x", 0, "A");
    commit();
    stand_by();
    decide(2, "1 a");
    assert_true(next_is_fenced());
    slice("APPLY", "x", 0, "C");
    assert_false(next_is_fenced());
    slice("REMOVE", "x", 0, "");
    assert_false(next_is_fenced());
}

static void memory_lease(const char *type, int number, const char *memory)
{
    feed(scratch_printf("{'type':'%s','object':{'apiVersion':'coordination.k8s.io/v1','kind':"
                        "'Lease','metadata':{'namespace':'own','name':'primary.a.db%d','uid':'u',"
                        "'resourceVersion':'1','labels':{'" LABEL_REMEMBERS "':'primary'},"
                        "'annotations':{'" ANNOTATION_MEMORY "':'%s'}}}}",
                        type, number, memory));
}

TEST(the_memory_causes_a_write_of_a_lease_but_not_of_a_slice)
{
    begin("A", "");
    see_decision(2, 1, "7 b");
    noted_slice("'type':'APPLY','basis':'7 a'", 0, 1, "'" ANNOTATION_MEMORY "':'new'");
    assert_nothing_to_send();
    memory_lease("ADDED", 0, "old");
    memory_lease("APPLY", 0, "new");
    commit();
    expect_request(ACTION_UPDATE, "primary.a.db0");
}

enum { CONCURRENCY = 8 };

static bool has_room_for(const struct write_task *task)
{
    return slots_admit(&queue, CONCURRENCY, task, now_ms);
}

static void want_notes(const char *namespace, int count)
{
    for (int i = 0; i < count; i++)
        feed(scratch_printf("{'type':'APPLY','object':{'apiVersion':'v1','kind':'ConfigMap',"
                            "'metadata':{'namespace':'%s','name':'n%d'}}}",
                            namespace, i));
    commit();
}

/* Sends all that may go now, and returns the first letter of each one's namespace. */
static const char *send_all(void)
{
    struct buf sent = { 0 }, body = { 0 };
    struct write_step step;
    bool fights;

    queue.admits = has_room_for;
    workqueue_resume(&queue, TASK_HELD);
    while (slots_free_at_ms(&queue, CONCURRENCY, now_ms) <= now_ms &&
           workqueue_next(&queue, false, &step)) {
        assert_true(attempt_is_due(&limit, &step, now_ms, &fights));
        attempt_begin(&limit, &step, &body);
        buf_add_char(&sent, *step.task->item->id.namespace);
    }
    buf_free(&body);
    return buf_to_scratch(&sent);
}

TEST(namespaces_that_hang_fill_only_their_own_slots)
{
    begin("", "");
    want_notes("a", 100);
    want_notes("b", 100);
    assert_int_equal(strlen(send_all()), CONCURRENCY);
    want_notes("quiet", 1);
    assert_string_equal(send_all(), "");
    now_ms += OVERDUE_MS;
    assert_int_equal(*send_all(), 'q');
    for (int i = 0; i < 20; i++, now_ms += OVERDUE_MS)
        send_all();
    assert_int_equal(queue.counts[TASK_SENT], 2 * 4 * CONCURRENCY + 1);
    want_notes("late", 1);
    assert_string_equal(send_all(), "l");
}

TEST(a_slot_comes_free_when_the_oldest_request_is_overdue)
{
    const int64_t first_sent_ms = now_ms;

    begin("", "");
    want_notes("a", 1);
    send_all();
    now_ms += 10;
    want_notes("b", CONCURRENCY);
    assert_int_equal(strlen(send_all()), CONCURRENCY - 1);
    assert_int_equal(slots_free_at_ms(&queue, CONCURRENCY, now_ms), first_sent_ms + OVERDUE_MS);
}

TEST(memory_leases_go_last_and_take_no_slot_from_other_objects)
{
    begin("", "");
    for (int i = 0; i < 100; i++)
        memory_lease("APPLY", i, "new");
    want_notes("a", 2);
    assert_string_equal(send_all(), "aaoooo");
    want_notes("own", 100);
    assert_int_equal(strlen(send_all()), CONCURRENCY - 2);
    assert_int_equal(queue.sent[LANE_MEMORY], MAX_MEMORY_REQUESTS);
}

TEST(a_memory_lease_that_is_throttled_pauses_no_other_write)
{
    begin("", "");
    memory_lease("APPLY", 0, "new");
    commit();
    reply(expect_request(ACTION_READ, "primary.a.db0"), 429, 0);
    assert_true(limit.paused_until_ms <= now_ms);
}

TEST(a_request_that_hangs_until_its_timeout_pauses_no_other)
{
    struct write_task *task;

    begin("", "");
    want_notes("a", 1);
    task = expect_request(ACTION_READ, "n0");
    now_ms += 15000;
    reply(task, 0, 0);
    assert_true(limit.paused_until_ms <= now_ms);
    assert_true(task->has_hung);
}

TEST(one_retry_does_not_queue_behind_the_refusals_of_another_namespace)
{
    struct write_step step;
    struct write_task *task;
    bool is_due = false;

    begin("", "");
    want_notes("a", 500);
    want_notes("quiet", 1);
    while ((task = queue.lists[TASK_READY])) {
        task->rate_limited = true;
        ratelimit_back_off(&limit, task, now_ms + 1);
    }
    ratelimit_release_due(&limit, now_ms += 2000);
    assert_int_equal(queue.counts[TASK_READY], 50);
    while (workqueue_next(&queue, false, &step)) {
        is_due = is_due || *step.task->item->id.namespace == 'q';
        workqueue_move(&queue, step.task, TASK_STANDBY);
    }
    assert_true(is_due);
}

static struct event_queue events = EVENT_QUEUE_EMPTY;

static bool offer_event(const char *namespace, const char *name, const char *reason)
{
    const struct identity id = object_named(KIND_SERVICE, namespace, name, NULL);
    const bool admitted = event_queue_admit(&events, &id, reason, 1000);

    if (admitted)
        event_queue_add(&events, &id, xstrdup(name));
    return admitted;
}

static struct event_lane *expect_event(const char *name)
{
    struct event_lane *lane;
    char *body = event_queue_next(&events, &lane);

    assert_true(span_starts_with(span_of(body), name));
    free(body);
    return lane;
}

TEST(a_flood_of_events_loses_no_other_namespace_service_or_reason_its_own)
{
    struct event_lane *noisy;

    for (int i = 0; i < 10000; i++)
        offer_event("noisy", scratch_printf("flapper%d", i % 100), "TargetNotReady");
    assert_false(offer_event("noisy", "flapper1", "TargetNotReady"));
    assert_true(offer_event("noisy", "flapper1", "AllTargetsDown"));
    assert_true(offer_event("noisy", "sibling", "TargetNotReady"));
    assert_true(offer_event("quiet", "db", "TargetNotReady"));
    noisy = expect_event("flapper");
    assert_int_equal(event_queue_sent(&events, expect_event("db"), true), 0);
    assert_null(events.waiting);
    assert_int_equal(event_queue_sent(&events, noisy, false), 0);
    assert_int_equal(event_queue_sent(&events, expect_event(""), false), 500);
    assert_null(events.lanes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_late_event_for_our_earlier_write_is_ignored_but_an_edit_is_repaired),
        cmocka_unit_test(a_write_with_no_reply_is_followed_by_a_read),
        cmocka_unit_test(the_wait_after_a_conflict_ends_when_the_watch_brings_the_edit),
        cmocka_unit_test(the_wait_after_a_rejection_ends_when_the_desired_state_changes),
        cmocka_unit_test(a_run_that_is_ending_gives_up_on_a_write_after_a_fixed_number_of_attempts),
        cmocka_unit_test(a_write_goes_ahead_when_the_object_that_it_follows_turns_out_to_need_none),
        cmocka_unit_test(a_change_to_a_live_slice_changes_the_version_of_its_group),
        cmocka_unit_test(a_conflict_needs_no_read_if_the_watch_has_brought_the_edit),
        cmocka_unit_test(after_a_relist_an_awaited_event_is_replaced_by_a_read),
        cmocka_unit_test(an_endpoint_arrives_in_its_new_slice_before_it_leaves_the_old),
        cmocka_unit_test(slices_that_swap_endpoints_get_a_write_that_lists_both),
        cmocka_unit_test(under_demote_first_nothing_is_promoted_until_the_demotion_is_written),
        cmocka_unit_test(whole_numbers_are_compared_to_the_last_digit),
        cmocka_unit_test(members_are_compared_by_name_whatever_their_order),
        cmocka_unit_test(a_decision_is_not_written_over_a_newer_one_until_it_is_restated),
        cmocka_unit_test(a_decision_is_written_over_an_earlier_one_of_its_own_series),
        cmocka_unit_test(a_newer_decision_is_noted_even_if_the_same_change_builds_on_it),
        cmocka_unit_test(a_write_that_lost_to_a_newer_decision_is_not_tried_again),
        cmocka_unit_test(a_promotion_waits_for_a_demotion_that_is_superseded),
        cmocka_unit_test(creates_and_partial_writes_are_stamped_too),
        cmocka_unit_test(a_new_basis_causes_no_write_and_ends_no_wait),
        cmocka_unit_test(
            a_standby_holds_a_failover_only_if_its_newest_decision_makes_an_endpoint_ready),
        cmocka_unit_test(only_a_stamped_update_of_a_sole_slice_is_safe_beside_a_new_leader),
        cmocka_unit_test(the_memory_causes_a_write_of_a_lease_but_not_of_a_slice),
        cmocka_unit_test(namespaces_that_hang_fill_only_their_own_slots),
        cmocka_unit_test(a_slot_comes_free_when_the_oldest_request_is_overdue),
        cmocka_unit_test(memory_leases_go_last_and_take_no_slot_from_other_objects),
        cmocka_unit_test(a_memory_lease_that_is_throttled_pauses_no_other_write),
        cmocka_unit_test(a_request_that_hangs_until_its_timeout_pauses_no_other),
        cmocka_unit_test(one_retry_does_not_queue_behind_the_refusals_of_another_namespace),
        cmocka_unit_test(a_flood_of_events_loses_no_other_namespace_service_or_reason_its_own),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
