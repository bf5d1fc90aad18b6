#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/mem.h"
#include "base/version.h"
#include "client/client.h"
#include "disconnect/conntrack.h"
#include "disconnect/data_plane.h"
#include "disconnect/interceptor.h"
#include "disconnect/presence.h"
#include "disconnect/raw_socket.h"
#include "disconnect/report.h"
#include "disconnect/sweeper.h"
#include "stage/loop.h"
#include "stage/stage.h"
#include "stage/status.h"

#define PIPELINE "k8s-watch services endpointslices | ep-disconnect --announce"

enum { OLDEST_INPUT_MS = 10000 };

static struct sweeper sweeper;
static struct closer closer;
static struct timer wake_up;
static int64_t sweep_began_ms;
static bool is_finishing; /* the input of --once has ended, and only its closings are left */

static const struct opt options[] = { { "dry-run", NULL,
                                        "print what would be closed, and close nothing",
                                        .common = true, .flag = &sweeper.dry_run },
                                      { 0 } };

static const struct program program = {
    .name = "ep-disconnect",
    .usage = "[OPTION]...",
    .about = "Resets both ends of this node's TCP connections to endpoints that are known to be\n"
             "wrong, for Services with role: primary or on-down: close. Needs NET_ADMIN and\n"
             "NET_RAW.",
    .example = PIPELINE,
    .groups = (const struct opt_group[]){ { "Options", options },
                                          { "Monitoring", status_options },
                                          { "Monitoring", presence_options },
                                          { "The cluster", client_options },
                                          { 0 } },
};

static struct grounds grounds_of(const struct flow_match *match)
{
    return (struct grounds){ match->namespace, match->name,
                             match->state == BACKEND_GONE ? "gone" : "not-serving" };
}

/* With --once the view does not age, since nothing newer can come. */
static bool is_wrong(const struct flow *flow, struct grounds *grounds)
{
    struct flow_match match;

    if (!sweeper_should_close(&sweeper, flow, is_finishing ? sweep_began_ms : clock_now_ms(),
                              &match))
        return false;
    *grounds = grounds_of(&match);
    return true;
}

static void client_was_reset(const struct flow *flow, const struct grounds *grounds)
{
    report_disconnect(flow, grounds, false);
}

static const struct closer_world world = { .is_wrong = is_wrong,
                                           .find_entry = conntrack_find,
                                           .delete_entry = conntrack_delete,
                                           .intercept = interceptor_set,
                                           .commit = interceptor_commit,
                                           .send = raw_socket_send,
                                           .client_was_reset = client_was_reset };

static void hear(const struct segment *segment)
{
    closer_hear(&closer, segment, clock_now_ms());
}

static const char *why_uncovered(void)
{
    const char *why = sweeper.dry_run ? NULL : interceptor_open(hear);

    return why ? why : data_plane_why_uncovered();
}

static void visit_flow(const struct flow *flow)
{
    struct flow_match match;
    struct grounds grounds;

    if (!sweeper_should_close(&sweeper, flow, sweep_began_ms, &match))
        return;
    grounds = grounds_of(&match);
    if (sweeper.dry_run)
        report_disconnect(flow, &grounds, true);
    else if (interceptor_table() && closer_add(&closer, flow, sweep_began_ms))
        sweeper_note_new_flow(&sweeper, sweep_began_ms);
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

/* A live run goes on without its table, so that it can report the node and try again. */
static void begin(bool once)
{
    const char *why_no_table = sweeper.dry_run ? NULL : interceptor_open(hear);

    if (once && why_no_table)
        diag_die(EXIT_CONFIG, "%s", why_no_table);
    if (once)
        return;
    if (sweeper.dry_run)
        diag_warn("version " ENDPIPE_VERSION ", making a dry run");
    else if (why_no_table)
        diag_warn("version " ENDPIPE_VERSION ", without an nftables table");
    else
        diag_warn("version " ENDPIPE_VERSION
                  ", resetting connections with the nftables table inet %s",
                  interceptor_table());
}

/* In a pod the API server is reached through kube-proxy, which has made its rules by the time that
 * a listing ends. */
static void take_record(const struct record *record)
{
    const struct stream_state *stream = &sweeper.freshness.stream;
    struct error warning = { "" };

    if (record->type == RECORD_START)
        check_start(record);
    else if (!stream->started)
        diag_die(EXIT_CONFIG,
                 "the input has no START record, so it may be partial; try: " PIPELINE);
    sweeper_read(&sweeper, record, clock_now_ms(), &warning);
    if (*warning.text)
        diag_warn("%s", warning.text);
    if (record->type == RECORD_START)
        begin(stream->once);
    if (record->type == RECORD_SYNCED)
        presence_start(why_uncovered, !sweeper.dry_run && !stream->once);
}

static bool has_unread_input(void)
{
    int bytes = 0;

    return ioctl(STDIN_FILENO, FIONREAD, &bytes) == 0 && bytes > 0;
}

static _Noreturn void end(const struct ending *ending)
{
    report_counts(&closer, clock_now_ms(), true);
    stage_end(ending);
}

/* Unread input may say that a backend is serving again, so no sweep begins until it is read. */
static void turn(void)
{
    const bool may_sweep = !sweeper.freshness.stream.once && !has_unread_input();
    int64_t due_ms;

    if (may_sweep && sweeper_due_ms(&sweeper) <= clock_now_ms())
        sweep();
    if (closer_due_ms(&closer) <= clock_now_ms())
        closer_tick(&closer, clock_now_ms());
    due_ms = closer_due_ms(&closer);
    if (is_finishing && due_ms == INT64_MAX)
        end(&(struct ending){ .status = EXIT_DONE });
    if (may_sweep && sweeper_due_ms(&sweeper) < due_ms)
        due_ms = sweeper_due_ms(&sweeper);
    if (due_ms != INT64_MAX)
        timer_start(&wake_up, due_ms - clock_now_ms());
    report_counts(&closer, clock_now_ms(), false);
    status_turn();
}

static void input_ended(const struct ending *ending)
{
    if (!sweeper.freshness.stream.once || ending->status != EXIT_DONE || ending->signal)
        end(ending);
    is_finishing = closer.tries_once = true;
    sweep();
}

static void put_metrics(struct buf *out)
{
    report_metrics(out, &closer, presence_is_covered());
}

static const char *why_unhealthy(void)
{
    return freshness_is_stalled(&sweeper.freshness, clock_now_ms()) ? "k8s-watch is silent" : NULL;
}

/* A node that is not covered is ready, so that it holds up no rollout. */
static const char *why_unready(void)
{
    return sweeper.freshness.stream.listed ? why_unhealthy() : "the first listing is under way";
}

int main(int argc, char **argv)
{
    static const struct loop_handlers handlers = {
        .record = take_record, .ended = input_ended, .stopped = end, .turn = turn
    };
    static const struct status_source status = { put_metrics, why_unhealthy, why_unready };
    struct operands operands;

    status_note_descriptors();
    stage_init(STAGE_LAST);
    operands = opts_parse(&program, argc, argv);
    if (operands.count > 0)
        diag_die(EXIT_CONFIG, "unexpected argument %s; try: " PIPELINE, operands.items[0]);
    stage_refuse_terminal(PIPELINE);
    conntrack_open();
    if (!sweeper.dry_run)
        raw_socket_open();
    closer.world = &world;
    status_start(&status);
    timer_init(&wake_up, NULL);
    loop_run(&handlers);
}
