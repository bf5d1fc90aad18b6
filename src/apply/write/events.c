#include "apply/write/events.h"

#include "base/clock.h"
#include "base/hash.h"
#include "client/client.h"

enum {
    MAX_QUEUED = 1000,
    MAX_MESSAGE_BYTES = 1000,
    TIMEOUT_MS = 5000,
    MAX_SILENCES = 2,
    BURST = 25, /* for each object; then one more for each REFILL_MS */
    REFILL_MS = 10000,
};

struct queued {
    struct queued *prev, *next;
    char *path, *body;
};

/* An object that has had Events lately. */
struct allowance {
    UT_hash_handle hh;
    int64_t full_at_ms; /* when its whole burst is back */
    char key[];
};

static bool suppressed, enabled, complained;
static unsigned silences; /* in a row */
static struct queued *queue;
static size_t queue_length;
static struct allowance *allowances;
static struct client_call call;

const struct opt events_options[] = {
    { "no-events", NULL, "write no Kubernetes Events", .flag = &suppressed },
    { 0 },
};

void events_enable(void)
{
    enabled = true;
}

bool events_idle(void)
{
    return !call.busy;
}

static void forget_rested(int64_t now_ms)
{
    while (allowances && allowances->full_at_ms <= now_ms) {
        struct allowance *oldest = allowances;

        HASH_DEL(allowances, oldest);
        free(oldest);
    }
}

static bool is_allowed(const char *key)
{
    const int64_t now_ms = clock_now_ms();
    struct allowance *allowance;

    forget_rested(now_ms);
    HASH_FIND_STR(allowances, key, allowance);
    if (allowance && allowance->full_at_ms - now_ms > (int64_t)(BURST - 1) * REFILL_MS)
        return false;
    if (allowance) {
        HASH_DEL(allowances, allowance);
    } else {
        allowance = xcalloc(1, sizeof *allowance + strlen(key) + 1);
        stpcpy(allowance->key, key);
    }
    allowance->full_at_ms =
        (allowance->full_at_ms > now_ms ? allowance->full_at_ms : now_ms) + REFILL_MS;
    TABLE_ADD(allowances, allowance->key, allowance);
    return true;
}

static void drop_first(void)
{
    struct queued *event = queue;

    DL_DELETE(queue, event);
    queue_length--;
    free(event->path);
    free(event->body);
    free(event);
}

void events_forget(void)
{
    while (queue)
        drop_first();
}

static void sent(struct client_call *finished, const struct client_reply *reply)
{
    (void)finished;
    if (!client_ok(reply) && !complained)
        diag_warn("write an Event: %s", client_explain(reply));
    complained = !client_ok(reply);
    silences = reply->status == 0 ? silences + 1 : 0;
    if (silences >= MAX_SILENCES)
        events_forget(); /* or a run that is ending would wait for each in turn */
}

void events_turn(bool leads)
{
    if (!queue || call.busy || !leads)
        return;
    call.done = sent;
    client_send(&call, &(struct client_request){ .method = "POST",
                                                 .path = queue->path,
                                                 .body = span_of(queue->body),
                                                 .metadata_only = true,
                                                 .timeout_ms = TIMEOUT_MS });
    drop_first();
}

static void add_event(struct buf *body, const struct identity *subject,
                      const struct event_text *notice)
{
    const char *now = time_format(clock_wall_ms());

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
    json_put_string(body, "message", scratch_printf("%.*s", MAX_MESSAGE_BYTES, notice->message));
    json_put_string(body, "firstTimestamp", now);
    json_put_string(body, "lastTimestamp", now);
    buf_add(body, ",\"count\":1,\"source\":{\"component\":\"endpipe\"}}");
}

void events_send(const struct identity *subject, const struct event_text *notice)
{
    struct buf path = { 0 }, body = { 0 };
    struct queued *event;

    if (!enabled || suppressed || queue_length >= MAX_QUEUED || !is_allowed(object_key(subject)))
        return;
    path_add_collection(&path, "v1", "events",
                        *subject->namespace ? subject->namespace : "default");
    add_event(&body, subject, notice);
    event = xmalloc(sizeof *event);
    *event = (struct queued){ .path = buf_take(&path), .body = buf_take(&body) };
    DL_APPEND(queue, event);
    queue_length++;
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
        diag_warn("%s: %s", object_title(&subject), notice.message);
    events_send(&subject, &notice);
}
