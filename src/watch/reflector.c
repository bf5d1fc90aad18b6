#include "watch/reflector.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/limits.h"
#include "base/mem.h"
#include "stage/loop.h"
#include "stage/stage.h"
#include "watch/batch_delay.h"
#include "watch/cache.h"
#include "watch/pager.h"
#include "watch/progress.h"
#include "watch/retry.h"

enum {
    /* The server ends each watch on time, so one that outlasts this by the grace is dead. */
    WATCH_S = 30,
    WATCH_GRACE_S = 8,
    HEALTHY_WATCH_MS = 1000,
};

enum step { STEP_LIST, STEP_WATCH };

struct reflector {
    struct resource *resource;
    struct cache cache;
    struct pager pager;
    struct client_call call; /* the watch */
    struct timer timer;
    struct linebuf lines;
    struct batch_delay batch_delay;
    enum step step;
    enum watch_step verdict; /* on the watch that is running */
    struct error problem;    /* behind the verdict */
    bool listed, watched;    /* at least once */
    bool opened;             /* the server accepted the watch that is running */
    bool last_watch_failed;  /* it accepted the last one too, only to send an error */
    bool in_gap;
    struct retry_state retry_state;
    int64_t sent_ms, contact_ms, listed_ms;
};

static const struct watch_settings *settings;
static struct reflector *reflectors;
static size_t reflector_count;
static bool synced_once; /* the first SYNCED has been printed */
static bool relisting;   /* a RELIST awaits its SYNCED */

static void emit_status(const struct reflector *reflector, enum record_type type,
                        const char *reason)
{
    struct buf *out = stage_out();

    record_open_now(out, type);
    resource_put(reflector->resource, out);
    if (type == RECORD_GAP)
        json_put_string(out, "since",
                        time_format(clock_wall_ms() - (clock_now_ms() - reflector->contact_ms)));
    json_put_string(out, "reason", reason);
    record_close(out);
}

/* After the first time, a listing that keeps failing holds up no other: its GAP says so. */
static bool is_awaited(const struct reflector *reflector)
{
    return !reflector->listed ||
           (pager_is_running(&reflector->pager) && !reflector->retry_state.consecutive_failures);
}

static void sync_if_whole(void)
{
    if (synced_once && !relisting)
        return;
    for (size_t i = 0; i < reflector_count; i++)
        if (is_awaited(&reflectors[i]))
            return;
    progress_stop();
    record_open_now(stage_out(), RECORD_SYNCED);
    record_close(stage_out());
    synced_once = true;
    relisting = false;
    if (settings->once)
        stage_end(&(struct ending){ .status = EXIT_DONE, .stage = diag_program() });
}

static void ask_for_events(struct reflector *reflector)
{
    struct buf path = { 0 };

    resource_add_path(reflector->resource, &path);
    buf_printf(&path,
               "watch=true&allowWatchBookmarks=true&timeoutSeconds=%d&resourceVersion=", WATCH_S);
    buf_add_url(&path, reflector->cache.resource_version);
    linebuf_free(&reflector->lines);
    reflector->verdict = WATCH_GOES_ON;
    reflector->opened = false;
    reflector->sent_ms = clock_now_ms();
    client_send(&reflector->call, &(struct client_request){
                                      .method = "GET",
                                      .path = buf_to_scratch(&path),
                                      .timeout_ms = (int64_t)(WATCH_S + WATCH_GRACE_S) * 1000 });
}

static void proceed(struct timer *timer)
{
    struct reflector *reflector = OWNER_OF(timer, struct reflector, timer);

    if (reflector->step == STEP_WATCH)
        ask_for_events(reflector);
    else
        pager_run(&reflector->pager, reflector->listed);
}

static void open_gap(struct reflector *reflector, const char *reason)
{
    if (reflector->listed && !reflector->in_gap)
        emit_status(reflector, RECORD_GAP, reason);
    reflector->in_gap = reflector->listed;
}

static void close_gap(struct reflector *reflector)
{
    if (reflector->in_gap)
        emit_status(reflector, RECORD_RESUMED, NULL);
    reflector->in_gap = false;
}

static void record_contact(struct reflector *reflector)
{
    reflector->contact_ms = clock_now_ms();
    if (reflector->retry_state.consecutive_failures)
        retry_reset(&reflector->retry_state, resource_title(reflector->resource));
}

static void retry(struct reflector *reflector, int64_t delay_ms)
{
    timer_start(&reflector->timer, delay_ms);
    sync_if_whole();
}

/* Until a resource has been both listed and watched, a lasting refusal is a mistake in the set-up.
 * After that, anything may be put right while we wait. */
static void fail(struct reflector *reflector, const struct client_reply *reply, const char *reason)
{
    const struct failure failure = {
        .what = scratch_printf("%s %s", reflector->step == STEP_LIST ? "list" : "watch",
                               resource_title(reflector->resource)),
        .reply = reply,
        .reason = reason,
        .starting = !reflector->watched,
        .once = settings->once,
    };
    const int64_t delay_ms = retry_after_failure(&reflector->retry_state, &failure);

    open_gap(reflector, reason);
    retry(reflector, delay_ms);
}

static void expire(struct reflector *reflector, const char *reason)
{
    open_gap(reflector, reason);
    reflector->step = STEP_LIST;
    retry(reflector, retry_delay_ms(&reflector->retry_state));
}

static void listing_advanced(struct pager *pager)
{
    record_contact(OWNER_OF(pager, struct reflector, pager));
}

static void listing_completed(struct pager *pager)
{
    struct reflector *reflector = OWNER_OF(pager, struct reflector, pager);

    if (reflector->listed) {
        emit_status(reflector, RECORD_RELIST, NULL);
        relisting = true;
    }
    cache_end_listing(&reflector->cache);
    close_gap(reflector);
    reflector->listed = true;
    reflector->listed_ms = clock_now_ms();
    reflector->step = STEP_WATCH;
    sync_if_whole();
    if (!settings->once)
        ask_for_events(reflector);
}

static void listing_failed(struct pager *pager, const struct client_reply *reply,
                           const char *reason)
{
    struct reflector *reflector = OWNER_OF(pager, struct reflector, pager);

    if (reply->status == 410)
        expire(reflector, reason);
    else
        fail(reflector, reply, reason);
}

static void watch_works(struct reflector *reflector)
{
    reflector->watched = true;
    reflector->last_watch_failed = false;
    record_contact(reflector);
    close_gap(reflector);
}

static void handle_event(struct reflector *reflector, struct span line)
{
    const struct scratch_mark mark = scratch_mark();

    reflector->verdict = cache_apply_event(&reflector->cache, line, &reflector->problem);
    if (reflector->verdict == WATCH_GOES_ON) {
        reflector->retry_state.failures = 0;
        watch_works(reflector);
    }
    scratch_release(mark);
}

static bool read_events(struct client_call *call, struct span bytes)
{
    struct reflector *reflector = OWNER_OF(call, struct reflector, call);
    struct span line;

    if (!reflector->opened && !reflector->last_watch_failed)
        watch_works(reflector);
    reflector->opened = true;
    if (reflector->resource->kind == KIND_SLICE)
        batch_delay_after(&reflector->batch_delay, bytes.len);
    linebuf_feed(&reflector->lines, bytes);
    while (reflector->verdict == WATCH_GOES_ON && linebuf_next(&reflector->lines, &line))
        handle_event(reflector, line);
    if (linebuf_rest(&reflector->lines).len > MAX_LINE_BYTES) {
        reflector->verdict = WATCH_EXPIRED;
        error_set(&reflector->problem, "an event is longer than %d MiB", MAX_LINE_BYTES >> 20);
    }
    stage_flush_if_full();
    return reflector->verdict == WATCH_GOES_ON;
}

static void watch_ended(struct client_call *call, const struct client_reply *reply)
{
    struct reflector *reflector = OWNER_OF(call, struct reflector, call);
    const int64_t now_ms = clock_now_ms();
    const bool lasted = reflector->opened && now_ms - reflector->sent_ms >= HEALTHY_WATCH_MS;

    batch_delay_cancel(&reflector->batch_delay);
    if (lasted)
        reflector->retry_state.failures = 0;
    if (reflector->verdict == WATCH_EXPIRED || reply->status == 410) {
        expire(reflector, reply->status == 410 ? client_explain(reply) : reflector->problem.text);
    } else if (reflector->verdict == WATCH_FAILED) {
        fail(reflector, reply, reflector->problem.text);
        if (reflector->last_watch_failed)
            reflector->step = STEP_LIST; /* the fault may lie in the place that we resume from */
        reflector->last_watch_failed = true;
    } else if (!client_ok(reply)) {
        fail(reflector, reply, client_explain(reply));
        /* A server that was away may be back with an older store, and would then accept our
         * resourceVersion and stay silent. A mere broken connection is resumed. */
        if (!reflector->opened && (reply->status == 0 || reply->status >= 500))
            reflector->step = STEP_LIST;
    } else if (!lasted) {
        retry(reflector, retry_delay_ms(&reflector->retry_state));
    } else {
        watch_works(reflector);
        if (settings->relist_ms && now_ms - reflector->listed_ms >= settings->relist_ms)
            reflector->step = STEP_LIST;
        proceed(&reflector->timer);
    }
}

static void describe_progress(struct buf *line)
{
    const char *separator = "listing ";

    for (const struct reflector *reflector = reflectors; reflector < reflectors + reflector_count;
         reflector++) {
        if (reflector->listed)
            continue;
        buf_printf(line, "%s%s", separator, resource_title(reflector->resource));
        if (reflector->cache.taken)
            buf_printf(line, ": %" PRId64, reflector->cache.taken);
        if (reflector->cache.taken && reflector->pager.total > reflector->cache.taken)
            buf_printf(line, " of %" PRId64, reflector->pager.total);
        separator = ", ";
    }
}

void reflectors_start(const struct resources *resources, const struct watch_settings *given)
{
    settings = given;
    reflector_count = resources->count;
    reflectors = xcalloc(reflector_count, sizeof *reflectors);
    for (size_t i = 0; i < reflector_count; i++) {
        struct reflector *reflector = &reflectors[i];

        reflector->resource = &resources->items[i];
        reflector->cache = (struct cache){ .resource = reflector->resource,
                                           .raw = settings->raw,
                                           .out = stage_out() };
        reflector->pager = (struct pager){ &reflector->cache, settings->page_size, listing_advanced,
                                           listing_completed, listing_failed };
        pager_init(&reflector->pager);
        reflector->call = (struct client_call){ .done = watch_ended, .data = read_events };
        reflector->contact_ms = clock_now_ms();
        batch_delay_init(&reflector->batch_delay, &reflector->call);
        timer_init(&reflector->timer, proceed);
        timer_start(&reflector->timer, 0);
    }
    progress_start(describe_progress);
}

int64_t reflectors_silent_ms(void)
{
    const int64_t now_ms = clock_now_ms();
    int64_t oldest_ms = now_ms;

    for (size_t i = 0; i < reflector_count; i++)
        if (reflectors[i].contact_ms < oldest_ms)
            oldest_ms = reflectors[i].contact_ms;
    return now_ms - oldest_ms;
}
