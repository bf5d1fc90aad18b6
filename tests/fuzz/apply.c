/* k8s-apply's ledger, order and plans, against a server that fails and dawdles; and its Lease. */
#include "apply/changelog.h"
#include "apply/election.h"
#include "apply/losses.h"
#include "apply/meaning.h"
#include "apply/pulse.h"
#include "fuzz.h"

enum { MOST_STEPS = 1000 };

static struct ledger ledger;
static struct agenda agenda;
static struct losses losses;
static struct verdicts verdicts;
static unsigned version, dice;

static void touched(struct item *item, bool want_changed)
{
    if (want_changed)
        losses_count_want(&losses, item);
    agenda_touch(&agenda, item, want_changed);
}

static void check_request(const struct step *step, struct span body)
{
    const struct item *item = step->task->item;
    const cJSON *json = json_parse(body, NULL);

    REQUIRE(step->action == ACTION_READ || cJSON_IsObject(json));
    if (step->action == ACTION_UPDATE)
        REQUIRE(json_filled(json_get(json, "metadata"), "resourceVersion"));
    if (step->action == ACTION_DELETE) {
        REQUIRE(item->want.kind == WANT_REMOVE || item->want.kind == WANT_WITHDRAW);
        REQUIRE(json_filled(json_get(json, "preconditions"), "uid"));
    }
}

static struct live reply_to(const struct step *step, struct span sent)
{
    const struct item *item = step->task->item;
    struct buf reply = { 0 };
    struct live live;
    struct doc doc;

    if (step->action == ACTION_DELETE || (step->action == ACTION_READ && rand_r(&dice) % 2))
        return (struct live){ .presence = LIVE_ABSENT, .uid = xstrdup(item->live.uid) };
    buf_printf(&reply, "{\"metadata\":{\"uid\":\"u\",\"resourceVersion\":\"%u\"", ++version);
    json_put_string(&reply, "name", item->id.name);
    buf_add(&reply, "}}");
    doc = item_doc(item, sent);
    REQUIRE(span_equal(doc_text(&doc), sent));
    live = plan_outcome(item, step->action, &doc, span_of(buf_to_scratch(&reply)));
    doc_clear(&doc);
    return live;
}

/* One write in four is lost, and is tried again only after the next record. */
static void serve(const struct step *step)
{
    struct item *item = step->task->item;
    struct buf body = { 0 };

    free(changelog_line(step, &verdicts));
    plan_body(item, step->action, step->wanted, &body);
    check_request(step, buf_span(&body));
    item->seen_since_sent = false;
    if (rand_r(&dice) % 4 == 0) {
        item->doubtful = true;
        step->task->failures++;
        agenda_move(&agenda, step->task, TASK_RESTING);
    } else {
        const struct live live = reply_to(step, buf_span(&body));

        REQUIRE(live.presence != LIVE_UNKNOWN);
        item_take_reply(item, live);
        item->satisfied =
            step->action != ACTION_READ && step->action != ACTION_DELETE && !step->in_part;
        agenda_move(&agenda, step->task, step->in_part ? TASK_RESTING : TASK_READY);
    }
    agenda_wake_dependants(&agenda, step->task);
    buf_free(&body);
}

static void pump(void)
{
    struct step step;

    agenda.round++;
    agenda_resume(&agenda, TASK_RESTING);
    for (int steps = 0; agenda_next(&agenda, false, &step); steps++) {
        REQUIRE(steps < MOST_STEPS);
        if (step.task->item->kin)
            meaning_compare(step.task->item->kin);
        serve(&step);
    }
}

static void tear_down(struct pulse *pulse)
{
    ledger_wind_down(&ledger, false);
    for (struct item *item = ledger.items, *next; item; item = next) {
        next = item->hh.next;
        want_clear(&item->want);
        kin_leave(&agenda.kins, item);
        if (item->task)
            agenda_finish(&agenda, item->task);
    }
    ledger_free(&ledger);
    for (size_t i = 0; i < pulse->outcomes; i++)
        free(pulse->probes[i].outcome);
}

/* The verdicts are kept from one input to the next, as they have no need of a way to be freed. */
void fuzz_ledger(struct span input)
{
    struct pulse pulse = { 0 };
    struct record record;
    struct error err;

    ledger = (struct ledger){ .touched = touched };
    agenda = (struct agenda){ .ledger = &ledger };
    losses = (struct losses){ 0 };
    version = 0;
    dice = (unsigned)input.len;
    for (bool ok = true; ok && fuzz_record(&input, &record);) {
        const struct scratch_mark mark = scratch_mark();
        const int change = verdicts_take(&verdicts, &record);

        pulse_take(&pulse, &record, 1000);
        ok = ledger_take(&ledger, &record, &err);
        losses_check(&losses, verdicts.healthy, change, 1000);
        pump();
        scratch_release(mark);
    }
    ledger_wind_down(&ledger, true);
    pump();
    tear_down(&pulse);
}

/* Each line is the Lease as read one second later. */
void fuzz_lease(struct span input)
{
    struct election election = { "default", "endpipe", "us", .duration_ms = 15000 };
    struct span line;

    for (int64_t now_ms = 1000; fuzz_line(&input, &line); now_ms += 1000) {
        if (cJSON_IsObject(json_parse(line, NULL)))
            election_see(&election, line, now_ms);
        else
            election_see_none(&election);
        if (election_is_open(&election, now_ms))
            REQUIRE(json_parse(span_of(election_claim(&election, now_ms)), NULL));
        if (election.lease && election_names_us(&election))
            REQUIRE(json_parse(span_of(election_resignation(&election, now_ms)), NULL));
    }
    free(election.lease);
    free(election.holder);
}
