#include "loop.h"
#include "opts.h"
#include "stage.h"

static void take(const struct record *record)
{
    record_pass_on(stage_out(), record);
}

int main(int argc, char **argv)
{
    const struct program program = {
        .name = "ep-health",
        .usage = "[OPTION]...",
        .about = "Probes the endpoints that ask for it, and sets their readiness.",
        .example = "k8s-watch | ep-compute | ep-health | k8s-apply",
        .tables = (const struct opt *const[]){ NULL },
    };

    stage_init(STAGE_FEEDS_ANOTHER);
    opts_parse(&program, argc, argv);
    stage_refuse_terminal(program.example);
    loop_run(&(struct loop_handlers){ .record = take });
}
