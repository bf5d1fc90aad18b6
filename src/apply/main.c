#include <sys/stat.h>
#include <unistd.h>

#include "changelog.h"
#include "clock.h"
#include "events.h"
#include "kube.h"
#include "lease.h"
#include "loop.h"
#include "losses.h"
#include "metrics.h"
#include "recorder.h"
#include "shadow.h"
#include "stage.h"
#include "status.h"
#include "writer.h"

enum { PARTING_MS = 500, WITHDRAWAL_MS = 3000, RELEASE_MS = 2000 };

static const char stall[] = "stalled: nothing comes through from k8s-watch";

static bool dry_run, shadowing;
static int64_t concurrency, stall_ms;
static struct ledger ledger;
static struct agenda agenda = { .ledger = &ledger };
static struct pulse pulse;
static struct verdicts verdicts;
static struct losses losses;

/* Set once the input is over or a signal has come. First the writes end, and then the Lease. */
static struct {
    bool begun, stopping, releasing;
    bool thorough; /* every write is seen through, and a failure is the run's */
    int status;
    struct timer deadline;
} parting;

static const struct opt options[] = {
    { "dry-run", NULL, "print what would be written, and contact no cluster", .flag = &dry_run },
    { "concurrency", "N", "writes in flight at once", "8", .number = &concurrency, .min = 1,
      .max = 128 },
    { "stall-after", "TIME", "silence from k8s-watch that fails /healthz and ends a lead", "30s",
      .duration_ms = &stall_ms, .min = 100, .max = 86400000 },
    { 0 }
};

static const struct opt *const tables[] = {
    options,        shadow_options, lease_options,    status_options, changelog_options,
    losses_options, events_options, recorder_options, kube_options,   NULL
};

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
    .tables = tables,
};

static bool is_stalled(void)
{
    return !parting.begun && pulse_silence_ms(&pulse, clock_now_ms()) > stall_ms;
}

static const char *why_unhealthy(void)
{
    return is_stalled() ? stall : NULL;
}

static const char *why_unready(void)
{
    if (parting.stopping)
        return "stopping";
    if (!pulse.synced)
        return "the first listing is not complete";
    return lease_is_known() ? why_unhealthy() : "the Lease has not been read";
}

static void put_metrics(struct buf *out)
{
    metrics_put(out,
                &(struct metrics_sources){ .pulse = &pulse,
                                           .agenda = &agenda,
                                           .verdicts = &verdicts,
                                           .leads = lease_is_held(),
                                           .dry_run = dry_run,
                                           .ready_endpoints = losses.ready,
                                           .differences = shadow_differences(),
                                           .mass_removals = losses.warnings },
                clock_now_ms());
}

static _Noreturn void leave(void)
{
    const struct ending ending = { .status = parting.status,
                                   .signal = parting.stopping ? "TERM" : NULL,
                                   .stage = program.name };

    recorder_finish(&ending);
    stage_end(&ending);
}

static void end_writing(void)
{
    if (parting.status == EXIT_DONE && parting.thorough)
        parting.status = shadow_differences() > 0 ? EXIT_DIFFERS : (int)writer_verdict();
    parting.releasing = true;
    writer_cancel();
    lease_contend(false);
    if (!lease_is_claimed())
        leave();
    timer_start(&parting.deadline, RELEASE_MS);
}

static void deadline_came(struct timer *timer)
{
    (void)timer;
    if (parting.releasing)
        leave();
    end_writing();
}

static void touched(struct item *item, bool want_changed)
{
    if (want_changed)
        losses_count_want(&losses, item);
    agenda_touch(&agenda, item, want_changed);
}

/* When the cause of a change came about, on the monotonic clock. */
static int64_t cause_of(const struct record *record, int64_t now_ms)
{
    const char *time =
        ledger.has_staged_want && record->type == RECORD_COMMIT ? json_decode(record->time) : NULL;
    int64_t wall_ms, age_ms;

    if (!time || !time_parse(time, &wall_ms))
        return now_ms;
    age_ms = clock_wall_ms() - wall_ms;
    return age_ms > 0 && age_ms < now_ms ? now_ms - age_ms : now_ms;
}

static void take(const struct record *record)
{
    const int64_t now_ms = clock_now_ms();
    int healthy_change;
    struct error err;

    if (parting.stopping)
        return;
    if (record->type == RECORD_START && !dry_run &&
        json_tristate(record_extras(record), "replayed") == TRI_TRUE)
        diag_die(EXIT_CONFIG, "this is a replayed recording: add --dry-run, or write it with "
                              "endpipe-replay --write");
    recorder_take(record);
    pulse_take(&pulse, record, now_ms);
    healthy_change = verdicts_take(&verdicts, record);
    agenda.cause_ms = cause_of(record, now_ms);
    if (!ledger_take(&ledger, record, &err))
        diag_die(EXIT_TEMPORARY, "%s", err.text);
    losses_check(&losses, verdicts.healthy, healthy_change, now_ms);
    if (record->type == RECORD_EVENT)
        events_take(record);
    else if (record->type == RECORD_UNKNOWN || record->type == RECORD_VERDICT)
        record_pass_on(stage_out(), record);
    if (dry_run)
        writer_pump(); /* so that the plan does not depend on how the input was split */
}

static void stopped(const struct ending *ending)
{
    if (parting.stopping || parting.releasing)
        return;
    parting.begun = parting.stopping = true;
    parting.thorough = false;
    parting.status = ending->status;
    writer_drain();
    timer_start(&parting.deadline, ledger_wind_down(&ledger, true) ? WITHDRAWAL_MS : PARTING_MS);
}

static bool input_is_file(void)
{
    struct stat st;

    return fstat(STDIN_FILENO, &st) == 0 && S_ISREG(st.st_mode);
}

static void ended(const struct ending *ending)
{
    if (parting.stopping)
        return;
    if (ending->signal && !input_is_file()) {
        stopped(ending);
        return;
    }
    if (ledger.has_staged_want && ending->status == EXIT_DONE)
        diag_warn("the last change has no %s, and was not applied",
                  ledger.whole ? "COMMIT" : "SYNCED");
    parting.begun = true;
    parting.status = ending->status;
    parting.thorough = ending->status == EXIT_DONE || input_is_file();
    writer_drain();
    if (!parting.thorough)
        timer_start(&parting.deadline, PARTING_MS);
    else if (shadowing)
        shadow_conclude();
}

/* A replica that is cold or stalled would hold the Lease and do nothing with it. */
static void contend(void)
{
    static bool was_stalled;
    const bool stalled = is_stalled();

    if (stalled != was_stalled)
        diag_warn("%s", stalled ? stall : "records come through again");
    was_stalled = stalled;
    lease_contend(pulse.synced && !stalled);
}

static void turn(void)
{
    if (parting.releasing) {
        if (!lease_is_claimed())
            leave();
        return;
    }
    contend();
    writer_pump();
    events_turn(lease_is_held());
    status_turn();
    if (shadowing && !parting.begun && shadow_turn())
        parting.begun = parting.thorough = true;
    if (parting.begun &&
        ((writer_idle() && events_idle()) || (!parting.thorough && !lease_is_held())))
        end_writing();
}

static void start_parts(void)
{
    static const struct status_source status = { put_metrics, why_unhealthy, why_unready };

    lease_check_options();
    status_start(&status);
    if (!dry_run) {
        kube_init();
        lease_start();
        events_enable();
    }
    if (shadowing)
        shadow_start(&agenda, &pulse);
    recorder_start();
    writer_init(&(struct writer_settings){ .agenda = &agenda,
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
    ledger.touched = touched;
    timer_init(&parting.deadline, deadline_came);
    start_parts();
    loop_run(&(struct loop_handlers){
        .record = take, .ended = ended, .stopped = stopped, .turn = turn });
}
