#include "health/run/stream.h"

#include "base/clock.h"
#include "health/run/prober.h"
#include "stage/loop.h"
#include "stage/stage.h"
#include "stream/settings.h"
#include "stream/state.h"

enum { HEARTBEAT_MS = 5000 };

static struct monitor *monitor;
static const struct opt *own_options;
static struct stream_state stream;
static bool is_saved; /* the input is a copy of an earlier run */

static void handle_start(const struct record *record)
{
    struct start start;
    struct error err;

    record_read_start(record, &start, &err);
    if (start.once)
        monitor_switch_to_once(monitor);
    monitor->context.emitter.may_remove = !start.dump;
    is_saved = stage_input_is_file() || stage_input_age_ms(record) > 0;
}

/* Adds ep-health's options to START if the targets job runs. The prober's command is left out,
 * since it may hold a secret. */
static void pass_on_start(const struct record *record)
{
    const cJSON *job;
    struct buf settings = { 0 };

    cJSON_ArrayForEach(job, json_array(json_get(record_extras(record), "compute"), "jobs"))
        if (text_equal(cJSON_GetStringValue(job), "targets"))
            break;
    if (!job) {
        record_pass_on(stage_out(), record);
        return;
    }
    json_open(&settings, NULL, '{');
    json_open(&settings, "options", '{');
    settings_put(&settings, own_options);
    settings_put(&settings, prober_options);
    json_close(&settings, '}');
    json_close(&settings, '}');
    record_pass_on_with(stage_out(), record, "health", buf_span(&settings));
    buf_free(&settings);
}

/* Whatever probes and lookups have changed is printed as a separate change, with its own COMMIT. */
static void commit_own_change(void)
{
    if (!stream_is_between_changes(&stream))
        return;
    monitor_flush(monitor);
    if (monitor->context.emitter.uncommitted)
        emit_commit(&monitor->context.emitter,
                    span_of(monitor->context.wall_ms
                                ? scratch_printf("\"%s\"", time_format(monitor->context.wall_ms))
                                : NULL));
}

static void handle_record(const struct record *record)
{
    const bool completes = stream_state_update(&stream, record);
    struct error err;

    if (record->type == RECORD_START)
        handle_start(record);
    if (record->type == RECORD_COMMIT) {
        if (completes && !stream.listing)
            monitor_flush(monitor);
        monitor->context.emitter.uncommitted = false;
    }
    emitter_track(&monitor->context.emitter, record, "an earlier stage");
    if (record->type == RECORD_START && !monitor->context.recorded)
        pass_on_start(record);
    else if (record->type != RECORD_CHECK)
        record_pass_on(stage_out(), record);
    if (!monitor_read(monitor, record, &err))
        diag_die(EXIT_TEMPORARY, "%s", err.text);
}

/* With results from a recording. */

static struct recorded_results *recording;

/* A run of recorded results with one time makes one change. */
static void replay_record(const struct record *record)
{
    const bool is_result = record->type == RECORD_VERDICT || record->type == RECORD_DNS;
    const int64_t wall_ms = record_time_ms(record, monitor->context.wall_ms);

    if (record->type != RECORD_COMMIT && (!is_result || wall_ms != monitor->context.wall_ms))
        commit_own_change();
    monitor->context.wall_ms = wall_ms;
    if (wall_ms > monitor->context.now_ms)
        monitor->context.now_ms = wall_ms;
    if (is_result)
        recording_add(recording, monitor, record);
    else
        handle_record(record);
}

static void replay_ended(const struct ending *ending)
{
    commit_own_change();
    stage_end(ending);
}

/* With results from the prober. */

static struct timer heartbeat, next_flush;
static bool beat_is_due, input_is_over;
static struct ending postponed_ending;

static void read_clocks(void)
{
    monitor->context.now_ms = clock_now_ms();
    monitor->context.wall_ms = clock_wall_ms();
}

static void put_heartbeat_if_due(void)
{
    struct buf *out = stage_out();

    if (!beat_is_due || stream.change != CHANGE_NONE)
        return;
    record_open_now(out, RECORD_HEARTBEAT);
    json_put_string(out, "stage", "ep-health");
    json_open(out, "probes", '{');
    for (enum reason reason = REASON_OK; reason < REASON_COUNT; reason++)
        if (monitor->context.requests.outcomes[reason] > 0)
            json_put_int(out, reason_name(reason),
                         (int64_t)monitor->context.requests.outcomes[reason]);
    json_close(out, '}');
    record_close(out);
    beat_is_due = false;
}

static void live_record(const struct record *record)
{
    if (record->type == RECORD_COMMIT || record->type == RECORD_CHECK ||
        record->type == RECORD_GAP || record->type == RECORD_RESUMED)
        read_clocks();
    handle_record(record);
    put_heartbeat_if_due();
}

static void turn(void)
{
    read_clocks();
    commit_own_change();
    put_heartbeat_if_due();
    if (input_is_over && monitor->held_count == 0)
        stage_end(&postponed_ending);
    prober_send();
    if (stream_is_between_changes(&stream) && monitor_next_flush_ms(monitor) != INT64_MAX)
        timer_start(&next_flush, monitor_next_flush_ms(monitor) - monitor->context.now_ms + 1);
}

/* A single run goes on until every verdict is final. A saved stream counts as a single run, even if
 * it ends with the signal that stopped the original run. */
static void live_ended(const struct ending *ending)
{
    const bool ended_well = ending->status == EXIT_DONE && (!ending->signal || is_saved);

    if (!ended_well || !stream_is_between_changes(&stream))
        stage_end(ending);
    if (!stream.started || ending->signal)
        monitor_switch_to_once(monitor);
    read_clocks();
    commit_own_change();
    if (monitor->context.pace != PACE_ONCE || monitor->held_count == 0)
        stage_end(ending);
    postponed_ending = (struct ending){ .status = EXIT_DONE, .signal = xstrdup(ending->signal) };
    input_is_over = true;
}

static void beat(struct timer *timer)
{
    beat_is_due = true;
    timer_start(timer, HEARTBEAT_MS);
}

void stream_run(struct monitor *core, struct recorded_results *results, const struct opt *options)
{
    own_options = options;
    monitor = core;
    recording = results;
    monitor->context.emitter =
        (struct emitter){ .out = stage_out(), .may_remove = true, .spill = stage_flush_if_full };
    if (recording)
        loop_run(&(struct loop_handlers){ .record = replay_record, .ended = replay_ended });
    timer_init(&next_flush, NULL);
    timer_init(&heartbeat, beat);
    timer_start(&heartbeat, HEARTBEAT_MS);
    loop_run(&(struct loop_handlers){ .record = live_record, .ended = live_ended, .turn = turn });
}
