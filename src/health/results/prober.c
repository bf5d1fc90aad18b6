#include "health/results/prober.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/backoff.h"
#include "base/clock.h"
#include "base/hashset.h"
#include "health/results/child.h"
#include "health/results/requests.h"
#include "health/state/hosts.h"
#include "health/state/probe_results.h"
#include "stage/loop.h"

enum {
    SEND_BYTES =
        16 << 10, /* rendered at a time, so that a prober that does not read costs nothing */
    MAX_MESSAGE_BYTES = 64 << 10,
    WATCHDOG_MS = 1000,
    GRACE_MS = 10000,       /* for a late result */
    BUSY_GRACE_MS = 600000, /* the same, while HEARTBEATs come */
    STALL_MS = 3000,        /* without a turn of our own loop: what has piled up is stale */
    RESTART_CAP_MS = 10000,
    COMPLAINT_MS = 60000,
    SINGLE_RUN_RESTARTS = 3,
    SINGLE_RUN_LOCAL_FAILURES = 100, /* in a row, for one backend */
};

static const char *command;

const struct opt prober_command_options[] = {
    { "prober", "COMMAND", "probe and resolve with this shell command, not with ep-probe",
      .text = &command },
    { 0 }
};

static struct {
    struct services *all;
    struct hashset slots; /* by id */
    int64_t last_id;
    struct work_queue unsent;

    struct child child;
    struct event *readable, *writable;
    struct buf out;
    struct linebuf in;

    struct timer restart, watchdog;
    unsigned failures;
    int64_t started_ms, heartbeat_ms, turn_ms;
    int64_t quiet_until_ms; /* about the prober's mistakes */
} prober;

static uint64_t hash_of(int64_t id)
{
    return hash_number(0, (uint64_t)id);
}

static void ask(struct request_slot *slot, bool is_lookup)
{
    *slot = (struct request_slot){ .id = ++prober.last_id, .is_lookup = is_lookup };
    hashset_add(&prober.slots, hash_of(slot->id), slot);
    work_add(&prober.unsent, &slot->work);
}

static void probe(struct result_source *source, struct backend *backend)
{
    (void)source;
    ask(&backend->request, false);
}

static void resolve(struct result_source *source, struct host *host)
{
    (void)source;
    ask(&host->request, true);
}

static void cancel(struct result_source *source, struct request_slot *slot)
{
    (void)source;
    if (slot->due_ms)
        stop_request_put(&prober.out, slot->id);
    work_remove(&prober.unsent, &slot->work);
    hashset_remove(&prober.slots, hash_of(slot->id), slot);
    *slot = (struct request_slot){ 0 };
}

static bool is_single_run(void)
{
    return prober.all->first_write == WRITE_WHEN_SETTLED;
}

static void complain(const char *message)
{
    if (clock_now_ms() < prober.quiet_until_ms)
        return;
    diag_warn("%s", message);
    prober.quiet_until_ms = clock_now_ms() + COMPLAINT_MS;
}

static void set_state(enum prober_state state)
{
    struct services *all = prober.all;

    if ((state == PROBER_DOWN) != (all->prober_state == PROBER_DOWN))
        for (struct checked_service *service = all->by_key; service; service = service->hh.next)
            service_review_status(service);
    all->prober_state = state;
}

static void restart_later(const char *why)
{
    if (!is_single_run() && clock_now_ms() - prober.started_ms > RESTART_CAP_MS)
        prober.failures = 0;
    if (++prober.failures >= SINGLE_RUN_RESTARTS && is_single_run())
        diag_die(EXIT_TEMPORARY, "the prober %s", why);
    set_state(prober.all->prober_state == PROBER_UP ? PROBER_RESTARTING : PROBER_DOWN);
    diag_warn("the prober %s; no verdict changes until it has been started again", why);
    timer_start(&prober.restart, backoff_ms(prober.failures, RESTART_CAP_MS));
}

/* Returns its status. Every request will be sent again, to the next one. */
static int stop_child(void)
{
    struct request_slot *slot;
    int status;

    event_free(prober.readable);
    event_free(prober.writable);
    status = child_kill(&prober.child);
    timer_stop(&prober.watchdog);
    buf_free(&prober.out);
    linebuf_free(&prober.in);
    for (size_t at = 0; (slot = hashset_next(&prober.slots, &at));) {
        slot->due_ms = 0;
        work_add(&prober.unsent, &slot->work);
    }
    return status;
}

/* Why is NULL if the prober has closed a pipe, which means that it has exited. */
static void give_up_on_child(const char *why)
{
    const int status = stop_child();

    if (!why)
        why = WIFEXITED(status) ? scratch_printf("exited with status %d", WEXITSTATUS(status))
                                : scratch_printf("ended by signal %d", WTERMSIG(status));
    restart_later(why);
}

static void handle_result(struct backend *backend, const struct probe_report *report)
{
    const char *note = report->result.note ? report->result.note : "no cause was given";
    struct request_slot *slot = &backend->request;

    slot->local_failures = report->result.reason == REASON_LOCAL ? slot->local_failures + 1 : 0;
    if (slot->local_failures > SINGLE_RUN_LOCAL_FAILURES && is_single_run())
        diag_die(EXIT_TEMPORARY, "cannot probe: %s", note);
    if (slot->local_failures > 0)
        complain(scratch_printf("cannot probe: %s; no target is blamed for it", note));
    backend_add_result(backend, report);
}

/* A result may cross the STOP for it, so one for an id that has been used is dropped in silence. */
static void handle_message(struct span line, int64_t now_ms)
{
    const cJSON *message = json_parse(line, NULL);
    const char *type = json_text(message, "type");
    const int64_t id = json_int(message, "id", 0);
    struct probe_report probed;
    struct lookup_report resolved;
    struct request_slot *slot;

    for (size_t at = 0; (slot = hashset_find(&prober.slots, hash_of(id), &at)) && slot->id != id;)
        continue;
    if (slot && slot->due_ms && !slot->is_lookup && strcmp(type, "RESULT") == 0 &&
        probe_report_read(message, &probed)) {
        handle_result(OWNER_OF(slot, struct backend, request), &probed);
    } else if (slot && slot->due_ms && slot->is_lookup && strcmp(type, "ANSWER") == 0 &&
               lookup_report_read(message, &resolved)) {
        host_add_lookup(OWNER_OF(slot, struct host, request), resolved);
    } else {
        if (strcmp(type, "HEARTBEAT") == 0)
            prober.heartbeat_ms = now_ms;
        else if (slot || id <= 0 || id > prober.last_id)
            complain("ignoring a line from the prober that answers nothing that was asked");
        return;
    }
    slot->due_ms = now_ms + request_period_ms(slot, false);
    set_state(PROBER_UP);
}

static void read_messages(evutil_socket_t fd, short what, void *context)
{
    const ssize_t got = linebuf_read(&prober.in, fd);
    const bool closed = got == 0 || (got == -1 && errno != EAGAIN && errno != EINTR);
    const struct scratch_mark mark = scratch_mark();
    const int64_t now_ms = prober.all->now_ms = clock_now_ms();

    (void)what, (void)context;
    if (now_ms - prober.turn_ms > STALL_MS && prober.slots.count > 0) {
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
    const struct request_slot *slot;

    for (size_t at = 0;
         now_ms - prober.turn_ms <= STALL_MS && (slot = hashset_next(&prober.slots, &at));) {
        if (slot->due_ms && slot->due_ms < late_ms) {
            give_up_on_child("has stopped answering");
            set_state(PROBER_DOWN);
            return;
        }
    }
    if (prober.slots.count > 0)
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

    if (prober.child.pid && prober.all->now_ms - prober.turn_ms > STALL_MS &&
        timer_running(&prober.watchdog))
        stop_child();
    prober.turn_ms = prober.all->now_ms;
    if (!prober.child.pid && prober.unsent.first && !timer_running(&prober.restart))
        start_child();
    if (!prober.child.pid || (prober.out.len == 0 && !prober.unsent.first))
        return;
    for (; prober.unsent.first && prober.out.len < SEND_BYTES; scratch_release(mark)) {
        struct request_slot *slot = OWNER_OF(work_next(&prober.unsent), struct request_slot, work);

        request_put(&prober.out, slot);
        if (!slot->is_lookup)
            backend_expect_result(OWNER_OF(slot, struct backend, request));
        slot->due_ms = prober.all->now_ms + request_period_ms(slot, true);
    }
    if (!timer_running(&prober.watchdog))
        timer_start(&prober.watchdog, WATCHDOG_MS);
    sent = write(prober.child.to, prober.out.p, prober.out.len);
    if (sent > 0)
        buf_shift(&prober.out, (size_t)sent);
    if (sent == -1 && errno != EAGAIN && errno != EINTR)
        give_up_on_child(NULL);
    else if (prober.out.len > 0 || prober.unsent.first)
        event_add(prober.writable, NULL);
}

static void kill_at_exit(void)
{
    if (prober.child.pid)
        child_kill(&prober.child);
}

/* Hands the options on in the environment. Reports whether any names something that may be wrong.
 */
static bool export_options(void)
{
    bool has_text = false;

    for (const struct opt *opt = prober_options; opt->name; opt++) {
        const char *value = opt_value(opt);

        if (value)
            setenv(opt_variable(opt), scratch_printf("%s", value), 1);
        has_text |= value && opt->text;
    }
    return has_text;
}

struct result_source *prober_source(struct services *services)
{
    static struct result_source source = { .probe = probe, .resolve = resolve, .cancel = cancel };
    struct child trial;
    struct error err;
    int status;

    prober.all = services;
    timer_init(&prober.restart, NULL);
    timer_init(&prober.watchdog, check_for_hang);
    atexit(kill_at_exit);
    if (!export_options() || command)
        return &source;
    if (!child_start(&trial, NULL, &err))
        diag_die(EXIT_CONFIG, "%s", err.text);
    status = child_wait(&trial);
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_CONFIG)
        diag_die(EXIT_CONFIG, "ep-probe refuses its options");
    return &source;
}
