#include "stream.h"

#include "alarm.h"
#include "clock.h"
#include "loop.h"
#include "stage.h"

enum { HEARTBEAT_MS = 5000 };

static struct pools *all;
static struct timer heartbeat;
static bool started;      /* by a START; without one, each record is a change of its own */
static bool whole = true; /* no listing is under way */
static bool change_is_open, beat_is_due, input_is_over;

static void take_start(const struct record *record)
{
    struct start start;
    struct error err;

    record_read_start(record, &start, &err);
    started = true;
    whole = false;
    all->once |= start.once;
    all->sink.may_remove = !start.dump;
    all->lacks_pods = start.resources && !(start.kinds & KIND_BIT(KIND_POD));
}

/* What probes and lookups have changed is a change of its own. */
static void commit_own(void)
{
    const char *time;

    if (!whole || change_is_open)
        return;
    pools_settle(all);
    if (!all->sink.uncommitted)
        return;
    time = pools_time(all);
    sink_commit(&all->sink, span_of(time ? scratch_printf("\"%s\"", time) : NULL));
}

static void put_heartbeat(void)
{
    struct buf *out = stage_out();

    record_open_now(out, RECORD_HEARTBEAT);
    json_put_string(out, "stage", "ep-health");
    json_open(out, "probes", '{');
    for (enum reason reason = REASON_OK; reason < OUTCOME_COUNT; reason++)
        if (all->outcomes[reason] > 0)
            json_put_int(out, reason_name(reason), (int64_t)all->outcomes[reason]);
    json_close(out, '}');
    record_close(out);
    beat_is_due = false;
}

/* ep-compute follows every seen object with a COMMIT, but a pod or a Node only if it matters. */
static void track_change(const struct record *record)
{
    switch (record->type) {
    case RECORD_START:
        take_start(record);
        break;
    case RECORD_ADDED:
    case RECORD_MODIFIED:
    case RECORD_DELETED:
        if (whole && !change_is_open)
            change_is_open = !(KIND_BIT(object_kind(record->object)) & KINDS_ONLY_READ);
        break;
    case RECORD_RELIST:
    case RECORD_SYNCED:
        whole = change_is_open = record->type == RECORD_SYNCED;
        break;
    case RECORD_CHECK:
    case RECORD_APPLY:
    case RECORD_PATCH:
    case RECORD_REMOVE:
    case RECORD_RELEASE:
    case RECORD_EVENT:
        change_is_open = whole;
        break;
    case RECORD_COMMIT:
        if (whole)
            pools_settle(all);
        all->sink.uncommitted = change_is_open = false;
        break;
    default:
        break;
    }
    change_is_open = change_is_open && started;
}

/* True if that is all there is to do with it. A run of recorded results makes one change. */
static bool take_recorded(const struct record *record)
{
    const bool is_result = record->type == RECORD_VERDICT || record->type == RECORD_DNS;
    const char *time = json_decode(record->time);
    int64_t ms;

    if (time && !time_parse(time, &ms))
        time = NULL;
    if (record->type != RECORD_COMMIT && (!is_result || (time && !text_equal(time, all->time))))
        commit_own();
    if (time)
        text_replace(&all->time, time_format(ms));
    if (is_result)
        pools_recall(all, record);
    return is_result;
}

static void take(const struct record *record)
{
    struct error err;

    if (all->replay && take_recorded(record))
        return;
    track_change(record);
    if (record->type != RECORD_CHECK)
        record_pass_on(stage_out(), record);
    else if (!pools_take(all, record, &err))
        diag_die(EXIT_TEMPORARY, "%s", err.text);
    if (beat_is_due && !change_is_open)
        put_heartbeat();
}

static void turn(void)
{
    if (all->replay)
        return;
    rounds_admit();
    commit_own();
    if (beat_is_due && !change_is_open)
        put_heartbeat();
    if (input_is_over && all->held == 0)
        stage_end(&(struct ending){ .status = EXIT_DONE });
    alarms_arm();
}

static void ended(const struct ending *ending)
{
    const bool ended_well = ending->status == EXIT_DONE && !ending->signal;

    if (ended_well && (all->once || !started) && whole && !change_is_open && !all->replay)
        pools_wind_up(all);
    if (ended_well || all->replay)
        commit_own();
    input_is_over = ended_well && all->once && whole && !change_is_open && all->held > 0;
    if (!input_is_over)
        stage_end(ending);
}

static void beat(struct timer *timer)
{
    beat_is_due = true;
    timer_start(timer, HEARTBEAT_MS);
}

void stream_run(struct pools *pools)
{
    all = pools;
    all->sink =
        (struct sink){ .out = stage_out(), .may_remove = true, .spill = stage_flush_if_full };
    timer_init(&heartbeat, beat);
    if (!all->replay)
        timer_start(&heartbeat, HEARTBEAT_MS);
    loop_run(&(struct loop_handlers){ .record = take, .ended = ended, .turn = turn });
}
