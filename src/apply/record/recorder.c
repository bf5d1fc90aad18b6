#include "apply/record/recorder.h"

#include <inttypes.h>
#include <strings.h>
#include <unistd.h>

#include "apply/record/disk.h"
#include "base/backoff.h"
#include "base/clock.h"
#include "base/version.h"
#include "stream/settings.h"

enum {
    LEAST_CAP_BYTES = 64 << 10,
    FILES_A_CAP = 8,
    BACKLOG_BYTES = 8 << 20, /* beyond one snapshot, before the disk counts as too slow */
    RETRY_CAP_MS = 10000,
    HASTY_MS = 200, /* the wait for the disk at start-up, and when told to stop */
    PATIENT_MS = 30000,
};

static const char *directory, *cap_text;

const struct opt recorder_options[] = {
    { "record", "DIR", "keep a recording there, for endpipe-why and endpipe-replay", .common = true,
      .text = &directory },
    { "record-max-size", "SIZE", "delete the recording's oldest files beyond this", "256M",
      .text = &cap_text },
    { 0 }
};

static struct {
    enum { RECORDER_OFF, RECORDER_WAITING, RECORDER_WRITING, RECORDER_IN_GAP } state;
    struct snapshot snapshot;
    const char *run;
    int64_t cap_bytes;
    int64_t position; /* this run's lines so far, written or lost, not counting snapshots */
    char time[40];    /* the time of the stream's latest record, as JSON */
    size_t fresh_bytes, snapshot_bytes; /* of the newest file */
    bool listed, has_warned_of_cap;

    char *lost; /* the reason for a gap, kept until a sealed file records it */
    unsigned faults, seals, retries;
    int64_t retry_ms;
} rec;

static int64_t parse_cap(void)
{
    static const char units[] = "kKmMgGtT";
    char *end;
    double bytes = strtod(cap_text, &end);
    const char *unit = *end ? strchr(units, *end) : NULL;

    if (unit) {
        bytes *= (double)(1LL << (10 * ((unit - units) / 2 + 1)));
        end += 1 + (end[1] == 'i');
    }
    if ((*end && strcasecmp(end, "B") != 0) || !(bytes >= LEAST_CAP_BYTES && bytes < 1e18))
        diag_die(EXIT_CONFIG, "--record-max-size: \"%s\" is not a size of 64K or more, such as 1G",
                 cap_text);
    return (int64_t)bytes;
}

/* For exits that do not call recorder_finish. */
static void let_disk_finish(void)
{
    if (rec.state != RECORDER_OFF)
        disk_status(HASTY_MS);
}

static void recorder_start(void)
{
    const uint64_t run = hash_number((uint64_t)clock_wall_ms(), (uint64_t)getpid());
    struct disk_status status;

    if (!directory || !*directory)
        return;
    rec.cap_bytes = parse_cap();
    rec.run = xstrdup(scratch_printf("%016" PRIx64, run));
    disk_start(directory, rec.cap_bytes);
    status = disk_status(HASTY_MS);
    if (status.misconfigured)
        diag_die(EXIT_CONFIG, "--record: %s", status.fault.text);
    rec.state = RECORDER_WAITING;
    atexit(let_disk_finish);
}

static struct span stream_time(void)
{
    return span_of(*rec.time ? rec.time : scratch_printf("\"%s\"", time_format(clock_wall_ms())));
}

static void write_and_free(struct buf *text)
{
    struct line *line = line_new(buf_span(text));

    disk_ask(DISK_WRITE, line);
    line_drop(line);
    buf_free(text);
}

static void write_header(void)
{
    int64_t lines = rec.snapshot.start ? 3 : 0; /* START, SYNCED and COMMIT */
    struct buf text = { 0 };

    for (enum entry_kind kind = ENTRY_SEEN; kind < ENTRY_KINDS; kind++)
        lines += HASH_COUNT(rec.snapshot.entries[kind]);
    record_open(&text, RECORD_RECORDING);
    json_put_raw(&text, "time", stream_time());
    json_put_int(&text, "version", FORMAT_VERSION);
    json_put_string(&text, "release", ENDPIPE_VERSION);
    json_put_string(&text, "run", rec.run);
    json_put_int(&text, "position", rec.position);
    json_put_int(&text, "snapshot", lines);
    json_put_string(&text, "gap", rec.lost);
    json_close(&text, '}');
    write_and_free(&text);
}

/* Copies no record: the disk's thread shares the snapshot's lines. */
static void write_snapshot(void)
{
    const struct snapshot *snapshot = &rec.snapshot;
    struct buf commit = { 0 };

    if (snapshot->start)
        disk_ask(DISK_WRITE, snapshot->start);
    for (enum entry_kind kind = ENTRY_SEEN; kind < ENTRY_KINDS; kind++) {
        for (const struct snapshot_entry *entry = snapshot->entries[kind]; entry;
             entry = entry->hh.next)
            disk_ask(DISK_WRITE, entry->line);
        if (kind == ENTRY_GAP && snapshot->start)
            disk_ask(DISK_WRITE, snapshot->synced);
        if (kind == ENTRY_WANT && snapshot->start) {
            record_open(&commit, RECORD_COMMIT);
            json_put_raw(&commit, "time", stream_time());
            json_close(&commit, '}');
            write_and_free(&commit);
        }
    }
}

/* Call once the newest file holds a whole snapshot, so that only later changes count towards
 * filling it. */
static void reset_file_size(void)
{
    rec.fresh_bytes = 0;
    rec.snapshot_bytes = rec.snapshot.bytes;
    if ((int64_t)rec.snapshot_bytes > rec.cap_bytes / 2 && !rec.has_warned_of_cap) {
        diag_warn("one snapshot takes %zu KiB, so --record-max-size %s keeps little history",
                  rec.snapshot_bytes >> 10, cap_text);
        rec.has_warned_of_cap = true;
    }
}

static void open_file(void)
{
    snapshot_drop_stale_dns(&rec.snapshot);
    disk_ask(DISK_OPEN, NULL);
    write_header();
    write_snapshot();
    disk_ask(DISK_SEAL, NULL);
    rec.state = RECORDER_WRITING;
    reset_file_size();
}

static void enter_gap(const char *reason)
{
    if (!rec.lost) {
        diag_warn("the recording has a gap from here: %s", reason);
        rec.lost = xstrdup(reason);
    }
    rec.state = RECORDER_IN_GAP;
    rec.retry_ms = clock_now_ms() + backoff_ms(++rec.retries, RETRY_CAP_MS);
}

static void handle_disk_status(const struct disk_status *status)
{
    const size_t snapshot_size =
        rec.snapshot.bytes > rec.snapshot_bytes ? rec.snapshot.bytes : rec.snapshot_bytes;

    if (status->faults != rec.faults) {
        enter_gap(status->fault.text);
    } else if (rec.state == RECORDER_WRITING &&
               status->backlog > BACKLOG_BYTES + 2 * snapshot_size) {
        enter_gap(scratch_printf("the disk under %s is too slow", directory));
    } else if (rec.state == RECORDER_WRITING && rec.lost && status->seals != rec.seals) {
        diag_warn("the recording goes on, from a new snapshot");
        text_replace(&rec.lost, NULL);
        rec.retries = 0;
    }
    rec.faults = status->faults;
    rec.seals = status->seals;
}

/* A file holds at least half as many bytes of changes as of snapshot, however small the cap. */
static bool file_is_full(void)
{
    return (int64_t)rec.fresh_bytes >= rec.cap_bytes / FILES_A_CAP &&
           rec.fresh_bytes >= rec.snapshot_bytes / 2;
}

static void rotate_if_due(bool last_chance)
{
    const struct disk_status status = disk_status(0);

    handle_disk_status(&status);
    if (!stream_is_between_changes(&rec.snapshot.stream))
        return;
    if (!rec.listed) /* the first listing is the first file's snapshot */
        reset_file_size();
    rec.listed = true;
    if (rec.state == RECORDER_IN_GAP
            ? !status.busy && (last_chance || clock_now_ms() >= rec.retry_ms)
            : file_is_full() && !rec.lost && !last_chance)
        open_file();
}

static void append_record(const struct record *record)
{
    struct line *line = line_new(record->line);

    if (record->time.len > 2 && record->time.len < sizeof rec.time)
        *(char *)mempcpy(rec.time, record->time.p, record->time.len) = '\0';
    if (rec.state == RECORDER_WAITING)
        open_file();
    if (rec.state == RECORDER_WRITING)
        disk_ask(DISK_WRITE, line);
    snapshot_update(&rec.snapshot, record, line);
    rec.position++;
    rec.fresh_bytes += line->len;
    line_drop(line);
}

/* A replay is never recorded. ENDPIPE_RECORD often names the recording that is being replayed, so
 * its old records would be appended as new ones, and push real history out. */
static void recorder_add(const struct record *record)
{
    if (rec.state == RECORDER_WAITING && record_starts_replay(record)) {
        diag_warn("a replay is not recorded again, so %s is left as it is", directory);
        rec.state = RECORDER_OFF;
    }
    if (rec.state == RECORDER_OFF)
        return;
    append_record(record);
    /* Do not start a new file between a seen object or a verdict and the change that it causes. */
    if (!record_is_seen(record) && record->type != RECORD_VERDICT && record->type != RECORD_STATUS)
        rotate_if_due(false);
}

static void recorder_add_result(const struct write_report *report)
{
    struct record record;
    struct error err;

    if (rec.state != RECORDER_OFF && record_parse(report->record, &record, &err))
        append_record(&record);
}

static void write_end(const struct ending *ending)
{
    struct buf plain = { 0 }, timed = { 0 };

    record_put_end(&plain, ending);
    record_pass_on_with(&timed, &(struct record){ .line = buf_span(&plain) }, "time",
                        span_of(scratch_printf("\"%s\"", time_format(clock_wall_ms()))));
    buf_cut(&timed, timed.len - 1);
    write_and_free(&timed);
    buf_free(&plain);
}

static void recorder_finish(const struct ending *ending)
{
    const bool hasty = ending->signal || ending->status != EXIT_DONE;
    struct disk_status status;

    if (rec.state == RECORDER_OFF || rec.state == RECORDER_WAITING)
        return;
    if (!hasty)
        disk_status(PATIENT_MS);
    rotate_if_due(true);
    if (rec.state == RECORDER_WRITING)
        write_end(ending);
    status = disk_status(hasty ? HASTY_MS : PATIENT_MS);
    handle_disk_status(&status);
    if (status.busy)
        diag_warn("the end of the recording is lost: the disk under %s is too slow", directory);
    rec.state = RECORDER_OFF;
}

const struct observer *recorder_observer(void)
{
    static const struct observer observer = { .on_record = recorder_add,
                                              .on_result = recorder_add_result,
                                              .on_exit = recorder_finish };

    recorder_start();
    return &observer;
}
