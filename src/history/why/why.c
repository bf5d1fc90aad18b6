#include "history/why/why.h"

#include "base/clock.h"
#include "history/merge_runs.h"
#include "history/why/answer.h"
#include "stream/dump.h"
#include "json/scan.h"

enum {
    SILENCE_MS = 15000,     /* three heartbeats: any longer, and the recording has ended */
    STALL_MS = 30000,       /* k8s-apply's own default for --stall-after */
    LOOK_AHEAD_MS = 600000, /* a GAP is reported well within this long of its start */
    GONE_SHOWN_MS = 600000,
};

#define KINDS_CONSULTED                                                                            \
    (KIND_BIT(KIND_SERVICE) | KIND_BIT(KIND_POD) | KIND_BIT(KIND_NODE) | KIND_BIT(KIND_SLICE) |    \
     KIND_BIT(KIND_ENDPOINTS))

struct inquiry {
    const struct question *question;
    struct merger merger;
    struct dump_reader reader;
    struct history history;
    struct outage *outages;
    size_t open_outages;
    int64_t heard_ms;     /* from k8s-watch; 0 until this run's first heartbeat */
    struct outage *stall; /* open while it is silent */
    bool is_dump, synced, service_seen;
};

static void open_outage(struct inquiry *q, const char *resource, int64_t since_ms,
                        const char *reason)
{
    struct outage *outage = xcalloc(1, sizeof *outage);

    outage->since_ms = since_ms;
    outage->resource = xstrdup(resource);
    outage->reason = xstrdup(reason);
    DL_APPEND(q->outages, outage);
    q->open_outages++;
}

static struct outage *find_open(const struct inquiry *q, const char *resource)
{
    struct outage *outage = q->outages ? q->outages->prev : NULL;

    for (size_t left = q->open_outages; outage && left > 0; outage = outage->prev) {
        if (!outage->until_ms && strcmp(outage->resource, resource) == 0)
            return outage;
        left -= !outage->until_ms;
    }
    return NULL;
}

static void close_outage(struct inquiry *q, struct outage *outage)
{
    if (!outage)
        return;
    outage->until_ms = q->merger.now_ms ? q->merger.now_ms : -1;
    q->open_outages--;
}

static void take_gap(struct inquiry *q, const struct record *record)
{
    const cJSON *json = record_extras(record);
    const char *namespace = json_filled(json, "namespace");
    const enum kind kind = kind_of(json_string(json, "apiVersion"), json_string(json, "kind"));
    const char *resource = kind == KIND_OTHER ? "" : kinds[kind].resource;
    struct outage *outage = find_open(q, resource);
    int64_t since_ms = q->merger.now_ms;

    if ((json_get(json, "kind") && !(KIND_BIT(kind) & KINDS_CONSULTED)) ||
        (namespace && strcmp(namespace, q->question->namespace) != 0))
        return;
    time_parse(json_text(json, "since"), &since_ms);
    if (record->type == RECORD_RESUMED)
        close_outage(q, outage);
    else if (!outage)
        open_outage(q, resource, since_ms, json_text(json, "reason"));
}

/* A watch that is frozen, or blocked by a later stage, reports no GAP: it only stops beating. */
static void notice_stall(struct inquiry *q, const struct record *record)
{
    const int64_t now_ms = q->merger.now_ms;
    const bool beats = record->type == RECORD_HEARTBEAT &&
                       span_is(span_member(record->line, "stage"), "\"k8s-watch\"");

    if (q->heard_ms && now_ms - q->heard_ms > STALL_MS && !find_open(q, "")) {
        open_outage(q, "", q->heard_ms, "the pipeline was stalled: nothing came from k8s-watch");
        q->stall = find_open(q, "");
    }
    if (q->merger.interrupted) {
        q->heard_ms = 0;
        q->stall = NULL; /* the RESUMED of the next run closes it */
    } else if (beats || (q->heard_ms && record_is_seen(record))) {
        q->heard_ms = now_ms;
        close_outage(q, q->stall);
        q->stall = NULL;
    }
}

static bool ignores(struct merger *merger, const struct record *record)
{
    return history_ignores(&OWNER_OF(merger, struct inquiry, merger)->history, record);
}

/* Reads on past the instant, to learn whether it lies in a gap, and when that ended. */
static bool take(struct merger *merger, const struct record *record)
{
    struct inquiry *q = OWNER_OF(merger, struct inquiry, merger);

    notice_stall(q, record);
    if (record->type == RECORD_GAP || record->type == RECORD_RESUMED)
        take_gap(q, record);
    if (!q->synced && (record->type == RECORD_SYNCED ||
                       (!merger->snapshot.start && record->type != RECORD_START))) {
        q->synced = true;
        close_outage(q, find_open(q, ""));
    }
    if (record_is_seen(record) && !q->service_seen)
        q->service_seen = object_kind(record->object) == KIND_SERVICE;
    if (!merger->past)
        history_update(&q->history, record, merger->now_ms);
    return !merger->past || q->open_outages > 0 || !q->service_seen ||
           merger->now_ms - merger->until_ms < LOOK_AHEAD_MS;
}

static bool take_dumped(struct dump_reader *reader, const struct record *record, struct error *err)
{
    struct inquiry *q = OWNER_OF(reader, struct inquiry, reader);

    (void)err;
    if (!history_ignores(&q->history, record))
        history_update(&q->history, record, 0);
    return true;
}

static bool read_dump(struct inquiry *q, struct span dump, struct error *err)
{
    q->is_dump = q->synced = true;
    if (q->question->at_text || q->question->timeline)
        return error_set(err, "a dump has no history: --at and --timeline need a recording");
    q->history.stream.listing = q->history.catching_up = true;
    if (!dump_read(&q->reader, dump, err))
        return false;
    q->history.stream.listing = false;
    q->history.kinds = q->reader.kinds;
    q->service_seen = q->history.service != NULL;
    if (!(q->reader.kinds & KIND_BIT(KIND_SERVICE)))
        return error_set(err, "the answer needs services, which the input lacks");
    return q->reader.kinds & KIND_BIT(KIND_POD) || !q->history.service ||
           !(service_selects_pods(q->history.service) || q->history.checked_pods.count) ||
           error_set(err, "the answer needs pods, which the input lacks");
}

static bool read_recording(struct inquiry *q, struct recording *recording, struct error *err)
{
    const struct merger *merger = &q->merger;

    open_outage(q, "", 0, "the recording begins later");
    if (!merge_runs(&q->merger, recording, err))
        return false;
    if (q->question->at_text && !merger->now_ms)
        return error_set(err, "%s has no times, so --at means nothing", recording->name);
    if (q->question->at_text && !merger->past && !find_open(q, "") &&
        merger->until_ms > merger->now_ms + (merger->ended ? 0 : SILENCE_MS))
        open_outage(q, "", merger->now_ms, "the recording ends there");
    return true;
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = *(const struct row *const *)left, *b = *(const struct row *const *)right;
    int order = (int)b->is_pod - (int)a->is_pod;

    order = order ? order : strverscmp(a->name, b->name);
    order = order ? order : strverscmp(a->address, b->address);
    return order ? order : a->port - b->port;
}

static size_t gather(const struct inquiry *q, const struct row *rows, struct answer *answer)
{
    size_t count = 0;

    for (const struct row *row = rows; row; row = row->next) {
        if (row->gone && !q->question->timeline && !q->question->all &&
            answer->at_ms - row->since_ms > GONE_SHOWN_MS)
            continue;
        if (answer->rows)
            answer->rows[answer->row_count++] = row;
        count++;
    }
    return count;
}

/* Counts the rows while the answer has no room for them, and then lists them. */
static size_t gather_all(const struct inquiry *q, struct answer *answer)
{
    size_t count = 0;

    if (q->question->timeline)
        return gather(q, q->history.timeline, answer);
    for (const struct endpoint_history *endpoint = q->history.endpoints; endpoint;
         endpoint = endpoint->hh.next)
        count += gather(q, endpoint->rows, answer);
    return count;
}

static size_t count_hidden(const struct history *history)
{
    size_t hidden = history->cluster.pods.by_name.count;

    if (history->stream.listing || history->keeps_timeline || !history->service ||
        !(service_selects_pods(history->service) || history->checked_pods.count))
        return 0;
    for (const struct endpoint_history *endpoint = history->endpoints; endpoint;
         endpoint = endpoint->hh.next)
        hidden -= endpoint->is_pod && endpoint->rows &&
                  pods_find(&history->cluster.pods, history->namespace, endpoint->name);
    return hidden;
}

static void gather_outages(const struct inquiry *q, struct answer *answer)
{
    const struct outage *outage;
    size_t count;

    DL_COUNT(q->outages, outage, count);
    answer->outages = scratch_array(count, sizeof *answer->outages);
    answer->known = true;
    DL_FOREACH(q->outages, outage) {
        const bool begun = outage->since_ms < answer->at_ms || !q->question->at_text;
        const bool covers = begun && (!outage->until_ms || answer->at_ms < outage->until_ms);

        if (covers || (q->question->timeline && begun && outage->since_ms))
            answer->outages[answer->outage_count++] = outage;
        answer->known = answer->known && !covers;
    }
}

static const char *source_of(const struct inquiry *q, const struct recording *recording)
{
    if (q->question->at_text)
        return scratch_printf("asked as \"%s\"", q->question->at_text);
    if (q->is_dump)
        return "from a dump";
    return q->history.once && strcmp(recording->name, "stdin") == 0 ? "as listed"
                                                                    : "the end of the recording";
}

static void put_answer(struct inquiry *q, const struct recording *recording, struct buf *out)
{
    struct answer answer = { .history = &q->history,
                             .at_ms = q->question->at_text ? q->question->at_ms : q->merger.now_ms,
                             .source = source_of(q, recording) };

    rows_update(&q->history);
    gather_outages(q, &answer);
    answer.rows = scratch_array(gather_all(q, &answer), sizeof *answer.rows);
    gather_all(q, &answer);
    if (!q->question->timeline)
        qsort(answer.rows, answer.row_count, sizeof *answer.rows, compare_rows);
    answer.notes = answer_notes(&q->history, count_hidden(&q->history));
    (q->question->json ? answer_put_json : answer_put_table)(out, &answer);
}

static enum exit_status inquire(struct inquiry *q, struct recording *recording, struct error *err)
{
    const struct question *question = q->question;
    struct span dump;

    if (!recording_read_dump(recording, &dump, err))
        return EXIT_CONFIG;
    if (dump.p && !read_dump(q, dump, err)) {
        error_prefix(err, "%s", recording->name);
        return EXIT_CONFIG;
    }
    if (!dump.p && !read_recording(q, recording, err))
        return EXIT_CONFIG;
    if (!q->synced && q->merger.ended && q->merger.status &&
        strcmp(recording->name, "stdin") == 0) {
        *err = (struct error){ "" };
        return q->merger.status == EXIT_CONFIG ? EXIT_CONFIG : EXIT_TEMPORARY;
    }
    if (!q->synced)
        error_format(err, "%s ends before any listing is complete", recording->name);
    else if (!q->service_seen)
        error_format(err, "found no Service %s/%s", question->namespace, question->service);
    return q->synced && q->service_seen ? EXIT_DONE : EXIT_CONFIG;
}

enum exit_status why(struct recording *recording, const struct question *question, struct buf *out,
                     struct error *err)
{
    struct inquiry q = {
        .question = question,
        .merger = { take, ignores, question->at_text ? question->at_ms : INT64_MAX },
        .reader = { .take = take_dumped },
        .history = { question->namespace, question->service, question->all, question->timeline },
    };
    const enum exit_status status = inquire(&q, recording, err);
    struct outage *outage, *next;

    if (status == EXIT_DONE)
        put_answer(&q, recording, out);
    DL_FOREACH_SAFE(q.outages, outage, next) {
        free(outage->resource);
        free(outage->reason);
        free(outage);
    }
    history_free(&q.history);
    merger_free(&q.merger);
    return status;
}
