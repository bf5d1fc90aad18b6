#include "health/run/prober.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/backoff.h"
#include "base/clock.h"
#include "base/variables.h"
#include "health/run/child.h"
#include "stage/loop.h"

enum {
    /* How much is queued at a time, so that a prober that does not read costs no memory. */
    SEND_BYTES = 16 << 10,
    MAX_MESSAGE_BYTES = 64 << 10,
    WATCHDOG_MS = 1000,
    GRACE_MS = 10000,       /* how late a result may be before the prober counts as hung */
    BUSY_GRACE_MS = 600000, /* the same, while the prober sends HEARTBEATs */
    STALL_MS = 3000,        /* if our own loop stalls for this long, the queued results are stale */
    RESTART_CAP_MS = 10000,
    COMPLAINT_MS = 60000,
    TOO_MANY_FAILURES = 3,           /* probers in a row that each ran only briefly */
    SINGLE_RUN_LOCAL_FAILURES = 100, /* in a row, for one backend */
};

static const char *command;

const struct opt prober_command_options[] = {
    { "prober", "COMMAND", "probe and resolve with this shell command, not with ep-probe",
      .text = &command },
    { 0 }
};

static struct {
    struct monitor *monitor;
    struct context *context;          /* the monitor's */
    struct prober_requests *requests; /* likewise */

    struct child child;
    struct event *readable, *writable;
    struct buf out;
    struct linebuf in;

    struct timer restart, watchdog;
    unsigned failures;
    int64_t started_ms, heartbeat_ms, turn_ms;
    int64_t quiet_until_ms; /* no complaint about the prober is logged before this */
} prober;

static bool is_single_run(void)
{
    return prober.context->pace == PACE_ONCE;
}

static void complain(const char *message)
{
    if (clock_now_ms() < prober.quiet_until_ms)
        return;
    diag_warn("%s", message);
    prober.quiet_until_ms = clock_now_ms() + COMPLAINT_MS;
}

static void restart_later(const char *why)
{
    if (!is_single_run() && clock_now_ms() - prober.started_ms > RESTART_CAP_MS)
        prober.failures = 0;
    if (++prober.failures >= TOO_MANY_FAILURES && is_single_run())
        diag_die(EXIT_TEMPORARY, "the prober %s", why);
    monitor_set_prober_state(prober.monitor, prober.context->prober_state == PROBER_UP &&
                                                     prober.failures < TOO_MANY_FAILURES
                                                 ? PROBER_RESTARTING
                                                 : PROBER_DOWN);
    diag_warn("the prober %s; no verdict changes until it has been started again", why);
    timer_start(&prober.restart, backoff_ms(prober.failures, RESTART_CAP_MS));
}

/* Returns the prober's exit status. Every request will be sent again to the next prober. */
static int stop_child(void)
{
    int status;

    event_free(prober.readable);
    event_free(prober.writable);
    status = child_kill(&prober.child);
    timer_stop(&prober.watchdog);
    buf_free(&prober.out);
    linebuf_free(&prober.in);
    requests_resend(prober.requests);
    return status;
}

/* "Why" is NULL if the prober has closed a pipe, which means that it has exited. */
static void give_up_on_child(const char *why)
{
    const int status = stop_child();

    if (!why)
        why = WIFEXITED(status) ? scratch_printf("exited with status %d", WEXITSTATUS(status))
                                : scratch_printf("ended by signal %d", WTERMSIG(status));
    restart_later(why);
}

static void handle_result(struct prober_request *request, const struct probe_report *report)
{
    const char *note = report->result.note ? report->result.note : "no cause was given";
    const unsigned local_failures = OWNER_OF(request, struct backend, request)->seen.local_failures;

    if (report->result.reason == REASON_LOCAL && local_failures >= SINGLE_RUN_LOCAL_FAILURES &&
        is_single_run())
        diag_die(EXIT_TEMPORARY, "cannot probe: %s", note);
    if (report->result.reason == REASON_LOCAL)
        complain(scratch_printf("cannot probe: %s; no target is blamed for it", note));
    monitor_take_result(prober.monitor, request, report);
}

/* A result may already be on its way when its STOP is sent. So a result for an id that was once in
 * use is dropped without a complaint. */
static void handle_message(struct span line, int64_t now_ms)
{
    const cJSON *message = json_parse(line, NULL);
    const char *type = json_text(message, "type");
    const int64_t id = json_int(message, "id", 0);
    struct prober_request *request = requests_find(prober.requests, id);
    const bool is_sent = request && request->due_ms;
    struct probe_report probed;
    struct lookup_report resolved;

    if (is_sent && !request->is_lookup && strcmp(type, "RESULT") == 0 &&
        probe_report_read(message, &probed)) {
        handle_result(request, &probed);
    } else if (is_sent && request->is_lookup && strcmp(type, "ANSWER") == 0 &&
               lookup_report_read(message, &resolved)) {
        monitor_take_answer(prober.monitor, request, resolved);
    } else {
        if (strcmp(type, "HEARTBEAT") == 0)
            prober.heartbeat_ms = now_ms;
        else if (request || id <= 0 || id > prober.requests->last_id)
            complain("ignoring a line from the prober that answers nothing that was asked");
        return;
    }
    monitor_set_prober_state(prober.monitor, PROBER_UP);
}

static void read_messages(evutil_socket_t fd, short what, void *context)
{
    const ssize_t got = linebuf_read(&prober.in, fd);
    const bool closed = got == 0 || (got == -1 && errno != EAGAIN && errno != EINTR);
    const struct scratch_mark mark = scratch_mark();
    const int64_t now_ms = prober.context->now_ms = clock_now_ms();

    (void)what, (void)context;
    if (now_ms - prober.turn_ms > STALL_MS && prober.requests->by_id.count > 0) {
        stop_child();
        return;
    }
    for (struct span line; linebuf_next(&prober.in, &line); scratch_release(mark))
        handle_message(line, now_ms);
    if (closed)
        give_up_on_child(NULL);
    else if (linebuf_rest(&prober.in).len > MAX_MESSAGE_BYTES)
        give_up_on_child("wrote a line without end");
}

static void wake_to_send(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what, (void)context; /* the turn that follows sends */
}

static void check_for_hang(struct timer *timer)
{
    const int64_t now_ms = clock_now_ms();
    const int64_t late_ms =
        now_ms - (now_ms - prober.heartbeat_ms < GRACE_MS ? BUSY_GRACE_MS : GRACE_MS);
    const struct prober_request *request;

    for (size_t at = 0; now_ms - prober.turn_ms <= STALL_MS &&
                        (request = hashset_next(&prober.requests->by_id, &at));) {
        if (request->due_ms && request->due_ms < late_ms) {
            give_up_on_child("has stopped answering");
            monitor_set_prober_state(prober.monitor, PROBER_DOWN);
            return;
        }
    }
    if (prober.requests->by_id.count > 0)
        timer_start(timer, WATCHDOG_MS);
}

static void start_child(void)
{
    struct error err;

    prober.started_ms = prober.heartbeat_ms = clock_now_ms();
    if (!child_start(&prober.child, command, &err)) {
        restart_later(scratch_printf("cannot be started: %s", err.text));
        return;
    }
    prober.readable =
        event_new(loop_base(), prober.child.from, EV_READ | EV_PERSIST, read_messages, NULL);
    prober.writable = event_new(loop_base(), prober.child.to, EV_WRITE, wake_to_send, NULL);
    if (!prober.readable || !prober.writable || event_add(prober.readable, NULL) == -1)
        mem_exhausted();
}

void prober_send(void)
{
    const struct scratch_mark mark = scratch_mark();
    ssize_t sent;

    if (prober.child.pid && prober.context->now_ms - prober.turn_ms > STALL_MS &&
        timer_running(&prober.watchdog))
        stop_child();
    prober.turn_ms = prober.context->now_ms;
    if (!prober.child.pid && prober.requests->unsent.first && !timer_running(&prober.restart))
        start_child();
    while (prober.child.pid && prober.out.len < SEND_BYTES &&
           monitor_put_request(prober.monitor, &prober.out))
        scratch_release(mark);
    if (prober.out.len == 0)
        return;
    if (!timer_running(&prober.watchdog))
        timer_start(&prober.watchdog, WATCHDOG_MS);
    sent = write(prober.child.to, prober.out.p, prober.out.len);
    if (sent > 0)
        buf_shift(&prober.out, (size_t)sent);
    if (sent == -1 && errno != EAGAIN && errno != EINTR)
        give_up_on_child(NULL);
    else if (prober.out.len > 0 || prober.requests->unsent.first)
        event_add(prober.writable, NULL);
}

static void kill_at_exit(void)
{
    if (prober.child.pid)
        child_kill(&prober.child);
}

/* Passes the options to ep-probe in the environment. Returns whether any has a text value, which
 * ep-probe might refuse. */
static bool export_options(void)
{
    bool has_text = false;

    for (const struct opt *opt = prober_options; opt->name; opt++) {
        const char *value = opt_value(opt);

        if (value)
            setenv(variable_for(opt->name), scratch_printf("%s", value), 1);
        has_text |= value && opt->text;
    }
    return has_text;
}

void prober_init(struct monitor *monitor)
{
    struct child trial;
    struct error err;
    int status;

    prober.monitor = monitor;
    prober.context = &monitor->context;
    prober.requests = &monitor->context.requests;
    timer_init(&prober.restart, NULL);
    timer_init(&prober.watchdog, check_for_hang);
    atexit(kill_at_exit);
    if (!export_options() || command)
        return;
    if (!child_start(&trial, NULL, &err))
        diag_die(EXIT_CONFIG, "%s", err.text);
    status = child_wait(&trial);
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_CONFIG)
        diag_die(EXIT_CONFIG, "ep-probe refuses its options");
}
