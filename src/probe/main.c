#include <stdlib.h>

#include "base/clock.h"
#include "check/allow.h"
#include "probe/connection/conn.h"
#include "probe/dns/dns.h"
#include "probe/dns/resolver.h"
#include "probe/sandbox.h"
#include "probe/scheduler.h"
#include "probe/timing/timer.h"
#include "stage/loop.h"
#include "stage/stage.h"

enum { HEARTBEAT_MS = 2000 };

static const struct opt_group groups[] = { { "Probes and names", prober_options }, { 0 } };

static const struct program program = {
    .name = "ep-probe",
    .usage = "[OPTION]...",
    .about =
        "Probes addresses and resolves names for ep-health: requests on stdin, results on stdout.",
    .example =
        "echo '{\"type\":\"PROBE\",\"id\":1,\"address\":\"192.0.2.11\",\"port\":5432}' | ep-probe",
    .groups = groups,
};

static bool input_is_over;

static bool start_probing(const cJSON *message, struct error *err)
{
    struct probe_request request;

    if (!probe_request_read(message, &request, err))
        return false;
    if (allow_forbids(&request.addr))
        return error_set(err, "%s addresses are never probed", allow_forbids(&request.addr));
    return scheduler_add(&request, err);
}

static bool start_resolving(const cJSON *message, struct error *err)
{
    struct resolve_request request;

    if (!resolve_request_read(message, &request, err))
        return false;
    resolver_add(&request);
    return true;
}

/* PROBE, RESOLVE and STOP each cancel any earlier request with the same id. STOP does no more. */
static void handle_request(const struct record *record)
{
    const cJSON *message = json_tree(record->line);
    const char *type = json_text(message, "type");
    const bool probes = strcmp(type, "PROBE") == 0, resolves = strcmp(type, "RESOLVE") == 0;
    struct error err;

    if (strcmp(type, "HURRY") == 0) {
        scheduler_hurry(json_int(message, "id", 0), json_int(message, "intervalMs", 0));
        return;
    }
    if (!probes && !resolves && strcmp(type, "STOP") != 0) {
        diag_warn("\"%.40s\" is not PROBE, HURRY, RESOLVE or STOP", type);
        return;
    }
    scheduler_remove(json_int(message, "id", 0));
    resolver_remove(json_int(message, "id", 0));
    if ((probes && !start_probing(message, &err)) || (resolves && !start_resolving(message, &err)))
        diag_die(EXIT_CONFIG, "%s request: %s", type, err.text);
}

static void input_ended(const struct ending *ending)
{
    if (ending->status != EXIT_DONE)
        stage_end(ending);
    input_is_over = true;
}

static void turn(void)
{
    scheduler_run();
    resolver_run();
    if (input_is_over && scheduler_unanswered() + resolver_unanswered() == 0)
        stage_end(&(struct ending){ .status = EXIT_DONE });
    dns_arm();
    coarse_timers_arm();
}

static void beat(struct coarse_timer *timer)
{
    buf_add(stage_out(), "{\"type\":\"HEARTBEAT\"}\n");
    coarse_timer_set(timer, clock_now_ms() + HEARTBEAT_MS);
}

int main(int argc, char **argv)
{
    static struct coarse_timer heartbeat = { .fire = beat };
    struct operands operands;

    stage_init(STAGE_LAST);
    operands = opts_parse(&program, argc, argv);
    if (operands.count > 0)
        diag_die(EXIT_CONFIG, "unexpected argument %s: requests are read from stdin",
                 operands.items[0]);
    unsetenv("ENDPIPE_PIPELINE"); /* the prober is no stage, so empty input is no failure */
    dns_init();
    scheduler_init();
    conn_load_authorities();
    stage_refuse_terminal(program.example);
    sandbox_enter();
    coarse_timer_set(&heartbeat, clock_now_ms() + HEARTBEAT_MS);
    loop_run(
        &(struct loop_handlers){ .record = handle_request, .ended = input_ended, .turn = turn });
}
