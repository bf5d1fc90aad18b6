#include <errno.h>
#include <sys/random.h>

#include "health/run/oneshot.h"
#include "health/run/prober.h"
#include "health/run/stream.h"
#include "stage/stage.h"

static const char *allowed;
static bool once, replay;

static const struct opt options[] = { { "allow", "CIDR,...",
                                        "the addresses that Services may list, or \"any\"",
                                        .common = true, .text = &allowed },
                                      { 0 } };

static const struct opt run_options[] = {
    { "once", NULL, "settle every verdict, and stop", .flag = &once },
    { "replay", NULL, "open no socket: take VERDICT and DNS records from the input",
      .flag = &replay },
    { 0 }
};

static const struct opt_group groups[] = { { "Targets", options, "probes" },
                                           { "Outside a pipeline", run_options, "standalone" },
                                           { "Probes and names", prober_options, "probes" },
                                           { "Another prober", prober_command_options, "probes" },
                                           { "With TARGETs on the command line", oneshot_options,
                                             "standalone" },
                                           { 0 } };

static const struct program program = {
    .name = "ep-health",
    .usage = "[OPTION]...\n       ep-health --once [OPTION]... TARGET...",
    .about = "Resolves and probes the endpoints that ask for it, and sets their readiness.\n"
             "With TARGETs, such as 192.0.2.1:5432, probes those and prints a table.",
    .example = "k8s-watch | ep-compute | ep-health --allow 192.0.2.0/24 | k8s-apply\n"
               "  ep-health --once --check http --check-path /primary 192.0.2.1:8008",
    .exit_status = "  0    done, or stopped by a signal\n"
                   "  1    a TARGET is not healthy\n"
                   "  100  wrong usage or configuration: a retry cannot help\n"
                   "  111  a failure that a restart may cure",
    .groups = groups,
};

int main(int argc, char **argv)
{
    static struct monitor monitor;
    static struct recorded_results recording;
    struct context *context = &monitor.context;
    struct operands targets;
    struct error err;

    stage_init(STAGE_FEEDS_ANOTHER);
    targets = opts_parse(&program, argc, argv);
    if (targets.count > 0 && (!once || replay))
        diag_die(EXIT_CONFIG, "targets such as \"%s\" need --once, and no --replay",
                 targets.items[0]);
    if (targets.count > 0)
        stage_init(STAGE_LAST);
    if (allowed && !allow_parse(allowed, &context->allow, &err))
        diag_die(EXIT_CONFIG, "--allow: %s", err.text);
    /* Whoever types the targets could also type --allow, and a recording says what was refused. */
    context->allow.any |= !allowed && (targets.count > 0 || replay);

    context->now_ms = 1;
    context->pace = replay ? PACE_RECORDED : once ? PACE_ONCE : PACE_LIVE;
    if (replay) {
        recording = recording_source(!allowed);
        context->recorded = &recording.source;
    } else {
        if (getrandom(&context->last_series, sizeof context->last_series, 0) == -1)
            diag_die(EXIT_TEMPORARY, "getrandom: %s", strerror(errno));
        prober_init(&monitor);
    }
    if (targets.count > 0)
        oneshot_run(&monitor, targets);
    stage_refuse_terminal("k8s-watch | ep-compute | ep-health | k8s-apply");
    stream_run(&monitor, replay ? &recording : NULL, options);
}
