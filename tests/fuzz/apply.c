/* k8s-apply's store, order and plans, against a server that fails and dawdles; and its Lease. */
#include "apply/lease/election.h"
#include "apply/observe/changelog.h"
#include "apply/observe/stats.h"
#include "apply/shadow/diff.h"
#include "fuzz.h"

enum { MOST_STEPS = 1000 };

static struct store store;
static struct workqueue workqueue;
static struct ratelimit limit;
static struct liveness liveness;
static struct verdicts verdicts;
static struct stats stats = { &workqueue, &liveness, &verdicts };
static unsigned version, dice;
static int64_t now_ms;

static void touched(struct object_state *item, enum touch touch)
{
    if (touch == TOUCH_WANT)
        observe_desired(item);
    workqueue_add_object(&workqueue, item, touch);
}

static void check_request(const struct write_step *step, struct span body)
{
    const struct object_state *item = step->task->item;
    const cJSON *json = json_parse(body, NULL);

    REQUIRE(step->action == ACTION_READ || cJSON_IsObject(json));
    if (step->action == ACTION_UPDATE)
        REQUIRE(json_filled(json_get(json, "metadata"), "resourceVersion"));
    if (step->action == ACTION_DELETE) {
        REQUIRE(item->want.kind == DESIRED_REMOVE || item->want.kind == DESIRED_WITHDRAW);
        REQUIRE(json_filled(json_get(json, "preconditions"), "uid"));
    }
}

/* One request in three fails, in one of the ways that a server can. */
static struct client_reply reply_to(const struct write_step *step)
{
    static const long failures[] = { 0, 403, 404, 409, 422, 429, 500 };
    struct buf body = { 0 };

    if (rand_r(&dice) % 3 == 0)
        return (struct client_reply){ .status = failures[rand_r(&dice) % COUNT_OF(failures)],
                                      .failure = "lost",
                                      .body = span_of("{\"kind\":\"Status\"}") };
    buf_printf(&body, "{\"metadata\":{\"uid\":\"u\",\"resourceVersion\":\"%u\"", ++version);
    json_put_string(&body, "name", step->task->item->id.name);
    buf_add(&body, "}}");
    return (struct client_reply){ .status = 200, .body = span_of(buf_to_scratch(&body)) };
}

static void serve(const struct write_step *step)
{
    const struct client_reply reply = reply_to(step);
    struct write_task *task = step->task;
    struct buf body = { 0 };
    struct write_report report;

    observe_send(step);
    attempt_begin(&limit, step, &body);
    check_request(step, buf_span(&body));
    REQUIRE(span_equal(manifest_text(&task->sending), buf_span(&body)));
    report = attempt_read_reply(task, &reply);
    attempt_learn(task, &report, reply.body);
    REQUIRE(reply.status != 200 || report.outcome == OUTCOME_OK);
    attempt_end(&limit, task, &report, &reply, now_ms);
    observe_result(&report);
    buf_free(&body);
}

/* What has failed is tried again only after the next record, which comes a second later. */
static void pump(void)
{
    struct write_step step;
    bool fights;

    workqueue.round++;
    ratelimit_release_due(&limit, now_ms += 1000);
    for (int steps = 0; workqueue_next(&workqueue, false, &step); steps++) {
        REQUIRE(steps < MOST_STEPS);
        if (step.task->item->group)
            diff_group(step.task->item->group);
        if (attempt_is_due(&limit, &step, now_ms, &fights))
            serve(&step);
    }
}

static void tear_down(void)
{
    store_wind_down(&store, false);
    for (struct object_state *item = store.items, *next; item; item = next) {
        next = item->hh.next;
        desired_clear(&item->want);
        slice_group_leave(&workqueue.slice_groups, item);
        if (item->task)
            workqueue_finish(&workqueue, item->task);
    }
    store_free(&store);
    verdicts_free(&verdicts);
}

/* The stats are kept from one input to the next, as they have no need of a way to be freed. */
void fuzz_store(struct span input)
{
    static bool is_observed;
    struct record record;
    struct error err;

    store = (struct store){ .touched = touched };
    workqueue = (struct workqueue){ .store = &store };
    limit = (struct ratelimit){ .queue = &workqueue };
    if (!is_observed) {
        observer_add(stats_observer(&stats));
        observer_add(changelog_observer(&verdicts));
        is_observed = true;
    }
    version = 0;
    dice = (unsigned)input.len;
    for (bool ok = true; ok && fuzz_record(&input, &record);) {
        const struct scratch_mark mark = scratch_mark();

        observe_record(&record);
        liveness_update(&liveness, &record, store.stream.synced, now_ms);
        verdicts_update(&verdicts, &record, now_ms);
        ok = store_update(&store, &record, now_ms, &err);
        pump();
        scratch_release(mark);
    }
    store_wind_down(&store, true);
    pump();
    tear_down();
}

/* Each line is the Lease as read one second later. */
void fuzz_lease(struct span input)
{
    struct election election = { "default", "endpipe", "us", .duration_ms = 15000 };
    const struct replica_sight sight = { .blind_since_ms = (int64_t)(input.len % 2) };
    const char *const failovers[] = { input.len % 3 == 0 ? "shop/db" : NULL, NULL };
    const struct fitness fitness = { &sight, &verdicts, 2000, 5000, true, failovers };
    struct span line;
    enum move move = MOVE_NONE;

    for (now_ms = 1000; fuzz_line(&input, &line); now_ms += 1000) {
        if (cJSON_IsObject(json_parse(line, NULL)))
            election_see(&election, move, line, now_ms);
        else
            election_see_none(&election);
        election.led_last = election.led_last || election_names_us(&election);
        move = election_move(&election, &fitness, now_ms);
        if (move != MOVE_NONE)
            REQUIRE(json_parse(span_of(election_draft(&election, move, &fitness, now_ms, now_ms)),
                               NULL));
    }
    election_free(&election);
}
