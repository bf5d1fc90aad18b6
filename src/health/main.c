#include "byhand.h"
#include "link.h"
#include "probe.h"
#include "resolver.h"
#include "stage.h"
#include "stream.h"

static struct pools pools;
static const char *allowed;

static const struct opt options[] = {
    { "allow", "CIDR,...", "the addresses that Services may list, or \"any\"", .text = &allowed },
    { "once", NULL, "settle every verdict, and stop", .flag = &pools.once },
    { "replay", NULL, "open no socket: take VERDICT and DNS records from the input",
      .flag = &pools.replay },
    { 0 }
};

static const struct opt *const tables[] = { options,      resolver_options, probe_options,
                                            link_options, byhand_options,   NULL };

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
    .tables = tables,
};

int main(int argc, char **argv)
{
    struct operands targets;
    struct error err;

    stage_init(STAGE_FEEDS_ANOTHER);
    targets = opts_parse(&program, argc, argv);
    if (targets.count > 0 && (!pools.once || pools.replay))
        diag_die(EXIT_CONFIG, "targets such as \"%s\" need --once, and no --replay",
                 targets.items[0]);
    if (targets.count > 0)
        stage_init(STAGE_LAST);
    pools.allow_given = allowed != NULL;
    if (allowed && !allow_parse(allowed, &pools.allow, &err))
        diag_die(EXIT_CONFIG, "--allow: %s", err.text);
    if (!pools.replay) {
        resolver_init();
        links_init();
    }
    if (targets.count > 0)
        byhand_run(&pools, targets);
    stage_refuse_terminal("k8s-watch | ep-compute | ep-health | k8s-apply");
    stream_run(&pools);
}
