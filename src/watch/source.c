#include "source.h"

#include <inttypes.h>

#include "backoff.h"
#include "bounds.h"
#include "clock.h"
#include "kube.h"
#include "loop.h"
#include "mem.h"
#include "stage.h"
#include "view.h"

enum {
    /* The server ends each watch on time, so one that outlasts this by the grace is dead. */
    WATCH_S = 30,
    WATCH_GRACE_S = 8,
    PAGE_TIMEOUT_MS = 40000,
    HEALTHY_WATCH_MS = 1000,
    PATIENCE = 6, /* failures before giving up, where that is allowed: about three seconds */
};

enum step { STEP_DISCOVER, STEP_LIST, STEP_WATCH };

struct source {
    struct resource *resource;
    struct view view;
    struct kube_call call;
    struct timer timer;
    struct lines lines;
    enum step step;
    enum watch_step verdict; /* on the watch that is running */
    struct error problem;    /* behind the verdict */
    bool listed;             /* at least once */
    bool opened;             /* the server accepted the watch that is running */
    bool in_gap;
    unsigned failures, refusals;
    char *complaint; /* the last one printed */
    int64_t sent_ms, contact_ms, listed_ms;
};

static const struct watch_settings *settings;
static struct source *sources;
static size_t source_count;
static bool synced_once; /* the first SYNCED has been printed */
static bool relisting;   /* a RELIST awaits its SYNCED */

static void put_note(const struct source *source, enum record_type type, const char *reason)
{
    struct buf *out = stage_out();

    record_open_now(out, type);
    resource_put(source->resource, out);
    if (type == RECORD_GAP)
        json_put_string(out, "since",
                        time_format(clock_wall_ms() - (clock_now_ms() - source->contact_ms)));
    json_put_string(out, "reason", reason);
    record_close(out);
}

/* After the first time, a listing that keeps failing holds up no other: its GAP says so. */
static bool is_awaited(const struct source *source)
{
    return !source->listed || (source->step == STEP_LIST && source->call.busy && !source->refusals);
}

static void sync_if_whole(void)
{
    if (synced_once && !relisting)
        return;
    for (size_t i = 0; i < source_count; i++)
        if (is_awaited(&sources[i]))
            return;
    record_open_now(stage_out(), RECORD_SYNCED);
    record_close(stage_out());
    synced_once = true;
    relisting = false;
    if (settings->once)
        stage_end(&(struct ending){ .status = EXIT_DONE, .stage = diag_program() });
}

static bool take_bytes(struct kube_call *call, struct span bytes);

static void send_get(struct source *source, struct buf *path, int64_t timeout_ms)
{
    source->call.data = source->step == STEP_WATCH ? take_bytes : NULL;
    source->sent_ms = clock_now_ms();
    kube_send(&source->call, &(struct kube_request){ .method = "GET",
                                                     .path = buf_to_scratch(path),
                                                     .timeout_ms = timeout_ms });
}

static void ask_for_page(struct source *source)
{
    struct buf path = { 0 };

    resource_add_path(source->resource, &path);
    buf_printf(&path, "limit=%" PRId64, settings->page_size);
    if (source->view.next_page) {
        buf_add(&path, "&continue=");
        buf_add_url(&path, source->view.next_page);
    }
    send_get(source, &path, PAGE_TIMEOUT_MS);
}

static void ask_for_events(struct source *source)
{
    struct buf path = { 0 };

    resource_add_path(source->resource, &path);
    buf_printf(&path,
               "watch=true&allowWatchBookmarks=true&timeoutSeconds=%d&resourceVersion=", WATCH_S);
    buf_add_url(&path, source->view.resource_version);
    lines_free(&source->lines);
    source->verdict = WATCH_GOES_ON;
    source->opened = false;
    send_get(source, &path, (int64_t)(WATCH_S + WATCH_GRACE_S) * 1000);
}

static void proceed(struct timer *timer)
{
    struct source *source = OWNER_OF(timer, struct source, timer);
    struct buf path = { 0 };

    if (source->step == STEP_DISCOVER) {
        path_add_api(&path, source->resource->api_version);
        send_get(source, &path, PAGE_TIMEOUT_MS);
    } else if (source->step == STEP_WATCH) {
        ask_for_events(source);
    } else if (source->view.next_page) {
        ask_for_page(source);
    } else {
        view_begin_listing(&source->view, source->listed);
        ask_for_page(source);
    }
}

static bool is_refusal(const struct kube_reply *reply)
{
    return reply->misconfigured || (reply->status >= 400 && reply->status <= 405);
}

static void open_gap(struct source *source, const char *reason)
{
    if (source->listed && !source->in_gap)
        put_note(source, RECORD_GAP, reason);
    source->in_gap = source->listed;
}

static void close_gap(struct source *source)
{
    if (source->in_gap)
        put_note(source, RECORD_RESUMED, NULL);
    if (source->complaint)
        diag_warn("%s: in touch again", resource_title(source->resource));
    text_replace(&source->complaint, NULL);
    source->in_gap = false;
}

static void retry(struct source *source, int64_t least_ms)
{
    const int64_t delay_ms = backoff_ms(++source->failures, BACKOFF_SERVER_MS);

    timer_start(&source->timer, delay_ms > least_ms ? delay_ms : least_ms);
    sync_if_whole();
}

/* Before the first SYNCED a lasting refusal is a mistake in the set-up. A server that has just
 * started also refuses for a moment, and after SYNCED anything may be put right while we wait. */
static void fail(struct source *source, const struct kube_reply *reply, const char *reason)
{
    static const char *const verbs[] = { "look up", "list", "watch" };
    const char *what =
        scratch_printf("%s %s", verbs[source->step], resource_title(source->resource));
    const char *sort = scratch_printf("%ld", reply->status);

    source->refusals = is_refusal(reply) ? source->refusals + 1 : 0;
    if (!synced_once && source->refusals >= PATIENCE)
        diag_die(EXIT_CONFIG, "%s: %s", what, reason);
    if (settings->once && source->failures >= PATIENCE)
        diag_die(EXIT_TEMPORARY, "%s: %s", what, reason);
    if ((synced_once || !source->refusals) && text_replace(&source->complaint, sort))
        diag_warn("%s: %s; trying again", what, reason);
    open_gap(source, reason);
    retry(source, reply->retry_after_ms);
}

static void expire(struct source *source, const char *reason)
{
    open_gap(source, reason);
    source->step = STEP_LIST;
    text_replace(&source->view.next_page, NULL);
    retry(source, 0);
}

static void discovered(struct source *source, const struct kube_reply *reply)
{
    struct discovered found;

    if (!kube_ok(reply)) {
        fail(source, reply, kube_explain(reply));
        return;
    }
    if (!discovery_find(json_parse(reply->body, NULL), source->resource->name, &found)) {
        fail(source, &(struct kube_reply){ .status = 404 },
             scratch_printf("%s has no such resource", source->resource->api_version));
        return;
    }
    resource_discovered(source->resource, &found);
    source->step = STEP_LIST;
    proceed(&source->timer);
}

static void end_listing(struct source *source)
{
    if (source->listed) {
        put_note(source, RECORD_RELIST, NULL);
        relisting = true;
    }
    view_end_listing(&source->view);
    close_gap(source);
    source->listed = true;
    source->listed_ms = clock_now_ms();
    source->step = STEP_WATCH;
    sync_if_whole();
}

static void page_came(struct source *source, const struct kube_reply *reply)
{
    struct error err;

    if (reply->status == 410) {
        expire(source, kube_explain(reply));
    } else if (!kube_ok(reply)) {
        /* Only a busy server is asked for the same page again; any other may have changed. */
        if (reply->status != 429)
            text_replace(&source->view.next_page, NULL);
        fail(source, reply, kube_explain(reply));
    } else if (!view_take_page(&source->view, reply->body, &err)) {
        text_replace(&source->view.next_page, NULL);
        fail(source, reply, err.text);
    } else {
        source->refusals = 0;
        if (!source->view.next_page)
            end_listing(source);
        if (source->step == STEP_LIST || !settings->once)
            proceed(&source->timer);
    }
}

static bool take_bytes(struct kube_call *call, struct span bytes)
{
    struct source *source = OWNER_OF(call, struct source, call);
    struct span line;

    source->opened = true;
    source->refusals = 0;
    source->contact_ms = clock_now_ms();
    close_gap(source);
    lines_feed(&source->lines, bytes);
    while (source->verdict == WATCH_GOES_ON && lines_next(&source->lines, &line)) {
        const struct scratch_mark mark = scratch_mark();

        source->verdict = view_take_event(&source->view, line, &source->problem);
        if (source->verdict == WATCH_GOES_ON)
            source->failures = 0;
        scratch_release(mark);
    }
    if (lines_rest(&source->lines).len > MAX_LINE_BYTES) {
        source->verdict = WATCH_EXPIRED;
        error_set(&source->problem, "an event is longer than %d MiB", MAX_LINE_BYTES >> 20);
    }
    stage_flush_if_full();
    return source->verdict == WATCH_GOES_ON;
}

static void watch_ended(struct source *source, const struct kube_reply *reply)
{
    const int64_t now_ms = clock_now_ms();
    const bool lasted = source->opened && now_ms - source->sent_ms >= HEALTHY_WATCH_MS;

    if (lasted)
        source->failures = 0;
    if (source->verdict == WATCH_EXPIRED || reply->status == 410) {
        expire(source, reply->status == 410 ? kube_explain(reply) : source->problem.text);
    } else if (source->verdict == WATCH_FAILED) {
        fail(source, reply, source->problem.text);
    } else if (!kube_ok(reply)) {
        fail(source, reply, kube_explain(reply));
        /* A server that was away may be back with an older store, and would then accept our
         * resourceVersion and stay silent. A mere broken connection is resumed. */
        if (!source->opened && (reply->status == 0 || reply->status >= 500))
            source->step = STEP_LIST;
    } else if (!lasted) {
        retry(source, 0);
    } else {
        if (settings->relist_ms && now_ms - source->listed_ms >= settings->relist_ms)
            source->step = STEP_LIST;
        proceed(&source->timer);
    }
}

static void reply_came(struct kube_call *call, const struct kube_reply *reply)
{
    struct source *source = OWNER_OF(call, struct source, call);

    if (source->step == STEP_DISCOVER)
        discovered(source, reply);
    else if (source->step == STEP_LIST)
        page_came(source, reply);
    else
        watch_ended(source, reply);
    if (kube_ok(reply))
        source->contact_ms = clock_now_ms();
}

void sources_start(const struct resources *resources, const struct watch_settings *given)
{
    settings = given;
    source_count = resources->count;
    sources = xcalloc(source_count, sizeof *sources);
    for (size_t i = 0; i < source_count; i++) {
        struct source *source = &sources[i];

        source->resource = &resources->items[i];
        source->view =
            (struct view){ .resource = source->resource, .raw = settings->raw, .out = stage_out() };
        source->call.done = reply_came;
        source->step = source->resource->kind_name ? STEP_LIST : STEP_DISCOVER;
        source->contact_ms = clock_now_ms();
        timer_init(&source->timer, proceed);
        timer_start(&source->timer, 0);
    }
}

int64_t sources_silent_ms(void)
{
    const int64_t now_ms = clock_now_ms();
    int64_t oldest_ms = now_ms;

    for (size_t i = 0; i < source_count; i++)
        if (sources[i].contact_ms < oldest_ms)
            oldest_ms = sources[i].contact_ms;
    return now_ms - oldest_ms;
}
