#include <unistd.h>

#include "apply/lease/lease.h"
#include "apply/observe/changelog.h"
#include "apply/observe/metrics.h"
#include "apply/observe/rival.h"
#include "apply/observe/settings_line.h"
#include "apply/observe/warnings.h"
#include "apply/orphans.h"
#include "apply/record/recorder.h"
#include "apply/report/log.h"
#include "apply/shadow/shadow.h"
#include "apply/shutdown.h"
#include "apply/write/events.h"
#include "apply/write/writer.h"
#include "base/clock.h"
#include "client/client.h"
#include "stage/loop.h"
#include "stage/stage.h"
#include "stage/status.h"

enum {
    QUIET_CHANGE_MS = 1000, /* how long a seen object waits for a COMMIT before it takes effect */
    /* A blind leader offers to hand over after --stall-after divided by this. */
    BLIND_SHARE = 6,
};

static const char stall[] = "stalled: nothing comes through from k8s-watch";

static bool dry_run, shadowing;
static bool commits_every_change; /* the stream comes through ep-compute */
static int64_t concurrency, stall_ms;
static struct store store;
static struct workqueue workqueue = { .store = &store };
static struct liveness liveness;
static struct verdicts verdicts;
static struct stats stats = { &workqueue, &liveness, &verdicts };
static struct timer quiet_change, stall_check;

static const struct opt options[] = {
    { "dry-run", NULL, "print what would be written, and contact no cluster", .common = true,
      .flag = &dry_run },
    { "concurrency", "N", "writes in flight at once", "8", .number = &concurrency, .min = 1,
      .max = 128 },
    { "stall-after", "TIME", "silence from k8s-watch that fails /healthz and ends a lead", "30s",
      .duration_ms = &stall_ms, .min = 100, .max = 86400000 },
    { 0 }
};

static const struct opt_group groups[] = { { "Writing", options },
                                           { "Comparing with another controller", shadow_options },
                                           { "Replicas", lease_options },
                                           { "Monitoring", status_options },
                                           { "Monitoring", metrics_options },
                                           { "Monitoring", changelog_options },
                                           { "Monitoring", mass_removal_options },
                                           { "Monitoring", events_options },
                                           { "Recording", recorder_options },
                                           { "The cluster", client_options },
                                           { 0 } };

static const struct program program = {
    .name = "k8s-apply",
    .usage = "[OPTION]...",
    .about = "Makes the cluster match the APPLY, PATCH and REMOVE records on stdin, and prints a\n"
             "RESULT record for each write.",
    .example = "k8s-watch | ep-compute | ep-health | k8s-apply --dry-run",
    .exit_status = "  0    done, or stopped by a signal\n"
                   "  1    a shadow found a difference\n"
                   "  100  wrong usage or configuration, or a refused write: a retry cannot help\n"
                   "  111  a failure that a restart may cure",
    .groups = groups,
};

static bool is_stalled(void)
{
    return !shutdown_has_begun() && liveness_silence_ms(&liveness, clock_now_ms()) > stall_ms;
}

static const char *why_unhealthy(void)
{
    return is_stalled() ? stall : NULL;
}

static const char *why_unready(void)
{
    if (shutdown_is_by_signal())
        return "stopping";
    if (!store.stream.synced)
        return "the first listing is not complete";
    return lease_is_known() ? why_unhealthy() : "the Lease has not been read";
}

static void put_metrics(struct buf *out)
{
    metrics_put(out,
                &(struct metrics_sources){ &stats, lease_is_held(), dry_run, shadow_differences(),
                                           events_dropped_total() },
                clock_now_ms());
}

static void touched(struct object_state *item, enum touch touch)
{
    if (touch == TOUCH_WANT)
        observe_desired(item);
    workqueue_add_object(&workqueue, item, touch);
}

/* When the watch event or probe behind a change happened, on the monotonic clock. */
static int64_t cause_of(const struct record *record, int64_t now_ms)
{
    const char *time =
        store.has_staged_want && record->type == RECORD_COMMIT ? json_decode(record->time) : NULL;
    int64_t wall_ms, age_ms;

    if (!time || !time_parse(time, &wall_ms))
        return now_ms;
    age_ms = clock_wall_ms() - wall_ms;
    return age_ms > 0 && age_ms < now_ms ? now_ms - age_ms : now_ms;
}

/* Whether the record is meant for whoever reads our output. */
static bool is_passed_on(const struct record *record)
{
    return record->type == RECORD_UNKNOWN || record->type == RECORD_VERDICT ||
           (record->type >= RECORD_APISERVERS && record->type <= RECORD_RECORDING);
}

static void handle_record(const struct record *record)
{
    const int64_t now_ms = clock_now_ms();
    struct error err;

    if (shutdown_is_by_signal())
        return;
    if (!dry_run && record_starts_replay(record))
        diag_die(EXIT_CONFIG, "this is a replayed recording: add --dry-run, or write it with "
                              "endpipe-replay --write");
    if (record->type == RECORD_START)
        commits_every_change = json_get(record_extras(record), "compute") != NULL;
    observe_record(record);
    liveness_update(&liveness, record, store.stream.synced, now_ms);
    verdicts_update(&verdicts, record, now_ms);
    workqueue.cause_ms = cause_of(record, now_ms);
    if (!store_update(&store, record, now_ms, &err))
        diag_die(EXIT_TEMPORARY, "%s", err.text);
    if (record->type == RECORD_EVENT)
        events_add_record(record);
    else if (is_passed_on(record))
        record_pass_on(stage_out(), record);
    if (store.stream.change != CHANGE_ONLY_SEEN)
        timer_stop(&quiet_change);
    else if (!commits_every_change && !timer_running(&quiet_change))
        timer_start(&quiet_change, QUIET_CHANGE_MS);
    if (dry_run)
        writer_pump(); /* so that the plan does not depend on how the input was split */
}

static void stopped(const struct ending *ending)
{
    shutdown_stop(ending->status);
}

static void ended(const struct ending *ending)
{
    if (shutdown_is_by_signal())
        return;
    if (ending->signal && !stage_input_is_file()) {
        shutdown_stop(ending->status);
        return;
    }
    if (store.has_staged_want && ending->status == EXIT_DONE)
        diag_warn("the last change has no %s, and was not applied",
                  store.stream.listing ? "SYNCED" : "COMMIT");
    if (ending->status != EXIT_DONE && !stage_input_is_file()) {
        shutdown_hurry(ending->status);
        return;
    }
    shutdown_drain(ending->status);
    if (shadowing)
        shadow_conclude();
}

/* A replica that has not synced, or is stalled, must not hold the Lease, since it would write
 * nothing. */
static void contend(void)
{
    static bool was_stalled;
    const bool stalled = is_stalled();

    if (stalled != was_stalled)
        diag_warn("%s", stalled ? stall : "records come through again: no longer stalled");
    was_stalled = stalled;
    if (!stalled && liveness.beats && !timer_running(&stall_check))
        timer_start(&stall_check, stall_ms - liveness_silence_ms(&liveness, clock_now_ms()) + 1);
    lease_contend(store.stream.synced && !stalled);
}

static void end_quiet_change(struct timer *timer)
{
    (void)timer;
    store_end_quiet_change(&store);
}

static void turn(void)
{
    if (!shutdown_is_releasing()) {
        contend();
        writer_pump();
        events_turn(lease_is_held());
        status_turn();
        observe_turn();
    }
    if (shadow_is_done() && !shutdown_has_begun())
        shutdown_drain(EXIT_DONE);
    shutdown_turn();
}

static void start_parts(void)
{
    static const struct status_source status = { put_metrics, why_unhealthy, why_unready };

    lease_check_options();
    status_start(&status);
    orphans_start_reaping();
    if (!dry_run) {
        client_init();
        /* A standby drops its queued Events when the leader renews, since the leader has written
         * its own. */
        lease_start(&(struct lease_settings){ &workqueue, &verdicts, stall_ms / BLIND_SHARE,
                                              events_forget });
        events_enable();
    }
    observer_add(settings_line_observer(groups));
    observer_add(recorder_observer());
    observer_add(stats_observer(&stats));
    observer_add(&metrics_observer);
    observer_add(changelog_observer(&verdicts));
    observer_add(warnings_observer(&store, dry_run));
    if (!dry_run)
        observer_add(rival_observer(&store));
    if (shadowing)
        observer_add(shadow_observer(&stats));
    observer_add(&log_observer);
    writer_init(&(struct writer_settings){ .workqueue = &workqueue,
                                           .verdicts = &verdicts,
                                           .mode = shadowing ? WRITER_STANDS_BY
                                                   : dry_run ? WRITER_PLANS
                                                             : WRITER_WRITES,
                                           .concurrency = (size_t)concurrency });
}

int main(int argc, char **argv)
{
    struct operands operands;

    status_note_descriptors();
    stage_init(STAGE_LAST);
    operands = opts_parse(&program, argc, argv);
    if (operands.count > 0)
        diag_die(EXIT_CONFIG, "unexpected argument %s: records are read from stdin",
                 operands.items[0]);
    stage_refuse_terminal(program.example);
    shadowing = shadow_is_asked_for(dry_run);
    dry_run = dry_run || shadowing;
    store.touched = touched;
    timer_init(&quiet_change, end_quiet_change);
    timer_init(&stall_check, NULL);
    shutdown_init(&store);
    start_parts();
    loop_run(&(struct loop_handlers){
        .record = handle_record, .ended = ended, .stopped = stopped, .turn = turn });
}
