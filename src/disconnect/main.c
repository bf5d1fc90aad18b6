#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/mem.h"
#include "base/opts.h"
#include "check/target.h"
#include "disconnect/conntrack.h"
#include "disconnect/sweeper.h"
#include "stage/loop.h"
#include "stage/stage.h"

#define PIPELINE "k8s-watch services endpointslices | ep-disconnect"

enum { OLDEST_INPUT_MS = 10000 };

static struct sweeper sweeper;
static struct timer next_sweep;
static int64_t sweep_began_ms;

static const struct opt options[] = { { "dry-run", NULL,
                                        "print what would be closed, and close nothing",
                                        .common = true, .flag = &sweeper.dry_run },
                                      { 0 } };

static const struct program program = {
    .name = "ep-disconnect",
    .usage = "[OPTION]...",
    .about = "Closes this node's TCP connections to endpoints that are gone or not serving, for\n"
             "Services with the annotation endpoint-controller/on-down: close. Needs NET_ADMIN.",
    .example = PIPELINE,
    .groups = (const struct opt_group[]){ { "Options", options }, { 0 } },
};

static void put_address(struct buf *out, const char *key, const struct ip_port *address)
{
    const struct target target = { .addr = address->ip, .port = ip_port_number(address) };

    json_put_string(out, key, target_format(&target));
}

static void print_disconnect(const struct flow *flow, const struct flow_match *match)
{
    const struct scratch_mark mark = scratch_mark();
    struct buf *out = stage_out();

    record_open_now(out, RECORD_DISCONNECT);
    json_put_string(out, "namespace", match->namespace);
    json_put_string(out, "service", match->name);
    put_address(out, "client", &flow->client);
    put_address(out, "frontend", &flow->frontend);
    put_address(out, "endpoint", &flow->backend);
    json_put_string(out, "reason", match->state == BACKEND_GONE ? "gone" : "not-serving");
    if (sweeper.dry_run)
        json_put_bool(out, "dryRun", true);
    record_close(out);
    scratch_release(mark);
}

static void visit_flow(const struct flow *flow, const struct nf_conntrack *entry)
{
    struct flow_match match;

    if (sweeper_should_close(&sweeper, flow, sweep_began_ms, &match) &&
        (sweeper.dry_run || conntrack_delete(entry)))
        print_disconnect(flow, &match);
}

static void sweep(void)
{
    sweep_began_ms = clock_now_ms();
    conntrack_each(visit_flow);
    sweeper_end_sweep(&sweeper, sweep_began_ms, clock_now_ms());
}

static void check_start(const struct record *start)
{
    const cJSON *extras = record_extras(start);
    struct error err;

    if (!freshness_check_start(start, &err))
        diag_die(EXIT_CONFIG, "%s; try: " PIPELINE, err.text);
    if (!sweeper.dry_run && (json_tristate(extras, "dump") == TRI_TRUE ||
                             json_tristate(extras, "replayed") == TRI_TRUE ||
                             stage_input_age_ms(start) > OLDEST_INPUT_MS))
        diag_die(EXIT_CONFIG, "the input is not live but a dump or an old stream: use --dry-run");
}

static void take_record(const struct record *record)
{
    struct error warning = { "" };

    if (record->type == RECORD_START)
        check_start(record);
    else if (!sweeper.freshness.stream.started)
        diag_die(EXIT_CONFIG,
                 "the input has no START record, so it may be partial; try: " PIPELINE);
    sweeper_read(&sweeper, record, clock_now_ms(), &warning);
    if (*warning.text)
        diag_warn("%s", warning.text);
}

static bool has_unread_input(void)
{
    int bytes = 0;

    return ioctl(STDIN_FILENO, FIONREAD, &bytes) == 0 && bytes > 0;
}

/* Unread input may say that a backend is serving again. Reading it brings another turn. */
static void sweep_if_due(void)
{
    if (sweeper.freshness.stream.once || has_unread_input())
        return;
    if (sweeper_due_ms(&sweeper) <= clock_now_ms())
        sweep();
    if (sweeper_due_ms(&sweeper) != SWEEP_NEVER)
        timer_start(&next_sweep, sweeper_due_ms(&sweeper) - clock_now_ms());
}

static void input_ended(const struct ending *ending)
{
    if (sweeper.freshness.stream.once && ending->status == EXIT_DONE && !ending->signal)
        sweep();
    stage_end(ending);
}

int main(int argc, char **argv)
{
    static const struct loop_handlers handlers = { .record = take_record,
                                                   .ended = input_ended,
                                                   .turn = sweep_if_due };
    struct operands operands;

    stage_init(STAGE_LAST);
    operands = opts_parse(&program, argc, argv);
    if (operands.count > 0)
        diag_die(EXIT_CONFIG, "unexpected argument %s; try: " PIPELINE, operands.items[0]);
    stage_refuse_terminal(PIPELINE);
    conntrack_open();
    timer_init(&next_sweep, NULL);
    loop_run(&handlers);
}
