#include "history/why/why.h"

#include "base/clock.h"
#include "history/merge_runs.h"
#include "history/why/answer.h"
#include "history/why/causes.h"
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
    struct inventory inventory;
    struct history history; /* of the Service that best fits the name so far; unused in a scan */
    char *namespace;        /* that Service's */
    enum fit fit;
    bool is_ambiguous;
    struct buf dumped_records; /* those of a dump that are no objects */
    struct outage *outages;
    size_t open_outages;
    int64_t heard_ms;     /* from k8s-watch; 0 until this run's first heartbeat */
    struct outage *stall; /* open while it is silent */
    bool synced, service_seen;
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
        (namespace && q->namespace && strcmp(namespace, q->namespace) != 0) ||
        json_tristate(json, "pending") == TRI_TRUE || json_tristate(json, "forbidden") == TRI_TRUE)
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

static bool is_scan(const struct inquiry *q)
{
    return !q->question->service.name;
}

/* The inventory needs every object, but only the writes for the Service in question. */
static bool ignores(struct merger *merger, const struct record *record)
{
    const struct inquiry *q = OWNER_OF(merger, struct inquiry, merger);

    return !is_scan(q) && !record_is_seen(record) && history_ignores(&q->history, record);
}

static void tell_history(struct inquiry *q, const struct record *record)
{
    if (!is_scan(q) && !history_ignores(&q->history, record))
        history_update(&q->history, record, q->merger.now_ms);
}

/* Begins the history anew, for the namespace in force, from what the inventory has by now. */
static void restart_history(struct inquiry *q)
{
    const struct history old = q->history;

    history_free(&q->history);
    q->history = (struct history){ q->namespace,
                                   old.name,
                                   old.keeps_remote,
                                   old.keeps_timeline,
                                   .kinds = q->inventory.kinds,
                                   .once = old.once,
                                   .preset = old.preset,
                                   .restarting = true,
                                   .catching_up = true,
                                   .runs = old.runs };
    for (const struct item *item = q->inventory.items; item; item = item->hh.next) {
        const struct scratch_mark mark = scratch_mark();
        const struct span text = span_of(item->text);

        q->history.stream.listing = true;
        if (text.p)
            tell_history(q, &(struct record){ RECORD_ADDED, text, text });
        scratch_release(mark);
    }
    q->history.stream = old.stream;
    q->history.restarting = old.restarting;
}

/* Reports whether this Service is now the one in question, in another namespace than before. */
static bool consider_service(struct inquiry *q, const char *namespace, const char *name)
{
    const struct service_name *asked = &q->question->service;
    const enum fit fit =
        text_equal(name, asked->name) ? service_name_fit(asked, namespace) : FIT_NONE;

    if (fit == FIT_ANYWHERE && q->fit == fit && strcmp(namespace, q->namespace) != 0)
        q->is_ambiguous = true;
    if (fit <= q->fit)
        return false;
    q->fit = fit;
    q->service_seen = true;
    q->is_ambiguous = false;
    return text_replace(&q->namespace, namespace);
}

static void look_for_service(struct inquiry *q, const struct record *record)
{
    struct identity id;
    struct error err;

    if (record_is_seen(record) && object_kind(record->object) == KIND_SERVICE &&
        object_identify(record->object, &id, &err) && consider_service(q, id.namespace, id.name))
        restart_history(q);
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
    look_for_service(q, record);
    if (!merger->past) {
        inventory_update(&q->inventory, record);
        tell_history(q, record);
        q->inventory.now_ms = merger->now_ms;
    }
    return !merger->past || q->open_outages > 0 || !q->service_seen ||
           merger->now_ms - merger->until_ms < LOOK_AHEAD_MS;
}

static bool take_dumped(struct dump_reader *reader, const struct record *record, struct error *err)
{
    struct inquiry *q = OWNER_OF(reader, struct inquiry, reader);

    (void)err;
    inventory_update(&q->inventory, record);
    if (!record_is_seen(record))
        record_pass_on(&q->dumped_records, record);
    return true;
}

static void replay_dumped_records(struct inquiry *q)
{
    struct linebuf lines = { .bytes = q->dumped_records };
    struct record record;
    struct error err;

    q->dumped_records = (struct buf){ 0 };
    for (struct span line; linebuf_next(&lines, &line);)
        if (record_parse(line, &record, &err))
            tell_history(q, &record);
    linebuf_free(&lines);
}

/* With nothing but a deployed Service, there is nothing to say of it. */
static bool lacks_pods(const struct inquiry *q)
{
    const unsigned telling = ~(KIND_BIT(KIND_SERVICE) | KIND_BIT(KIND_NODE));
    const struct service *service = q->history.service;

    return service && *service->uid && !(q->inventory.kinds & telling) &&
           (service_selects_pods(service) || q->history.checked_pods.count);
}

static bool read_dump(struct inquiry *q, struct span dump, struct error *err)
{
    const struct service_name *asked = &q->question->service;

    q->inventory.input = INPUT_DUMP;
    q->synced = true;
    if (q->question->at_text || q->question->timeline)
        return error_set(err, "a dump has no history: --at and --timeline need a recording");
    if (!dump_read(&q->reader, dump, err))
        return false;
    q->inventory.kinds = q->reader.kinds;
    q->inventory.has_custom_resources = q->reader.has_custom_resources;
    inventory_fill_namespaces(&q->inventory, asked->is_default ? NULL : asked->namespace);
    if (is_scan(q))
        return true;
    if (!(q->reader.kinds & KIND_BIT(KIND_SERVICE)))
        return error_set(err, "the answer needs services, which the input lacks");
    for (const struct item *item = q->inventory.items; item; item = item->hh.next)
        if (item->kind == KIND_SERVICE)
            consider_service(q, item->namespace, item->name);
    restart_history(q);
    q->history.restarting = true;
    replay_dumped_records(q);
    q->history.restarting = false;
    return !lacks_pods(q) || error_set(err, "the answer needs pods, which the input lacks");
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

    if (history->restarting || history->keeps_timeline || !history->service ||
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
    if (q->inventory.input == INPUT_DUMP)
        return "from a dump";
    return q->inventory.once && strcmp(recording->name, "stdin") == 0 ? "as listed"
                                                                      : "the end of the recording";
}

/* The rows know more than the slices tell, as long as the input has probes. */
static struct target_reports reports_of(const struct history *history)
{
    struct target_reports reports = { 0 };
    const struct endpoint_history *endpoint;
    const struct row *row;
    size_t count = 0;

    for (endpoint = history->endpoints; endpoint; endpoint = endpoint->hh.next)
        DL_FOREACH(endpoint->rows, row)
            count++;
    reports.items = scratch_array(count, sizeof *reports.items);
    for (endpoint = history->endpoints; endpoint; endpoint = endpoint->hh.next) {
        DL_FOREACH(endpoint->rows, row) {
            const enum presence wanted = row->presence[SIDE_WANTED];
            const enum presence presence = wanted ? wanted : row->presence[SIDE_CONFIRMED];

            if (row->checked && !row->gone && (wanted || presence > PRESENCE_ABSENT))
                reports.items[reports.count++] = (struct target_report){ row->name,
                                                                         row->reason,
                                                                         row->detail,
                                                                         row->is_pod,
                                                                         presence == PRESENCE_READY,
                                                                         row->trouble != 0 };
        }
    }
    return reports;
}

static void put_needs(const struct diagnosis *diagnosis, struct buf *out)
{
    const cJSON *need;

    cJSON_ArrayForEach(need, diagnosis->needs)
        add_line(out, need->valuestring);
}

/* Returns the number of certain faults. */
static size_t put_service(struct inquiry *q, struct answer answer, struct buf *out)
{
    const struct item *service =
        inventory_find(&q->inventory, "Service", q->namespace, q->history.name);
    struct diagnosis diagnosis = { 0 };

    rows_update(&q->history);
    if (service) {
        diagnosis = diagnose(&q->inventory, service, reports_of(&q->history));
        answer.diagnosis = &diagnosis;
    }
    answer.history = &q->history;
    answer.rows = scratch_array(gather_all(q, &answer), sizeof *answer.rows);
    gather_all(q, &answer);
    if (!q->question->timeline)
        qsort(answer.rows, answer.row_count, sizeof *answer.rows, compare_rows);
    answer.notes = answer_notes(&answer, q->inventory.input, count_hidden(&q->history));
    if (q->question->needs)
        put_needs(&diagnosis, out);
    else
        (q->question->json ? answer_put_json : answer_put_table)(out, &answer);
    return service ? diagnosis.faults : answer.known;
}

static size_t put_answer(struct inquiry *q, const struct recording *recording, struct buf *out)
{
    struct answer answer = { .question = q->question,
                             .at_ms = q->question->at_text ? q->question->at_ms : q->merger.now_ms,
                             .source = source_of(q, recording) };

    inventory_index(&q->inventory);
    gather_outages(q, &answer);
    if (!is_scan(q))
        return put_service(q, answer, out);
    answer.notes = scan_notes(&q->inventory);
    return scan_put(out, &q->inventory, &answer);
}

static bool check_found(const struct inquiry *q, struct error *err)
{
    const struct service_name *asked = &q->question->service;
    const char *title = is_scan(q) ? "" : table_key(asked->namespace, asked->name);

    if (q->is_ambiguous)
        return error_set(err, "several namespaces have a Service %s%s", asked->typed,
                         service_name_suggestion(asked, &q->inventory));
    if (q->service_seen)
        return true;
    return error_set(err, "found no Service %s%s%s", asked->typed,
                     strcmp(title, asked->typed) == 0 || asked->is_default
                         ? ""
                         : scratch_printf(" in the namespace %s", asked->namespace),
                     service_name_suggestion(asked, &q->inventory));
}

static enum exit_status inquire(struct inquiry *q, struct recording *recording, struct error *err)
{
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
    if (!q->synced) {
        error_format(err,
                     q->merger.underway ? "%s ends before any listing is complete" : "%s is empty",
                     recording->name);
        return EXIT_CONFIG;
    }
    return check_found(q, err) ? EXIT_DONE : EXIT_CONFIG;
}

enum exit_status why(struct recording *recording, const struct question *question, struct buf *out,
                     struct error *err)
{
    struct inquiry q = {
        .question = question,
        .merger = { take, ignores, question->at_text ? question->at_ms : INT64_MAX },
        .reader = { .take = take_dumped, .detail = DETAIL_MESSAGES },
        .inventory = { .input = question->live ? INPUT_LIVE : INPUT_RECORDING,
                       .search_limit = SIZE_MAX },
        .history = { NULL, question->service.name, question->all, question->timeline },
        .namespace = xstrdup(question->service.namespace),
        .service_seen = !question->service.name,
    };
    enum exit_status status;
    struct outage *outage, *next;

    *err = (struct error){ "" };
    q.history.namespace = q.namespace;
    status = inquire(&q, recording, err);
    if (status == EXIT_DONE && put_answer(&q, recording, out) && question->exit_code &&
        !question->needs) {
        *err = (struct error){ "" };
        status = EXIT_DIFFERS;
    } else if (question->needs && q.synced && !q.service_seen) {
        buf_printf(out, "services?namespace=&field-selector=metadata.name=%s\n", q.history.name);
        status = EXIT_DONE;
    }
    DL_FOREACH_SAFE(q.outages, outage, next) {
        free(outage->resource);
        free(outage->reason);
        free(outage);
    }
    history_free(&q.history);
    inventory_free(&q.inventory);
    buf_free(&q.dumped_records);
    free(q.namespace);
    merger_free(&q.merger);
    return status;
}
