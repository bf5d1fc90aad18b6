#include "recording/merge_runs.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/version.h"
#include "json/scan.h"

static void emit(struct merger *merger, const struct record *record)
{
    merger->stopped = merger->stopped || !merger->take(merger, record);
    merger->underway = true;
    if (!merger->stopped)
        snapshot_update(&merger->snapshot, record, NULL);
}

/* Emits the lines, and frees them. */
static void emit_lines(struct merger *merger, struct buf *text)
{
    struct linebuf lines = { .bytes = *text };
    struct record record;
    struct error err;
    struct span line;

    *text = (struct buf){ 0 };
    while (linebuf_next(&lines, &line)) {
        const struct scratch_mark mark = scratch_mark();

        if (record_parse(line, &record, &err))
            emit(merger, &record);
        scratch_release(mark);
    }
    linebuf_free(&lines);
}

static void open_timed(const struct merger *merger, struct buf *out, enum record_type type)
{
    record_open(out, type);
    json_put_string(out, "time", merger->now_ms ? time_format(merger->now_ms) : NULL);
}

static void interrupt(struct merger *merger, const char *reason)
{
    struct buf text = { 0 };

    buf_free(&merger->held);
    if (merger->interrupted || !merger->snapshot.start)
        return;
    merger->interrupted = true;
    open_timed(merger, &text, RECORD_GAP);
    json_put_string(&text, "since", merger->now_ms ? time_format(merger->now_ms) : NULL);
    json_put_string(&text, "reason", reason);
    record_close(&text);
    emit_lines(merger, &text);
}

static void put_undoing(const struct merger *merger, enum entry_kind kind,
                        const struct snapshot_entry *entry, struct buf *out)
{
    if (kind == ENTRY_GAP) {
        const struct record record = line_record(entry->line);
        const cJSON *extras = record_extras(&record), *member;

        open_timed(merger, out, RECORD_RESUMED);
        cJSON_ArrayForEach(member, extras)
            if (strcmp(member->string, "since") != 0 && strcmp(member->string, "reason") != 0)
                json_put_tree(out, member->string, member);
    } else {
        const struct identity id = snapshot_entry_identity(entry);

        open_timed(merger, out, kind == ENTRY_SEEN ? RECORD_DELETED : RECORD_RELEASE);
        if (kind == ENTRY_SEEN)
            json_put_bool(out, "trimmed", true);
        object_put_reference(out, "object", &id);
    }
    record_close(out);
}

/* Undoes the entries that were not stated again after the interruption. */
static void sweep(struct merger *merger, enum entry_kind kind)
{
    struct buf text = { 0 };

    for (const struct snapshot_entry *entry = merger->snapshot.entries[kind]; entry;
         entry = entry->hh.next) {
        const struct scratch_mark mark = scratch_mark();

        if (entry->generation != merger->snapshot.generation)
            put_undoing(merger, kind, entry, &text);
        scratch_release(mark);
    }
    emit_lines(merger, &text);
}

static void advance(struct merger *merger, int64_t ms)
{
    merger->now_ms = ms;
    merger->past = merger->past || ms > merger->until_ms;
}

static bool check_version(const struct record *record, struct error *err)
{
    const int64_t version = json_int(record_extras(record), "version", FORMAT_VERSION);

    return version <= FORMAT_VERSION ||
           error_set(err,
                     "the recording has format version %" PRId64 ", and endpipe %s reads up to "
                     "version %d; upgrade endpipe",
                     version, ENDPIPE_VERSION, FORMAT_VERSION);
}

static const char *hole_reason(const struct merger *merger, const char *gap, bool same_run)
{
    if (gap)
        return scratch_printf("nothing was recorded: %s", gap);
    if (same_run)
        return "a part of the recording is missing";
    return merger->ended ? "the pipeline was stopped" : "the pipeline died, or was not recorded";
}

static bool take_header(struct merger *merger, const struct record *record, struct error *err)
{
    const cJSON *header = record_extras(record);
    const int64_t position = json_int(header, "position", 0);
    bool same_run;

    if (!check_version(record, err))
        return false;
    same_run = !text_replace(&merger->run, json_text(header, "run"));
    merger->skips_snapshot = same_run && position == merger->position && !merger->snapshot_left;
    if (!merger->skips_snapshot) {
        interrupt(merger, hole_reason(merger, json_string(header, "gap"), same_run));
        advance(merger, record_time_ms(record, merger->now_ms));
    }
    merger->position = position;
    merger->snapshot_left = json_int(header, "snapshot", 0);
    return true;
}

static void restart(struct merger *merger, const struct record *start)
{
    struct buf text = { 0 };

    merger->snapshot.generation++;
    merger->sweeps_seen = merger->sweeps_wants = true;
    open_timed(merger, &text, RECORD_RELIST);
    json_put_raw(&text, "start", start->line);
    record_close(&text);
    emit_lines(merger, &text);
    if (!merger->stopped)
        snapshot_update(&merger->snapshot, start, NULL);
}

static void pass(struct merger *merger, const struct record *record)
{
    if (record->type == RECORD_SYNCED && merger->sweeps_seen) {
        sweep(merger, ENTRY_SEEN);
        sweep(merger, ENTRY_GAP);
        merger->sweeps_seen = merger->interrupted = false;
    }
    if (record->type == RECORD_COMMIT) {
        emit_lines(merger, &merger->held);
        if (merger->sweeps_wants && !merger->sweeps_seen) {
            sweep(merger, ENTRY_WANT);
            merger->sweeps_wants = false;
        }
    }
    if (merger->snapshot.start && record->type != RECORD_RESULT &&
        (merger->held.len > 0 || record_is_want(record)))
        record_pass_on(&merger->held, record);
    else
        emit(merger, record);
}

/* Counts the line, and moves the clock. False if it is to be skipped. */
static bool keep_count(struct merger *merger, const struct record *record)
{
    const int64_t ms = record_time_ms(record, merger->now_ms);

    if (merger->snapshot_left > 0) {
        merger->snapshot_left--;
        return !merger->skips_snapshot;
    }
    merger->position++;
    /* A RESULT can come in the middle of another change, which it must not cut in two. */
    if (record->type == RECORD_RESULT && ms > merger->until_ms && !merger->past)
        return false;
    advance(merger, ms);
    return true;
}

static bool take_record(struct merger *merger, const struct record *record, struct error *err)
{
    const bool skipped = merger->snapshot_left > 0 && merger->skips_snapshot;

    if (record->type == RECORD_RECORDING)
        return take_header(merger, record, err);
    if (record->type == RECORD_START && !check_version(record, err))
        return false;
    if (record->type == RECORD_START && !skipped)
        interrupt(merger, hole_reason(merger, NULL, false));
    if (!keep_count(merger, record))
        return true;
    merger->ended = record->type == RECORD_END;
    if (merger->ended)
        merger->status = record_read_end(record).status;
    else if (record->type == RECORD_START && merger->underway)
        restart(merger, record);
    else if (!merger->ignores || !merger->ignores(merger, record))
        pass(merger, record);
    return true;
}

bool merge_runs(struct merger *merger, struct recording *recording, struct error *err)
{
    enum recording_step step = RECORDING_RECORD;

    merger->snapshot.is_brief = true;
    while (step == RECORDING_RECORD && !merger->stopped) {
        const struct scratch_mark mark = scratch_mark();
        struct record record;

        step = recording_next(recording, &record, err);
        if (step == RECORDING_RECORD && !take_record(merger, &record, err))
            return error_wrap(err, "%s", recording_place(recording));
        scratch_release(mark);
    }
    return step != RECORDING_FAILED;
}

void merger_free(struct merger *merger)
{
    snapshot_free(&merger->snapshot);
    buf_free(&merger->held);
    free(merger->run);
}
