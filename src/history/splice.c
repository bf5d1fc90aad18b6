#include "splice.h"

#include <inttypes.h>

#include "clock.h"
#include "scan.h"
#include "version.h"

static void emit(struct splice *splice, const struct record *record)
{
    splice->stopped = splice->stopped || !splice->take(splice, record);
    splice->underway = true;
    if (!splice->stopped)
        digest_take(&splice->digest, record, NULL);
}

/* Emits the lines, and frees them. */
static void emit_lines(struct splice *splice, struct buf *text)
{
    struct lines lines = { .bytes = *text };
    struct record record;
    struct error err;
    struct span line;

    *text = (struct buf){ 0 };
    while (lines_next(&lines, &line)) {
        const struct scratch_mark mark = scratch_mark();

        if (record_parse(line, &record, &err))
            emit(splice, &record);
        scratch_release(mark);
    }
    lines_free(&lines);
}

static void open_timed(const struct splice *splice, struct buf *out, enum record_type type)
{
    record_open(out, type);
    json_put_string(out, "time", splice->now_ms ? time_format(splice->now_ms) : NULL);
}

static void interrupt(struct splice *splice, const char *reason)
{
    struct buf text = { 0 };

    buf_free(&splice->held);
    if (splice->interrupted || !splice->digest.start)
        return;
    splice->interrupted = true;
    open_timed(splice, &text, RECORD_GAP);
    json_put_string(&text, "since", splice->now_ms ? time_format(splice->now_ms) : NULL);
    json_put_string(&text, "reason", reason);
    record_close(&text);
    emit_lines(splice, &text);
}

static void put_undoing(const struct splice *splice, enum fact_sort sort, const struct fact *fact,
                        struct buf *out)
{
    if (sort == FACT_GAP) {
        const struct record record = line_record(fact->line);
        const cJSON *extras = record_extras(&record), *member;

        open_timed(splice, out, RECORD_RESUMED);
        cJSON_ArrayForEach(member, extras)
            if (strcmp(member->string, "since") != 0 && strcmp(member->string, "reason") != 0)
                json_put_tree(out, member->string, member);
    } else {
        const struct identity id = fact_identity(fact);

        open_timed(splice, out, sort == FACT_SEEN ? RECORD_DELETED : RECORD_RELEASE);
        if (sort == FACT_SEEN)
            json_put_bool(out, "trimmed", true);
        object_put_reference(out, "object", &id);
    }
    record_close(out);
}

/* Undoes the facts that were not stated again after the interruption. */
static void sweep(struct splice *splice, enum fact_sort sort)
{
    struct buf text = { 0 };

    for (const struct fact *fact = splice->digest.facts[sort]; fact; fact = fact->hh.next) {
        const struct scratch_mark mark = scratch_mark();

        if (fact->era != splice->digest.era)
            put_undoing(splice, sort, fact, &text);
        scratch_release(mark);
    }
    emit_lines(splice, &text);
}

static void advance(struct splice *splice, int64_t ms)
{
    splice->now_ms = ms;
    splice->past = splice->past || ms > splice->until_ms;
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

static const char *hole_reason(const struct splice *splice, const char *gap, bool same_run)
{
    if (gap)
        return scratch_printf("nothing was recorded: %s", gap);
    if (same_run)
        return "a part of the recording is missing";
    return splice->ended ? "the pipeline was stopped" : "the pipeline died, or was not recorded";
}

static bool take_header(struct splice *splice, const struct record *record, struct error *err)
{
    const cJSON *header = record_extras(record);
    const int64_t position = json_int(header, "position", 0);
    bool same_run;

    if (!check_version(record, err))
        return false;
    same_run = !text_replace(&splice->run, json_text(header, "run"));
    splice->skips_snapshot = same_run && position == splice->position && !splice->snapshot_left;
    if (!splice->skips_snapshot) {
        interrupt(splice, hole_reason(splice, json_string(header, "gap"), same_run));
        advance(splice, record_time_ms(record, splice->now_ms));
    }
    splice->position = position;
    splice->snapshot_left = json_int(header, "snapshot", 0);
    return true;
}

static void restart(struct splice *splice, const struct record *start)
{
    struct buf text = { 0 };

    splice->digest.era++;
    splice->sweeps_seen = splice->sweeps_wants = true;
    open_timed(splice, &text, RECORD_RELIST);
    json_put_raw(&text, "start", start->line);
    record_close(&text);
    emit_lines(splice, &text);
    if (!splice->stopped)
        digest_take(&splice->digest, start, NULL);
}

static void pass(struct splice *splice, const struct record *record)
{
    if (record->type == RECORD_SYNCED && splice->sweeps_seen) {
        sweep(splice, FACT_SEEN);
        sweep(splice, FACT_GAP);
        splice->sweeps_seen = splice->interrupted = false;
    }
    if (record->type == RECORD_COMMIT) {
        emit_lines(splice, &splice->held);
        if (splice->sweeps_wants && !splice->sweeps_seen) {
            sweep(splice, FACT_WANT);
            splice->sweeps_wants = false;
        }
    }
    if (splice->digest.start && record->type != RECORD_RESULT &&
        (splice->held.len > 0 || record_opens_change(record)))
        record_pass_on(&splice->held, record);
    else
        emit(splice, record);
}

/* Counts the line, and moves the clock. False if it is to be skipped. */
static bool keep_count(struct splice *splice, const struct record *record)
{
    const int64_t ms = record_time_ms(record, splice->now_ms);

    if (splice->snapshot_left > 0) {
        splice->snapshot_left--;
        return !splice->skips_snapshot;
    }
    splice->position++;
    /* A RESULT can come in the middle of another change, which it must not cut in two. */
    if (record->type == RECORD_RESULT && ms > splice->until_ms && !splice->past)
        return false;
    advance(splice, ms);
    return true;
}

static bool take_record(struct splice *splice, const struct record *record, struct error *err)
{
    const bool skipped = splice->snapshot_left > 0 && splice->skips_snapshot;

    if (record_is_header(record))
        return take_header(splice, record, err);
    if (record->type == RECORD_START && !check_version(record, err))
        return false;
    if (record->type == RECORD_START && !skipped)
        interrupt(splice, hole_reason(splice, NULL, false));
    if (!keep_count(splice, record))
        return true;
    splice->ended = record->type == RECORD_END;
    if (splice->ended)
        splice->status = record_read_end(record).status;
    else if (record->type == RECORD_START && splice->underway)
        restart(splice, record);
    else if (!splice->ignores || !splice->ignores(splice, record))
        pass(splice, record);
    return true;
}

bool splice_play(struct splice *splice, struct tape *tape, struct error *err)
{
    enum tape_step step = TAPE_RECORD;

    splice->digest.is_brief = true;
    while (step == TAPE_RECORD && !splice->stopped) {
        const struct scratch_mark mark = scratch_mark();
        struct record record;

        step = tape_next(tape, &record, err);
        if (step == TAPE_RECORD && !take_record(splice, &record, err))
            return error_wrap(err, "%s", tape_place(tape));
        scratch_release(mark);
    }
    return step != TAPE_FAILED;
}

void splice_free(struct splice *splice)
{
    digest_free(&splice->digest);
    buf_free(&splice->held);
    free(splice->run);
}
