#include "apply/write/events.h"

#include <inttypes.h>

#include "apply/plan/event_queue.h"
#include "apply/plan/slots.h"
#include "apply/report/log.h"
#include "base/clock.h"
#include "base/utf8.h"
#include "client/client.h"
#include "stage/loop.h"

enum { MAX_MESSAGE_BYTES = 1000, TIMEOUT_MS = 5000, MAX_SENDERS = 32, SUMMARY_MS = 10000 };

struct sender {
    struct client_call call;
    struct event_lane *lane;
    int64_t sent_ms;
};

/* The Events of one object that were over a limit, since its last summary. */
struct excess {
    UT_hash_handle hh;
    char *reference, *last_message;
    uint64_t count;
    bool has_warning;
    int64_t since_ms;
    char key[];
};

static bool suppressed, enabled, complained;
static struct event_queue queue = EVENT_QUEUE_EMPTY;
static struct sender senders[MAX_SENDERS];
static struct excess *excesses; /* the oldest first */
static struct timer overdue_timer, summary_timer;
static uint64_t dropped_total;

const struct opt events_options[] = {
    { "no-events", NULL, "write no Kubernetes Events", .flag = &suppressed },
    { 0 },
};

static void add_event(struct buf *body, const struct identity *subject,
                      const struct event_text *notice)
{
    const char *now = time_format(clock_wall_ms());
    char message[MAX_MESSAGE_BYTES + 1];

    utf8_escape(message, sizeof message, notice->message);
    buf_add(body, "{\"apiVersion\":\"v1\",\"kind\":\"Event\",\"metadata\":{");
    json_put_string(body, "generateName", scratch_printf("%.50s-", subject->name));
    json_close(body, '}');
    json_open(body, "involvedObject", '{');
    json_put_string(body, "apiVersion", subject->api_version);
    json_put_string(body, "kind", subject->kind_name);
    json_put_string(body, "namespace", subject->namespace);
    json_put_string(body, "name", subject->name);
    json_put_string(body, "uid", subject->uid);
    json_close(body, '}');
    json_put_string(body, "type", notice->warning ? "Warning" : "Normal");
    json_put_string(body, "reason", notice->reason);
    json_put_string(body, "message", message);
    json_put_string(body, "firstTimestamp", now);
    json_put_string(body, "lastTimestamp", now);
    buf_add(body, ",\"count\":1,\"source\":{\"component\":\"endpipe\"}}");
}

static void enqueue(const struct identity *subject, const struct event_text *notice)
{
    struct buf body = { 0 };

    add_event(&body, subject, notice);
    event_queue_add(&queue, subject, buf_take(&body));
}

static void count_excess(const struct identity *subject, const struct event_text *notice)
{
    const char *key = object_key(subject);
    struct buf reference = { 0 };
    struct excess *excess;

    HASH_FIND_STR(excesses, key, excess);
    if (!excess) {
        excess = xcalloc(1, sizeof *excess + strlen(key) + 1);
        stpcpy(excess->key, key);
        object_put_reference(&reference, NULL, subject);
        excess->reference = buf_take(&reference);
        excess->since_ms = clock_now_ms();
        TABLE_ADD(excesses, excess->key, excess);
    }
    excess->count++;
    excess->has_warning = excess->has_warning || notice->warning;
    text_replace(&excess->last_message, scratch_printf("%.*s", MAX_MESSAGE_BYTES, notice->message));
    dropped_total++;
    if (!timer_running(&summary_timer))
        timer_start(&summary_timer, SUMMARY_MS);
}

static void forget_first_excess(void)
{
    struct excess *excess = excesses;

    HASH_DEL(excesses, excess);
    free(excess->reference);
    free(excess->last_message);
    free(excess);
}

static void summarize(int64_t before_ms)
{
    for (; excesses && excesses->since_ms <= before_ms; forget_first_excess()) {
        const char *message =
            scratch_printf("too many Events: dropped %" PRIu64 ", of which the last said: %s",
                           excesses->count, excesses->last_message);
        struct identity subject;
        struct error err;

        if (!object_identify(span_of(excesses->reference), &subject, &err))
            continue;
        log_about(subject.namespace, subject.name,
                  scratch_printf("%s: %s", object_title(&subject), message));
        if (event_queue_has_room(&queue, &subject))
            enqueue(&subject,
                    &(struct event_text){ excesses->has_warning, "EventsDropped", message });
    }
}

static void summarize_due(struct timer *timer)
{
    const int64_t before_ms = clock_now_ms() - SUMMARY_MS;

    summarize(before_ms);
    if (excesses)
        timer_start(timer, excesses->since_ms - before_ms);
}

static void summarize_all(const struct ending *ending)
{
    (void)ending;
    summarize(INT64_MAX);
}

void events_enable(void)
{
    static const struct observer observer = { .on_exit = summarize_all };

    enabled = !suppressed;
    timer_init(&overdue_timer, NULL);
    timer_init(&summary_timer, summarize_due);
    observer_add(&observer);
}

bool events_idle(void)
{
    for (size_t i = 0; i < MAX_SENDERS; i++)
        if (senders[i].call.busy)
            return false;
    return true;
}

uint64_t events_dropped_total(void)
{
    return dropped_total;
}

void events_forget(void)
{
    event_queue_clear(&queue);
    while (excesses)
        forget_first_excess();
}

static void handle_reply(struct client_call *call, const struct client_reply *reply)
{
    const struct sender *sender = OWNER_OF(call, struct sender, call);

    if (!client_ok(reply) && !complained)
        log_about(sender->lane->namespace, "Events",
                  scratch_printf("write an Event: %s", client_explain(reply)));
    complained = !client_ok(reply);
    dropped_total += !client_ok(reply) + event_queue_sent(&queue, sender->lane, reply->status != 0);
}

/* One Event goes at a time, but an overdue one is not waited for. */
static struct sender *free_sender(int64_t now_ms)
{
    struct sender *idle = NULL;

    for (struct sender *sender = senders; sender < senders + MAX_SENDERS; sender++) {
        if (sender->call.busy && sender->sent_ms + OVERDUE_MS > now_ms)
            return NULL;
        if (!sender->call.busy && !idle)
            idle = sender;
    }
    return idle;
}

static void send_next(struct sender *sender)
{
    char *body = event_queue_next(&queue, &sender->lane);
    struct buf path = { 0 };

    path_add_collection(&path, "v1", "events", sender->lane->namespace);
    sender->call.done = handle_reply;
    sender->sent_ms = clock_now_ms();
    client_send(&sender->call, &(struct client_request){ .method = "POST",
                                                         .path = buf_to_scratch(&path),
                                                         .body = span_of(body),
                                                         .metadata_only = true,
                                                         .timeout_ms = TIMEOUT_MS });
    free(body);
}

void events_turn(bool leads)
{
    struct sender *sender = leads && queue.waiting ? free_sender(clock_now_ms()) : NULL;

    if (sender)
        send_next(sender);
    if (leads && queue.waiting && (sender || !timer_running(&overdue_timer)))
        timer_start(&overdue_timer, OVERDUE_MS + 1);
}

void events_send(const struct identity *subject, const struct event_text *notice)
{
    if (!enabled)
        return;
    if (event_queue_admit(&queue, subject, notice->reason, clock_now_ms()))
        enqueue(subject, notice);
    else
        count_excess(subject, notice);
}

void events_add_record(const struct record *record)
{
    const cJSON *extras = record_extras(record);
    const struct event_text notice = { text_equal(json_string(extras, "severity"), "Warning"),
                                       json_text(extras, "reason"), json_text(extras, "message") };
    struct identity subject;
    struct error err;

    if (!object_identify(record->object, &subject, &err)) {
        diag_warn("EVENT record: %s", err.text);
        return;
    }
    if (notice.warning)
        log_about(subject.namespace, subject.name,
                  scratch_printf("%s: %s", object_title(&subject), notice.message));
    events_send(&subject, &notice);
}
