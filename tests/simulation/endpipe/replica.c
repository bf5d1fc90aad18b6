#include "replica.h"

#include <stdio.h>

#include "../judge/judge.h"

struct replica replicas[REPLICAS];

static const enum kind watched[] = { KIND_SERVICE, KIND_POD, KIND_SLICE, KIND_ENDPOINTS,
                                     KIND_LEASE };

enum kind draw_watched_kind(void)
{
    return one_in(3) ? KIND_SLICE : watched[draw(COUNT_OF(watched))];
}

static bool has_text(const struct record *record, const char *text)
{
    return memmem(record->line.p, record->line.len, text, strlen(text));
}

/* A STATUS also names the problems that have just ended, but not as a "reason". */
static bool has_problem(const struct record *record, const char *reason)
{
    return has_text(record, scratch_printf("\"reason\":\"%s\"", reason));
}

static void read_status(struct reports *reports, const struct record *record)
{
    const char *service = json_text(record_extras(record), "service");
    const uint64_t bit = bit_of(service[strlen(service) - 1] - 'a');

    if (text_equal(service, SERVICE)) {
        if (reports->warns_of_claimant)
            reports->warned_until_ms = history.now_ms;
        reports->warns_of_claimant =
            has_problem(record, "TwoPrimaries") || has_problem(record, "StalePrimary");
        reports->warns_of_setting = has_problem(record, "BadSetting");
    } else if (has_problem(record, "LimitExceeded")) {
        reports->cut_neighbours |= bit;
    } else {
        reports->cut_neighbours &= ~bit;
    }
}

static void read_event(struct replica *replica, const struct record *record)
{
    static const char key[] = OUR_PREFIX "accept-primary=";
    const char *message = json_text(record_extras(record), "message");
    const char *value = strstr(message, key);

    TELL("replica %d says: %s", replica->index, message);
    if (!value)
        return;
    value += strlen(key);
    snprintf(replica->reports.accept_value, sizeof replica->reports.accept_value, "%.*s",
             (int)strcspn(value, " '"), value);
}

/* The records that reach k8s-apply, from either stage. */
static void take_output(struct replica *replica, const struct record *record)
{
    if (record->type != RECORD_COMMIT && !record_is_seen(record))
        TELL_RECORD("replica %d: %.*s", replica->index, (int)record->line.len, record->line.p);
    if (record_is_want(record))
        writer_take_record(&replica->writer, record);
    else if (record->type == RECORD_STATUS)
        read_status(&replica->reports, record);
    else if (record->type == RECORD_EVENT)
        read_event(replica, record);
}

static struct record record_from(struct span line)
{
    struct record record;
    struct error err;

    if (!record_parse(line, &record, &err))
        diag_die(EXIT_TEMPORARY, "%s: %.*s", err.text, (int)line.len, line.p);
    return record;
}

static void drain_records(struct replica *replica, struct buf *lines,
                          void (*take)(struct replica *, const struct record *))
{
    for (const char *p = lines->p, *end; lines->len && (end = strchr(p, '\n')); p = end + 1) {
        const struct record record = record_from((struct span){ p, (size_t)(end - p) });

        take(replica, &record);
    }
    if (lines->len)
        buf_cut(lines, 0);
}

/* What ep-health only passes on has already been taken from ep-compute. */
static void take_computed(struct replica *replica, const struct record *record)
{
    take_output(replica, record);
    core_take_record(replica->core, record);
    drain_records(replica, &replica->decided, take_output);
}

static void feed(struct replica *replica, const char *line)
{
    const struct record record = record_from(span_of(line));
    struct error err;

    if (!engine_handle(&replica->engine, &record, &err))
        diag_die(EXIT_TEMPORARY, "%s", err.text);
    drain_records(replica, &replica->computed, take_computed);
}

static void feed_version(struct replica *replica, const struct version *version, bool is_listing)
{
    const char *type = version->is_deletion                 ? "DELETED"
                       : version->is_creation || is_listing ? "ADDED"
                                                            : "MODIFIED";
    struct buf line = { 0 };

    buf_printf(&line, "{\"type\":\"%s\",\"object\":", type);
    buf_add(&line, version->text);
    buf_add_char(&line, '}');
    writer_see(&replica->writer, version);
    judge_version_delivered(replica, version);
    feed(replica, buf_to_scratch(&line));
}

/* The members that describe a watch in START, GAP and RESUMED. */
static const char *describe_watch(enum kind kind)
{
    return scratch_printf("\"apiVersion\":\"%s\",\"kind\":\"%s\",\"resource\":\"%s\"%s",
                          kinds[kind].api_version, kinds[kind].name, kinds[kind].resource,
                          kind == KIND_LEASE ? ",\"namespace\":\"" OWN_NAMESPACE
                                               "\",\"selector\":\"" LABEL_REMEMBERS "\""
                                             : "");
}

static void feed_start(struct replica *replica)
{
    struct buf line = { 0 };

    buf_add(&line, "{\"type\":\"START\",\"version\":1,\"resources\":[");
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        buf_printf(&line, "%s{%s}", i ? "," : "", describe_watch(watched[i]));
    buf_add(&line, "]}");
    feed(replica, buf_to_scratch(&line));
}

/* A listing shows only the latest version of each object that has changed, in no order that a
 * replica may rely on. */
static void list(struct replica *replica, enum kind kind)
{
    struct watch *watch = &replica->watches[kind];
    const int count = api.object_count, first = draw(count);

    for (int i = 0; i < count; i++) {
        const struct object *object = &api.objects[(first + i) % count];

        if (object->kind == kind && object->latest && object->latest->number > watch->version &&
            (watch->version || exists(object->latest)))
            feed_version(replica, object->latest, !watch->version);
    }
    watch->version = api.version;
}

static void begin_gap(struct replica *replica, enum kind kind)
{
    replica->watches[kind].has_gap = true;
    feed(replica,
         scratch_printf("{\"type\":\"GAP\",%s,\"reason\":\"no reply\"%s}", describe_watch(kind),
                        replica->watches[kind].version ? "" : ",\"pending\":true"));
}

/* A watch either resumes and then catches up, or has expired and is listed again. */
static void end_gap(struct replica *replica, enum kind kind)
{
    const bool was_pending = !replica->watches[kind].version;

    replica->watches[kind].has_gap = false;
    if (was_pending)
        list(replica, kind);
    feed(replica, scratch_printf("{\"type\":\"RESUMED\",%s}", describe_watch(kind)));
    if (was_pending || one_in(2))
        return;
    feed(replica, scratch_printf("{\"type\":\"RELIST\",%s}", describe_watch(kind)));
    list(replica, kind);
    feed(replica, "{\"type\":\"SYNCED\"}");
    judge_view_changed(replica);
}

static void catch_up(struct replica *replica, enum kind kind)
{
    const struct watch_troubles *troubles = &replica->watch_troubles[kind];
    const int64_t delay_ms = history.now_ms < troubles->delayed_until_ms ? troubles->delay_ms : 0;
    struct watch *watch = &replica->watches[kind];

    while (watch->version < api.version) {
        const struct version *version = api.log[watch->version + 1];

        if (version->object->kind == kind && ms_since(version->written_ms) < delay_ms)
            return;
        watch->version++;
        if (version->object->kind != kind)
            continue;
        feed_version(replica, version, false);
        judge_view_changed(replica);
    }
}

static void run_watch(struct replica *replica, enum kind kind)
{
    const bool is_down = history.now_ms < replica->watch_troubles[kind].gap_until_ms;

    if (is_down && !replica->watches[kind].has_gap)
        begin_gap(replica, kind);
    else if (!is_down && replica->watches[kind].has_gap)
        end_gap(replica, kind);
    else if (!is_down)
        catch_up(replica, kind);
}

static const char *allow_option(uint64_t allowed)
{
    struct buf text = { 0 };

    if (allowed == UINT64_MAX)
        return "192.0.2.0/24";
    FOR_EACH_IN(address, allowed & ~bit_of(0))
        buf_printf(&text, "%s%s", text.len ? "," : "", address_text(address));
    return buf_to_scratch(&text);
}

/* The smallest budget, so that a few hundred addresses fill a namespace's share of it. */
static void start_compute(struct replica *replica)
{
    struct error err;

    for (const struct opt *option = targets_job.options; option->name; option++)
        if (text_equal(option->name, "memory-budget"))
            *option->number = option->min;
    engine_init(&replica->engine, &replica->computed, NULL);
    replica->engine.omits_unused = true;
    if (!engine_add_job(&replica->engine, "targets", &(struct engine_settings){ "endpipe", 100 },
                        &err))
        diag_die(EXIT_CONFIG, "%s", err.text);
}

void replica_start(struct replica *replica, uint64_t allowed)
{
    TELL("replica %d starts", replica->index);
    replica->is_running = true;
    replica->incarnation++;
    replica->allowed = allowed;
    start_compute(replica);
    replica->core = core_start(allow_option(allowed), &replica->decided);
    judge_replica_starts(replica);
    feed_start(replica);
    for (size_t i = 0; i < COUNT_OF(watched); i++) {
        if (watched[i] == KIND_LEASE &&
            history.now_ms < replica->watch_troubles[KIND_LEASE].gap_until_ms) {
            note_event(EVENT_LEASES_PENDING);
            begin_gap(replica, KIND_LEASE);
        } else {
            list(replica, watched[i]);
        }
    }
    feed(replica, "{\"type\":\"SYNCED\"}");
    judge_view_changed(replica);
}

void replica_stop(struct replica *replica)
{
    if (!replica->is_running)
        return;
    replica->is_running = false;
    core_stop(replica->core);
    engine_free(&replica->engine);
    buf_free(&replica->computed);
    buf_free(&replica->decided);
    writer_free(&replica->writer);
    replica->prober.count = 0;
    replica->reports = (struct reports){ 0 };
    memset(replica->watches, 0, sizeof replica->watches);
}

static void deliver_answer(struct replica *replica, const struct request *request)
{
    const struct ip ip = address_to_ip(request->reply.address);
    struct lookup_report report = { 0 };

    TELL_RECORD("replica %d finds %s at .%d", replica->index, request->name,
                request->reply.address);
    answer_add(&report.answer, &ip);
    judge_answer_delivered(replica, request->reply.address);
    core_take_answer(replica->core, request->id, report);
}

static void deliver_result(struct replica *replica, const struct request *request)
{
    struct probe_report report = { .result = reply_result(&request->reply) };

    TELL_RECORD("replica %d probes %s%s: %s", replica->index,
                request->is_for_sentinel ? "the Sentinel at " : "",
                addresses_describe(bit_of(request->address)),
                report.result.master ? report.result.master : reason_name(report.result.reason));
    report.result.latency_us = (uint32_t)(ms_since(request->reply.began_ms) * 1000 + 1);
    judge_reply_delivered(replica, &request->reply);
    core_take_result(replica->core, request->id, &report);
}

static void turn(struct replica *replica)
{
    char *messages = core_turn(replica->core);

    drain_records(replica, &replica->decided, take_output);
    if (*messages)
        judge_probes_asked(replica, prober_take_messages(&replica->prober, messages));
}

void replica_tick(struct replica *replica)
{
    const size_t first = (size_t)(history.now_ms / TICK_MS);
    struct request done;

    for (size_t i = 0; i < COUNT_OF(watched); i++)
        run_watch(replica, watched[(first + i) % COUNT_OF(watched)]);
    turn(replica);
    while (prober_next_reply(&replica->prober, &replica->probe_troubles, &done)) {
        if (*done.name)
            deliver_answer(replica, &done);
        else
            deliver_result(replica, &done);
        turn(replica);
    }
}

bool replica_is_current(const struct replica *replica)
{
    if (!replica->is_running || history.now_ms < replica->probe_troubles.stalled_until_ms)
        return false;
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        if (replica->watches[watched[i]].has_gap ||
            replica->watches[watched[i]].version < api.latest_of[watched[i]])
            return false;
    return true;
}
