#include "watch/reflector.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/limits.h"
#include "base/mem.h"
#include "stage/loop.h"
#include "stage/stage.h"
#include "watch/cache.h"
#include "watch/demand.h"
#include "watch/pager.h"
#include "watch/progress.h"
#include "watch/retry.h"
#include "watch/store_check.h"

enum {
    /* The server ends each watch after WATCH_S, so a watch that lasts WATCH_GRACE_S longer is
     * dead. */
    WATCH_S = 30,
    WATCH_GRACE_S = 8,
    HEALTHY_WATCH_MS = 1000,
    LASTING_FAILURE_MS = 3000,
    LASTING_FAILURES = 7,         /* with backoff, these take about LASTING_FAILURE_MS */
    STARTING_SERVER_REFUSALS = 3, /* a server that has just started may answer 403 for a moment */
};

enum reflector_step {
    STEP_QUEUED, /* it has not started, since too many watches are running */
    STEP_LIST,
    STEP_HOLD,  /* a relist is complete, and waits for others to be printed with them */
    STEP_WATCH, /* the periodic relist runs beside the watch */
};

enum watch_gap {
    GAP_NONE,
    GAP_LOST,      /* what was printed is growing stale */
    GAP_PENDING,   /* a watch on demand has not been listed yet */
    GAP_FORBIDDEN, /* a watch that the pipeline can do without is refused, or keeps failing */
};

struct reflector {
    struct reflector *prev, *next;
    struct resource resource; /* borrows its texts, but for the namespace */
    struct cache cache;
    struct pager pager;
    struct client_call call; /* the watch */
    struct store_check store_check;
    struct timer timer;
    struct linebuf lines;
    enum reflector_step step;
    enum watch_step verdict; /* what the events of the running watch call for */
    struct error problem;    /* the reason for that verdict */
    bool listed, watched;    /* at least once */
    bool opened;             /* the server accepted the watch that is running */
    bool last_watch_failed;  /* the server accepted the last watch, and then sent an error */
    bool unneeded;           /* it is on demand, and about to be stopped */
    enum watch_gap gap;
    struct retry_state retry_state;
    int64_t sent_ms, contact_ms, listed_ms;
    int64_t failing_since_ms; /* the first failure since the watch last worked, or 0 */
    int64_t resumed_ms;       /* when its last gap ended, or 0 */
};

static const struct watch_settings *settings;
static const struct resources *resources;
static struct reflector *reflectors;
static int64_t running; /* how many reflectors are not queued */
static struct demands demands;
static struct timer stop_timer;    /* for the watches that are no longer needed */
static bool synced;                /* the first SYNCED has been printed */
static int64_t required_listed_ms; /* when every required resource had been listed, or 0 */

static bool is_on_demand(const struct reflector *reflector)
{
    return reflector->resource.need == NEED_ON_DEMAND;
}

static bool is_optional(const struct reflector *reflector)
{
    return reflector->resource.need != NEED_ALWAYS;
}

static void emit_status(const struct reflector *reflector, enum record_type type,
                        const char *reason)
{
    struct buf *out = stage_out();

    record_open_now(out, type);
    resource_put(&reflector->resource, out);
    if (type == RECORD_GAP)
        json_put_string(out, "since",
                        time_format(clock_wall_ms() - (clock_now_ms() - reflector->contact_ms)));
    if (type == RECORD_GAP && reflector->gap != GAP_LOST)
        json_put_bool(out, "pending", true);
    if (type == RECORD_GAP && reflector->gap == GAP_FORBIDDEN)
        json_put_bool(out, "forbidden", true);
    json_put_string(out, "reason", reason);
    record_close(out);
}

static void set_gap(struct reflector *reflector, enum watch_gap gap, const char *reason)
{
    if (gap == reflector->gap)
        return;
    reflector->gap = gap;
    if (gap == GAP_NONE)
        reflector->resumed_ms = clock_now_ms();
    emit_status(reflector, gap == GAP_NONE ? RECORD_RESUMED : RECORD_GAP, reason);
}

static void lose_contact(struct reflector *reflector, const char *reason)
{
    if (reflector->listed && reflector->gap == GAP_NONE)
        set_gap(reflector, GAP_LOST, reason);
}

static void emit_synced(void)
{
    record_open_now(stage_out(), RECORD_SYNCED);
    record_close(stage_out());
}

static bool delays_first_sync(const struct reflector *reflector)
{
    if (is_on_demand(reflector) && !settings->once)
        return false;
    return !reflector->listed && reflector->gap != GAP_FORBIDDEN;
}

static void note_required_listings(void)
{
    const struct reflector *reflector;

    if (required_listed_ms)
        return;
    DL_FOREACH(reflectors, reflector) {
        if (!is_optional(reflector) && !reflector->listed)
            return;
    }
    required_listed_ms = clock_now_ms();
}

static void sync_if_whole(void)
{
    const struct reflector *reflector;

    if (synced)
        return;
    DL_FOREACH(reflectors, reflector) {
        if (delays_first_sync(reflector))
            return;
    }
    progress_stop();
    emit_synced();
    synced = true;
    if (settings->once)
        stage_end(&(struct ending){ .status = EXIT_DONE, .stage = diag_program() });
}

static void ask_for_events(struct reflector *reflector)
{
    struct buf path = { 0 };

    resource_add_path(&reflector->resource, &path);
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

/* Prints the rest of a complete listing, and watches from where it stands. */
static void finish_listing(struct reflector *reflector)
{
    store_check_cancel(&reflector->store_check);
    cache_end_listing(&reflector->cache);
    text_replace(&reflector->cache.resource_version, reflector->pager.resource_version);
    set_gap(reflector, GAP_NONE, NULL);
    reflector->listed = true;
    reflector->listed_ms = reflector->contact_ms = clock_now_ms();
    reflector->step = STEP_WATCH;
    note_required_listings();
    if (!settings->once)
        ask_for_events(reflector);
}

/* Whether other relists should wait for this one. They do not wait for one that is failing, since
 * its GAP record marks it as stale. */
static bool is_catching_up(const struct reflector *reflector)
{
    return reflector->listed && reflector->step == STEP_LIST && !is_optional(reflector) &&
           pager_is_running(&reflector->pager) && !reflector->retry_state.consecutive_failures;
}

/* Each relist is printed in one burst, since later stages decide nothing from RELIST until SYNCED.
 * Relists that overlap are printed together, because a job that saw fresh slices beside stale pods
 * would undo the slices. */
static void print_held_relists(void)
{
    struct reflector *reflector;
    bool others_to_come = false, printed = false;

    DL_FOREACH(reflectors, reflector)
        others_to_come |= is_catching_up(reflector);
    DL_FOREACH(reflectors, reflector) {
        if (reflector->step != STEP_HOLD || (others_to_come && !is_optional(reflector)))
            continue;
        emit_status(reflector, RECORD_RELIST, NULL);
        finish_listing(reflector);
        printed = true;
    }
    if (printed && synced)
        emit_synced();
}

static void record_contact(struct reflector *reflector)
{
    reflector->contact_ms = clock_now_ms();
    if (reflector->retry_state.consecutive_failures)
        retry_reset(&reflector->retry_state, resource_title(&reflector->resource));
}

static void retry(struct reflector *reflector, int64_t delay_ms)
{
    timer_start(&reflector->timer, delay_ms);
    print_held_relists();
    sync_if_whole();
}

static const char *missing_permission(const struct resource *resource)
{
    if (!resource->namespace)
        return scratch_printf("endpipe needs permission to list and watch %s, in a ClusterRole",
                              resource->name);
    return scratch_printf("endpipe needs permission to list and watch %s in the namespace %s",
                          resource->name, resource->namespace);
}

/* Whether this watch has kept failing for a while in which all the required watches worked. */
static bool fails_alone(const struct reflector *reflector)
{
    const int64_t since_ms = clock_now_ms() - LASTING_FAILURE_MS;
    const struct reflector *other;

    DL_FOREACH(reflectors, other) {
        if (!is_optional(other) &&
            (!other->listed || other->gap != GAP_NONE || other->resumed_ms > since_ms))
            return false;
    }
    return reflector->failing_since_ms && reflector->failing_since_ms <= since_ms;
}

static bool has_failed_lastingly(const struct reflector *reflector)
{
    if (is_on_demand(reflector))
        return !reflector->listed && !settings->once &&
               reflector->retry_state.consecutive_failures >= LASTING_FAILURES;
    return reflector->listed ? fails_alone(reflector)
                             : clock_now_ms() - required_listed_ms >= LASTING_FAILURE_MS;
}

/* Why the later stages should go on without this watch, or NULL. They keep waiting for the memory
 * Leases while the required listings are incomplete too, since the whole server may be at fault. */
static const char *why_unavailable(const struct reflector *reflector, const struct failure *failure)
{
    const bool awaited = reflector->resource.need == NEED_IF_ABLE && !reflector->listed;

    if (!is_optional(reflector) || (awaited && !required_listed_ms))
        return NULL;
    if (failure->reply->status == 403 &&
        (!reflector->watched || reflector->retry_state.refusals >= STARTING_SERVER_REFUSALS))
        return missing_permission(&reflector->resource);
    if (has_failed_lastingly(reflector))
        return scratch_printf("endpipe cannot %s: %s", failure->what, failure->reason);
    return NULL;
}

/* Until a required resource has been both listed and watched, a lasting refusal means a wrong
 * set-up, and ends the program. After that, failures are retried for ever. So are those of an
 * optional watch, which affects only the Services that need it. */
static void fail(struct reflector *reflector, const struct client_reply *reply, const char *reason)
{
    struct failure failure = {
        .what = scratch_printf("%s %s", reflector->step == STEP_LIST ? "list" : "watch",
                               resource_title(&reflector->resource)),
        .reply = reply,
        .reason = reason,
        .starting = !reflector->watched && !is_optional(reflector),
        .optional = is_optional(reflector) && required_listed_ms,
    };
    const char *unavailable = why_unavailable(reflector, &failure);

    if (!reflector->failing_since_ms)
        reflector->failing_since_ms = clock_now_ms();
    failure.once = settings->once && !unavailable && reflector->resource.need != NEED_IF_ABLE;
    if (unavailable)
        set_gap(reflector, GAP_FORBIDDEN, unavailable);
    else
        lose_contact(reflector, reason);
    retry(reflector, retry_after_failure(&reflector->retry_state, &failure));
}

static void expire(struct reflector *reflector, const char *reason)
{
    lose_contact(reflector, reason);
    reflector->step = STEP_LIST;
    retry(reflector, retry_delay_ms(&reflector->retry_state));
}

static void store_went_back(struct store_check *check)
{
    static const char reason[] = "the server's store has gone back, as after a restore of etcd";
    struct reflector *reflector = OWNER_OF(check, struct reflector, store_check);

    if (reflector->step != STEP_WATCH)
        return;
    diag_warn("watch %s: %s; listing again", resource_title(&reflector->resource), reason);
    client_cancel(&reflector->call);
    pager_stop(&reflector->pager);
    expire(reflector, reason);
}

static void listing_advanced(struct pager *pager)
{
    record_contact(OWNER_OF(pager, struct reflector, pager));
}

/* The watch keeps running during a periodic relist. If it reported no change meanwhile, the listing
 * is the newer of the two, and is printed. Otherwise the listing only shows whether the watch has
 * missed a change. If it has, we report a gap and list again with the watch stopped. */
static void finish_periodic_relist(struct reflector *reflector)
{
    const bool overtaken = cache_listing_is_overtaken(&reflector->cache);

    if (overtaken && cache_listing_agrees(&reflector->cache)) {
        cache_drop_listing(&reflector->cache);
        reflector->listed_ms = clock_now_ms();
        return;
    }
    client_cancel(&reflector->call);
    reflector->step = overtaken ? STEP_LIST : STEP_HOLD;
    if (overtaken) {
        lose_contact(reflector, "the watch has missed a change");
        proceed(&reflector->timer);
    }
}

static void listing_completed(struct pager *pager)
{
    struct reflector *reflector = OWNER_OF(pager, struct reflector, pager);

    if (!reflector->listed)
        finish_listing(reflector);
    else if (reflector->step == STEP_WATCH)
        finish_periodic_relist(reflector);
    else
        reflector->step = STEP_HOLD;
    print_held_relists();
    sync_if_whole();
}

static void listing_failed(struct pager *pager, const struct client_reply *reply,
                           const char *reason)
{
    struct reflector *reflector = OWNER_OF(pager, struct reflector, pager);

    if (reflector->step == STEP_WATCH) {
        diag_warn("list %s: %s; the watch goes on", resource_title(&reflector->resource), reason);
        pager_stop(pager);
    } else if (reply->status == 410) {
        expire(reflector, reason);
    } else {
        fail(reflector, reply, reason);
    }
}

static void watch_works(struct reflector *reflector)
{
    reflector->watched = true;
    reflector->last_watch_failed = false;
    reflector->failing_since_ms = 0;
    record_contact(reflector);
    set_gap(reflector, GAP_NONE, NULL);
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
    if (!reflector->opened && !pager_is_running(&reflector->pager))
        store_check_run(&reflector->store_check);
    reflector->opened = true;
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
    const bool ended_early = lasted && now_ms - reflector->sent_ms < (int64_t)(WATCH_S - 1) * 1000;

    /* Behind a load balancer, this may be the only sign that the server has restarted. */
    reflector->store_check.is_due |= ended_early || !client_ok(reply);
    if (!lasted || !client_ok(reply) || reflector->verdict != WATCH_GOES_ON)
        pager_stop(&reflector->pager);
    if (lasted)
        reflector->retry_state.failures = 0;
    if (reflector->verdict == WATCH_EXPIRED || reply->status == 410) {
        expire(reflector, reply->status == 410 ? client_explain(reply) : reflector->problem.text);
    } else if (reflector->verdict == WATCH_FAILED) {
        fail(reflector, reply, reflector->problem.text);
        if (reflector->last_watch_failed)
            /* The resourceVersion that we resume from may be at fault. */
            reflector->step = STEP_LIST;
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
        ask_for_events(reflector);
        if (settings->relist_ms && now_ms - reflector->listed_ms >= settings->relist_ms &&
            !pager_is_running(&reflector->pager))
            pager_run(&reflector->pager, true);
    }
}

static void describe_progress(struct buf *line)
{
    const char *separator = "listing ";

    for (const struct reflector *reflector = reflectors; reflector; reflector = reflector->next) {
        if (reflector->listed || reflector->step == STEP_QUEUED)
            continue;
        buf_printf(line, "%s%s", separator, resource_title(&reflector->resource));
        if (reflector->cache.taken)
            buf_printf(line, ": %" PRId64, reflector->cache.taken);
        if (reflector->cache.taken && reflector->pager.total > reflector->cache.taken)
            buf_printf(line, " of %" PRId64, reflector->pager.total);
        separator = ", ";
    }
}

static void note_demand(const struct identity *id, struct span object)
{
    demands_update(&demands, id, object);
}

static bool creates_demand(const struct resource *resource)
{
    return resources_have_demand(resources) &&
           (resource->kind == KIND_SERVICE || resource->need == NEED_IF_ABLE);
}

static struct reflector *add_reflector(const struct resource *resource, const char *namespace)
{
    struct reflector *reflector = xcalloc(1, sizeof *reflector);

    reflector->resource = *resource;
    reflector->resource.namespace = xstrdup(namespace);
    reflector->cache =
        (struct cache){ .resource = &reflector->resource,
                        .raw = settings->raw,
                        .detail = settings->detail,
                        .out = stage_out(),
                        .will_print = creates_demand(resource) ? note_demand : NULL };
    reflector->pager = (struct pager){ &reflector->cache, settings->page_size, listing_advanced,
                                       listing_completed, listing_failed };
    pager_init(&reflector->pager);
    store_check_init(&reflector->store_check, &reflector->cache, store_went_back);
    reflector->call = (struct client_call){ .done = watch_ended, .data = read_events };
    reflector->contact_ms = clock_now_ms();
    timer_init(&reflector->timer, proceed);
    DL_APPEND(reflectors, reflector);
    return reflector;
}

static void start_reflector(struct reflector *reflector)
{
    reflector->step = STEP_LIST;
    running++;
    timer_start(&reflector->timer, 0);
}

static void start_on_demand(struct reflector *reflector)
{
    if (running < settings->max_watches) {
        set_gap(reflector, GAP_PENDING, "a Service needs this watch, which is starting");
        start_reflector(reflector);
    } else if (reflector->gap != GAP_FORBIDDEN) {
        const char *reason =
            scratch_printf("endpipe cannot watch %s: %s", resource_title(&reflector->resource),
                           settings->shortage);

        diag_warn("%s", reason);
        set_gap(reflector, GAP_FORBIDDEN, reason);
    }
}

/* Prints the watch's objects as deleted, so that later stages forget them. GAP and RESUMED records
 * around the deletions show that the objects have not left the cluster. */
static void stop_reflector(struct reflector *reflector)
{
    set_gap(reflector, GAP_PENDING, "no Service needs this watch any more");
    pager_free(&reflector->pager);
    cache_begin_listing(&reflector->cache, false);
    cache_end_listing(&reflector->cache);
    set_gap(reflector, GAP_NONE, NULL);
    DL_DELETE(reflectors, reflector);
    running -= reflector->step != STEP_QUEUED;
    client_close(&reflector->call);
    store_check_free(&reflector->store_check);
    cache_free(&reflector->cache);
    linebuf_free(&reflector->lines);
    timer_free(&reflector->timer);
    free(reflector->resource.namespace);
    free(reflector);
}

static void stop_unneeded(struct timer *timer)
{
    struct reflector *reflector, *next;

    (void)timer;
    DL_FOREACH_SAFE(reflectors, reflector, next) {
        if (reflector->unneeded)
            stop_reflector(reflector);
    }
    DL_FOREACH(reflectors, reflector) {
        if (reflector->step == STEP_QUEUED)
            start_on_demand(reflector);
    }
    sync_if_whole();
}

/* Called before the Service is printed. So a new watch is announced before the Service's record,
 * and an unneeded watch is stopped, by a timer, after it. */
static void demand_changed(enum kind kind, const char *namespace, bool needed)
{
    const struct resource *resource = resources_find_on_demand(resources, kind, namespace);
    struct reflector *reflector;

    if (!resource)
        return;
    DL_FOREACH(reflectors, reflector) {
        if (is_on_demand(reflector) && reflector->resource.kind == kind &&
            text_equal(reflector->resource.namespace, namespace))
            break;
    }
    if (!reflector) {
        reflector = add_reflector(resource, namespace);
        start_on_demand(reflector);
    }
    reflector->unneeded = !needed;
    if (!needed)
        timer_start(&stop_timer, 0);
}

void reflectors_start(const struct resources *wanted, const struct watch_settings *given)
{
    settings = given;
    resources = wanted;
    demands.changed = demand_changed;
    timer_init(&stop_timer, stop_unneeded);
    for (size_t i = 0; i < resources->count; i++)
        if (resources->items[i].need != NEED_ON_DEMAND)
            start_reflector(add_reflector(&resources->items[i], resources->items[i].namespace));
    note_required_listings();
    progress_start(describe_progress);
}

int64_t reflectors_silent_ms(void)
{
    const int64_t now_ms = clock_now_ms();
    const struct reflector *reflector;
    int64_t oldest_ms = now_ms;

    DL_FOREACH(reflectors, reflector) {
        const bool expects_word = reflector->step != STEP_HOLD &&
                                  reflector->resource.need != NEED_IF_ABLE &&
                                  (reflector->gap == GAP_NONE || reflector->gap == GAP_LOST);

        if (expects_word && reflector->contact_ms < oldest_ms)
            oldest_ms = reflector->contact_ms;
    }
    return now_ms - oldest_ms;
}
