#include <sys/stat.h>
#include <unistd.h>

#include "events.h"
#include "kube.h"
#include "loop.h"
#include "recorder.h"
#include "stage.h"
#include "writer.h"

enum { PARTING_MS = 500, WITHDRAWAL_MS = 3000 };

static bool dry_run;
static int64_t concurrency;
static struct ledger ledger;
static struct agenda agenda = { .ledger = &ledger };

/* Set once the input is over or a signal has come. */
static struct {
    bool begun, stopping;
    bool thorough; /* every write is seen through, and a failure is the run's */
    int status;
    struct timer deadline;
} parting;

static const struct opt options[] = {
    { "dry-run", NULL, "print what would be written, and contact no cluster", .flag = &dry_run },
    { "concurrency", "N", "writes in flight at once", "8", .number = &concurrency, .min = 1,
      .max = 128 },
    { 0 }
};

static const struct opt *const tables[] = { options, events_options, recorder_options, kube_options,
                                            NULL };

static const struct program program = {
    .name = "k8s-apply",
    .usage = "[OPTION]...",
    .about = "Makes the cluster match the APPLY, PATCH and REMOVE records on stdin, and prints a\n"
             "RESULT record for each write.",
    .example = "k8s-watch | ep-compute | ep-health | k8s-apply --dry-run",
    .tables = tables,
};

static _Noreturn void leave(void)
{
    const struct ending ending = {
        .status = parting.status == EXIT_DONE && parting.thorough ? (int)writer_verdict()
                                                                  : parting.status,
        .signal = parting.stopping ? "TERM" : NULL,
        .stage = program.name,
    };

    recorder_finish(&ending);
    stage_end(&ending);
}

static void deadline_came(struct timer *timer)
{
    (void)timer;
    leave();
}

static void touched(struct item *item, bool want_changed)
{
    agenda_touch(&agenda, item, want_changed);
}

static void take(const struct record *record)
{
    struct error err;

    if (parting.stopping)
        return;
    recorder_take(record);
    if (!ledger_take(&ledger, record, &err))
        diag_die(EXIT_TEMPORARY, "%s", err.text);
    if (record->type == RECORD_EVENT)
        events_take(record);
    else if (record->type == RECORD_UNKNOWN || record->type == RECORD_VERDICT)
        record_pass_on(stage_out(), record);
    if (dry_run)
        writer_pump(); /* so that the plan does not depend on how the input was split */
}

static void stopped(const struct ending *ending)
{
    if (parting.stopping)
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
}

static void turn(void)
{
    writer_pump();
    if (parting.begun && writer_idle() && events_idle())
        leave();
}

int main(int argc, char **argv)
{
    struct operands operands;

    stage_init(STAGE_LAST);
    operands = opts_parse(&program, argc, argv);
    if (operands.count > 0)
        diag_die(EXIT_CONFIG, "unexpected argument %s: records are read from stdin",
                 operands.items[0]);
    stage_refuse_terminal(program.example);
    if (!dry_run)
        kube_init();
    recorder_start();

    ledger.touched = touched;
    timer_init(&parting.deadline, deadline_came);
    writer_init(&agenda, (size_t)concurrency);
    writer_set_mode(dry_run ? WRITER_PLANS : WRITER_WRITES);
    events_enable(!dry_run);
    loop_run(&(struct loop_handlers){
        .record = take, .ended = ended, .stopped = stopped, .turn = turn });
}
