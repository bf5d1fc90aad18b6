#include "source.h"

#include <inttypes.h>

#include "bounds.h"
#include "clock.h"
#include "listing.h"
#include "loop.h"
#include "mem.h"
#include "nap.h"
#include "progress.h"
#include "setback.h"
#include "stage.h"
#include "view.h"

enum {
    /* The server ends each watch on time, so one that outlasts this by the grace is dead. */
    WATCH_S = 30,
    WATCH_GRACE_S = 8,
    HEALTHY_WATCH_MS = 1000,
};

enum step { STEP_LIST, STEP_WATCH };

struct source {
    struct resource *resource;
    struct view view;
    struct listing listing;
    struct kube_call call; /* the watch */
    struct timer timer;
    struct lines lines;
    struct nap nap;
    enum step step;
    enum watch_step verdict; /* on the watch that is running */
    struct error problem;    /* behind the verdict */
    bool listed, watched;    /* at least once */
    bool opened;             /* the server accepted the watch that is running */
    bool doubtful;           /* it accepted the last one too, only to send an error */
    bool in_gap;
    struct setbacks setbacks;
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
    return !source->listed || (listing_is_running(&source->listing) && !source->setbacks.strikes);
}

static void sync_if_whole(void)
{
    if (synced_once && !relisting)
        return;
    for (size_t i = 0; i < source_count; i++)
        if (is_awaited(&sources[i]))
            return;
    progress_stop();
    record_open_now(stage_out(), RECORD_SYNCED);
    record_close(stage_out());
    synced_once = true;
    relisting = false;
    if (settings->once)
        stage_end(&(struct ending){ .status = EXIT_DONE, .stage = diag_program() });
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
    source->sent_ms = clock_now_ms();
    kube_send(&source->call,
              &(struct kube_request){ .method = "GET",
                                      .path = buf_to_scratch(&path),
                                      .timeout_ms = (int64_t)(WATCH_S + WATCH_GRACE_S) * 1000 });
}

static void proceed(struct timer *timer)
{
    struct source *source = OWNER_OF(timer, struct source, timer);

    if (source->step == STEP_WATCH)
        ask_for_events(source);
    else
        listing_run(&source->listing, source->listed);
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
    source->in_gap = false;
}

static void heard(struct source *source)
{
    source->contact_ms = clock_now_ms();
    if (source->setbacks.strikes)
        setbacks_end(&source->setbacks, resource_title(source->resource));
}

static void retry(struct source *source, int64_t delay_ms)
{
    timer_start(&source->timer, delay_ms);
    sync_if_whole();
}

/* Until a resource has been both listed and watched, a lasting refusal is a mistake in the set-up.
 * After that, anything may be put right while we wait. */
static void fail(struct source *source, const struct kube_reply *reply, const char *reason)
{
    const struct setback setback = {
        .what = scratch_printf("%s %s", source->step == STEP_LIST ? "list" : "watch",
                               resource_title(source->resource)),
        .reply = reply,
        .reason = reason,
        .starting = !source->watched,
        .once = settings->once,
    };
    const int64_t delay_ms = setbacks_add(&source->setbacks, &setback);

    open_gap(source, reason);
    retry(source, delay_ms);
}

static void expire(struct source *source, const char *reason)
{
    open_gap(source, reason);
    source->step = STEP_LIST;
    retry(source, setbacks_delay_ms(&source->setbacks));
}

static void listing_advanced(struct listing *listing)
{
    heard(OWNER_OF(listing, struct source, listing));
}

static void listing_completed(struct listing *listing)
{
    struct source *source = OWNER_OF(listing, struct source, listing);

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
    if (!settings->once)
        ask_for_events(source);
}

static void listing_failed(struct listing *listing, const struct kube_reply *reply,
                           const char *reason)
{
    struct source *source = OWNER_OF(listing, struct source, listing);

    if (reply->status == 410)
        expire(source, reason);
    else
        fail(source, reply, reason);
}

static void watch_works(struct source *source)
{
    source->watched = true;
    source->doubtful = false;
    heard(source);
    close_gap(source);
}

static void take_line(struct source *source, struct span line)
{
    const struct scratch_mark mark = scratch_mark();

    source->verdict = view_take_event(&source->view, line, &source->problem);
    if (source->verdict == WATCH_GOES_ON) {
        source->setbacks.failures = 0;
        watch_works(source);
    }
    scratch_release(mark);
}

static bool take_bytes(struct kube_call *call, struct span bytes)
{
    struct source *source = OWNER_OF(call, struct source, call);
    struct span line;

    if (!source->opened && !source->doubtful)
        watch_works(source);
    source->opened = true;
    if (source->resource->kind == KIND_SLICE)
        nap_after(&source->nap, bytes.len);
    lines_feed(&source->lines, bytes);
    while (source->verdict == WATCH_GOES_ON && lines_next(&source->lines, &line))
        take_line(source, line);
    if (lines_rest(&source->lines).len > MAX_LINE_BYTES) {
        source->verdict = WATCH_EXPIRED;
        error_set(&source->problem, "an event is longer than %d MiB", MAX_LINE_BYTES >> 20);
    }
    stage_flush_if_full();
    return source->verdict == WATCH_GOES_ON;
}

static void watch_ended(struct kube_call *call, const struct kube_reply *reply)
{
    struct source *source = OWNER_OF(call, struct source, call);
    const int64_t now_ms = clock_now_ms();
    const bool lasted = source->opened && now_ms - source->sent_ms >= HEALTHY_WATCH_MS;

    nap_cancel(&source->nap);
    if (lasted)
        source->setbacks.failures = 0;
    if (source->verdict == WATCH_EXPIRED || reply->status == 410) {
        expire(source, reply->status == 410 ? kube_explain(reply) : source->problem.text);
    } else if (source->verdict == WATCH_FAILED) {
        fail(source, reply, source->problem.text);
        if (source->doubtful)
            source->step = STEP_LIST; /* the fault may lie in the place that we resume from */
        source->doubtful = true;
    } else if (!kube_ok(reply)) {
        fail(source, reply, kube_explain(reply));
        /* A server that was away may be back with an older store, and would then accept our
         * resourceVersion and stay silent. A mere broken connection is resumed. */
        if (!source->opened && (reply->status == 0 || reply->status >= 500))
            source->step = STEP_LIST;
    } else if (!lasted) {
        retry(source, setbacks_delay_ms(&source->setbacks));
    } else {
        watch_works(source);
        if (settings->relist_ms && now_ms - source->listed_ms >= settings->relist_ms)
            source->step = STEP_LIST;
        proceed(&source->timer);
    }
}

static void describe_progress(struct buf *line)
{
    const char *separator = "listing ";

    for (const struct source *source = sources; source < sources + source_count; source++) {
        if (source->listed)
            continue;
        buf_printf(line, "%s%s", separator, resource_title(source->resource));
        if (source->view.taken)
            buf_printf(line, ": %" PRId64, source->view.taken);
        if (source->view.taken && source->listing.total > source->view.taken)
            buf_printf(line, " of %" PRId64, source->listing.total);
        separator = ", ";
    }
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
        source->listing = (struct listing){ &source->view, settings->page_size, listing_advanced,
                                            listing_completed, listing_failed };
        listing_init(&source->listing);
        source->call = (struct kube_call){ .done = watch_ended, .data = take_bytes };
        source->contact_ms = clock_now_ms();
        nap_init(&source->nap, &source->call);
        timer_init(&source->timer, proceed);
        timer_start(&source->timer, 0);
    }
    progress_start(describe_progress);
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
