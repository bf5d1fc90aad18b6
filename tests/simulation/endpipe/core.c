#include "core.h"

#include "../history.h"
#include "health/monitor.h"
#include "stream/state.h"

#define FIRST_WALL_MS INT64_C(1800000000000)

struct core {
    struct monitor monitor;
    struct stream_state stream;
    int64_t started_ms;
};

/* No two processes share a monotonic clock. */
static void set_clocks(struct core *core)
{
    core->monitor.context.now_ms = ms_since(core->started_ms) + SECOND_MS;
    core->monitor.context.wall_ms = FIRST_WALL_MS + history.now_ms;
}

struct core *core_start(const char *allow, struct buf *out)
{
    struct core *core = xcalloc(1, sizeof *core);
    struct context *context = &core->monitor.context;
    struct error err;

    core->started_ms = history.now_ms;
    context->emitter = (struct emitter){ .out = out, .may_remove = true };
    context->last_series = (uint64_t)draw(INT32_MAX) << 16;
    if (!allow_parse(allow, &context->allow, &err))
        diag_die(EXIT_CONFIG, "%s", err.text);
    return core;
}

void core_stop(struct core *core)
{
    monitor_free(&core->monitor);
    allow_free(&core->monitor.context.allow);
    free(core);
}

void core_take_record(struct core *core, const struct record *record)
{
    const bool completes = stream_state_update(&core->stream, record);
    struct error err;

    set_clocks(core);
    if (record->type == RECORD_COMMIT && completes && !core->stream.listing)
        monitor_flush(&core->monitor);
    if (!monitor_read(&core->monitor, record, &err))
        diag_die(EXIT_TEMPORARY, "%s", err.text);
}

void core_take_result(struct core *core, int64_t id, const struct probe_report *report)
{
    set_clocks(core);
    monitor_take_result(&core->monitor, requests_find(&core->monitor.context.requests, id), report);
}

void core_take_answer(struct core *core, int64_t id, struct lookup_report report)
{
    set_clocks(core);
    monitor_take_answer(&core->monitor, requests_find(&core->monitor.context.requests, id), report);
}

char *core_turn(struct core *core)
{
    struct buf messages = { 0 };

    set_clocks(core);
    if (stream_is_between_changes(&core->stream))
        monitor_flush(&core->monitor);
    while (monitor_put_request(&core->monitor, &messages))
        continue;
    return buf_to_scratch(&messages);
}
