#include "why/source/api.h"

#include "base/clock.h"
#include "base/limits.h"
#include "base/linebuf.h"
#include "client/client.h"
#include "stage/timer.h"
#include "json/scan.h"

enum { PAGE_LIMIT = 500, MOST_AT_ONCE = 24, MOST_TRIES = 3, WATCH_SECONDS = 300 };

/* The requests for one query: its pages, and then its watch. */
struct api_fetch {
    struct api_fetch *next;
    struct client_call call;
    struct timer retry;
    struct asked_query *asked;
    char *page_token; /* for the next page, or NULL */
    int tries;
    struct linebuf events;
};

static struct model_source *source;
static struct api_settings settings;
static struct api_fetch *fetches;
static size_t under_way;
static bool watch_lost;
static enum exit_status failure_status;
static struct error failure;

/* Asking for one object by its name needs only the right to get it. */
static bool is_single(const struct query *query)
{
    return query->name && (query->namespace || api_kinds[query->kind].is_cluster_wide);
}

static void add_parameter(struct buf *path, const char *name, const char *value)
{
    if (!value)
        return;
    buf_printf(path, "%c%s=", strchr(path->p, '?') ? '&' : '?', name);
    buf_add_url(path, value);
}

static struct buf path_of(const struct query *query)
{
    const struct api_kind_info *info = &api_kinds[query->kind];
    struct buf path = { 0 };

    path_add_collection(&path, info->api_version, info->resource, query->namespace);
    if (is_single(query)) {
        buf_add_char(&path, '/');
        buf_add_url(&path, query->name);
        return path;
    }
    add_parameter(&path, "labelSelector", query->selector);
    add_parameter(&path, "fieldSelector",
                  query->name ? scratch_printf("metadata.name=%s", query->name)
                              : info->field_selector);
    return path;
}

static void request_page(struct api_fetch *fetch)
{
    const struct query *query = &fetch->asked->query;
    struct buf path = path_of(query);

    if (!is_single(query)) {
        add_parameter(&path, "limit", scratch_printf("%d", PAGE_LIMIT));
        add_parameter(&path, "continue", fetch->page_token);
    }
    client_send(&fetch->call, &(struct client_request){
                                  "GET", path.p, .timeout_ms = settings.timeout_ms,
                                  .metadata_only = api_kinds[query->kind].is_metadata_only });
    buf_free(&path);
}

/* Takes the object at the cursor, as the record of this type. */
static void take_object(enum api_kind kind, struct scan *s, enum record_type type, bool is_listed)
{
    const struct scratch_mark mark = scratch_mark();
    struct buf text = { 0 };
    struct identity id;

    filter_object(s,
                  &(struct filter){ api_kinds[kind].api_version, api_kinds[kind].name,
                                    source_fields(source, kind) },
                  &text);
    if (!s->problem && is_listed && model_identify(buf_span(&text), &id, &kind))
        model_put(&source->model, &id, buf_span(&text), (struct origin){ 0 });
    else if (!s->problem && !is_listed)
        history_apply(&source->history, &source->model,
                      &(struct record){ type, buf_span(&text), buf_span(&text) });
    buf_free(&text);
    scratch_release(mark);
}

static bool take_events(struct client_call *call, struct span bytes)
{
    struct api_fetch *fetch = OWNER_OF(call, struct api_fetch, call);
    struct record record;
    struct error err;

    linebuf_feed(&fetch->events, bytes);
    source->model.now_ms = clock_wall_ms();
    for (struct span line; linebuf_next(&fetch->events, &line);) {
        struct scan s;

        if (!record_parse(line, &record, &err) || !record_is_seen(&record))
            return false;
        s = scan_on(record.object);
        take_object(fetch->asked->query.kind, &s, record.type, false);
    }
    return linebuf_rest(&fetch->events).len <= MAX_LINE_BYTES;
}

static void watch_ended(struct client_call *call, const struct client_reply *reply)
{
    (void)call;
    (void)reply;
    watch_lost = true;
}

static void start_watch(struct api_fetch *fetch, const char *version)
{
    struct buf path = path_of(&fetch->asked->query);

    add_parameter(&path, "watch", "true");
    add_parameter(&path, "resourceVersion", version);
    fetch->call.data = take_events;
    fetch->call.done = watch_ended;
    client_send(&fetch->call, &(struct client_request){
                                  "GET", path.p, .timeout_ms = WATCH_SECONDS * (int64_t)1000 });
    buf_free(&path);
}

/* A failed request ends the whole answer only if it was for the kind that the question is about, or
 * if the server cannot be used at all. */
static void fail(const struct api_fetch *fetch, const struct client_reply *reply, const char *why)
{
    const struct query *query = &fetch->asked->query;
    const struct question *q = source->question;
    const bool is_vital = q->diff
                              ? query->kind == API_SERVICE && !query->name && reply->status != 403
                          : q->request ? query->kind == API_INGRESS && reply->status != 403
                                       : query->kind == q->kind && !query->name &&
                                             (text_equal(query->namespace, q->namespace) ||
                                              api_kinds[q->kind].is_cluster_wide);

    if (failure_status || !(is_vital || reply->misconfigured || reply->status == 401))
        return;
    failure_status = reply->misconfigured ||
                             (reply->status >= 300 && reply->status < 500 && reply->status != 429)
                         ? EXIT_CONFIG
                         : EXIT_TEMPORARY;
    error_format(&failure, "list %s: %s", api_kinds[query->kind].resource, why);
}

static void conclude(struct api_fetch *fetch, enum visibility visibility)
{
    fetch->asked->visibility = visibility;
    source->model.has_kind[fetch->asked->query.kind] |=
        visibility == VISIBILITY_WHOLE && !fetch->asked->query.name;
    under_way--;
}

/* Gives the list's metadata. False if the body is no list. */
static bool take_page(enum api_kind kind, struct span body, const cJSON **metadata)
{
    struct scan s = scan_on(body);
    struct span key;

    scan_enter(&s, '{');
    while (scan_member(&s, &key)) {
        if (span_is(key, "items") && scan_peek(&s) == '[') {
            for (scan_enter(&s, '['); scan_element(&s);)
                take_object(kind, &s, RECORD_ADDED, true);
        } else {
            const struct span value = scan_value(&s);

            *metadata = span_is(key, "metadata") ? json_tree(value) : *metadata;
        }
    }
    return scan_finish(&s) && *metadata;
}

static void take_success(struct api_fetch *fetch, const struct client_reply *reply)
{
    const struct query *query = &fetch->asked->query;
    struct scan s = scan_on(reply->body);
    const cJSON *metadata = NULL;

    if (is_single(query)) {
        take_object(query->kind, &s, RECORD_ADDED, true);
        conclude(fetch, scan_finish(&s) ? VISIBILITY_WHOLE : VISIBILITY_FAILED);
    } else if (!take_page(query->kind, reply->body, &metadata)) {
        fail(fetch, reply, "the reply is not a list of objects");
        conclude(fetch, VISIBILITY_FAILED);
    } else if (json_filled(metadata, "continue") &&
               text_replace(&fetch->page_token, json_text(metadata, "continue"))) {
        request_page(fetch);
    } else {
        conclude(fetch, json_filled(metadata, "continue") ? VISIBILITY_FAILED : VISIBILITY_WHOLE);
        if (settings.watches)
            start_watch(fetch, json_text(metadata, "resourceVersion"));
    }
}

/* A 404 means that there is no such object, or that the cluster has no such kind. */
static void page_done(struct client_call *call, const struct client_reply *reply)
{
    struct api_fetch *fetch = OWNER_OF(call, struct api_fetch, call);

    if (client_ok(reply)) {
        take_success(fetch, reply);
    } else if (reply->status == 429 && ++fetch->tries < MOST_TRIES &&
               reply->retry_after_ms < settings.timeout_ms) {
        timer_start(&fetch->retry, reply->retry_after_ms);
    } else {
        fail(fetch, reply, client_explain(reply));
        conclude(fetch, reply->status == 404   ? VISIBILITY_WHOLE
                        : reply->status == 403 ? VISIBILITY_FORBIDDEN
                                               : VISIBILITY_FAILED);
    }
}

static void retry_due(struct timer *timer)
{
    request_page(OWNER_OF(timer, struct api_fetch, retry));
}

static void start_fetch(struct asked_query *asked)
{
    struct api_fetch *fetch;

    /* Secrets and ConfigMaps are never listed, since a listing could bring their data. */
    if (api_kinds[asked->query.kind].is_metadata_only && !is_single(&asked->query)) {
        asked->visibility = VISIBILITY_ABSENT;
        return;
    }
    fetch = xcalloc(1, sizeof *fetch);
    fetch->asked = asked;
    fetch->call.done = page_done;
    timer_init(&fetch->retry, retry_due);
    LL_PREPEND(fetches, fetch);
    under_way++;
    request_page(fetch);
}

static void turn_loop(void)
{
    const struct scratch_mark mark = scratch_mark();

    if (event_base_loop(loop_base(), EVLOOP_ONCE) == -1)
        diag_die(EXIT_TEMPORARY, "the event loop failed");
    scratch_release(mark);
}

static enum exit_status fetch_pending(struct model_source *same, struct error *err)
{
    struct asked_query *next = same->queries.asked;

    while (!failure_status && (next || under_way)) {
        for (; next && under_way < MOST_AT_ONCE; next = next->hh.next)
            if (next->visibility == VISIBILITY_PENDING)
                start_fetch(next);
        if (under_way)
            turn_loop();
    }
    source->model.now_ms = clock_wall_ms();
    history_relist(&source->history, &source->model);
    *err = failure;
    return failure_status;
}

void api_open(struct model_source *to_fill, struct api_settings given)
{
    source = to_fill;
    settings = given;
    source->model.input = INPUT_CLUSTER;
    source->queries.limit_the_model = true;
    source->fetch = fetch_pending;
}

bool api_follow(int64_t duration_ms)
{
    struct timer timer;

    timer_init(&timer, NULL);
    timer_start(&timer, duration_ms);
    while (timer_running(&timer))
        turn_loop();
    timer_free(&timer);
    source->model.now_ms = clock_wall_ms();
    return !watch_lost;
}

void api_close(void)
{
    struct api_fetch *fetch, *next;

    LL_FOREACH_SAFE(fetches, fetch, next) {
        client_close(&fetch->call);
        timer_free(&fetch->retry);
        linebuf_free(&fetch->events);
        free(fetch->page_token);
        free(fetch);
    }
    fetches = NULL;
    under_way = 0;
    watch_lost = false;
    failure_status = EXIT_DONE;
}
