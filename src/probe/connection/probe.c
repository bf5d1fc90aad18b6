#include "probe/connection/probe.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <time.h>

#include "base/clock.h"
#include "base/mem.h"
#include "check/target.h"
#include "probe/connection/conn.h"
#include "probe/profiles/profile_dir.h"
#include "probe/profiles/secrets.h"
#include "probe/protocols/protocol.h"
#include "probe/timing/timer.h"
#include "prober_api/messages.h"
#include "stage/loop.h"

enum {
    EVENTS_A_TURN = 256,
    MAX_READ_BYTES = 64 << 20,
    STALL_MS = 250, /* a deadline noticed this late may mean that the whole machine stood still */
    BRIEF_WAITS = 256, /* a wait under this fraction of the timeout is not worth a system call */
};

/* A probe connects to each of the plan's open_ports in turn, and then checks its port. */
struct probe {
    struct probe_owner *owner;
    struct probe_plan plan;
    struct profile *profile; /* NULL if the check names none */
    struct check check;      /* plan.check points to this copy once it has been amended */
    enum clearance clearance;
    struct coarse_timer deadline;
    struct conn conn;
    struct certificate_fault certificate; /* for a protocol that resumes_untrusted */
    size_t ports_tried;
    size_t bytes_read;
    bool stalled, tls_is_due, resume_is_due;
    uint16_t port;
    uint32_t awaited; /* epoll events; 0 while the socket is not in the set */
    uint32_t events;  /* the epoll events that made the probe ready */
    int64_t began_us, waiting_since_us;
    int64_t spent_us;          /* waiting for the target; only this counts towards the timeout */
    struct exchange *exchange; /* NULL until the last port has accepted */
};

/* The probes have their own epoll set, which the event loop watches. Closing a socket is then
 * enough to remove it from the set. */
static int poller = -1;
static struct event *volatile poller_event;

static int64_t now_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void stop(struct probe *probe)
{
    coarse_timer_clear(&probe->deadline);
    conn_close(&probe->conn);
    probe->owner->running = NULL;
}

static void probe_free(struct probe *probe)
{
    exchange_free(probe->exchange);
    profile_release(probe->profile);
    free(probe);
}

void probe_cancel(struct probe_owner *owner)
{
    struct probe *probe = owner->running;

    if (!probe)
        return;
    stop(probe);
    probe_free(probe);
}

/* Whether the prober was delayed for so long that the result cannot be trusted. A server may hang
 * up on a client that keeps it waiting, and a height that is read late cannot be compared. Two
 * results in a row are never discarded, or on an overloaded machine no target would ever fall. */
static bool result_is_unreliable(const struct probe *probe, const struct result *result)
{
    const int64_t ours_ms = (result->latency_us - probe->spent_us) / 1000;

    return (probe->stalled || (ours_ms > STALL_MS && ours_ms > probe->plan.check->timeout_ms)) &&
           (result->reason != REASON_OK || result->has_height) && !probe->owner->last_was_discarded;
}

/* A database that answers passes only if it has the role that is wanted. */
static void judge_role(const struct check *check, struct result *result)
{
    if (result->reason != REASON_OK && result->server.role == ROLE_PRIMARY)
        result->server = (struct self_report){ 0 }; /* a server that fails makes no claim */
    if (result->reason != REASON_OK || check->type->role_source != ROLE_FROM_SERVER ||
        check->role == ROLE_NONE || check->sentinel_master || result->server.role == check->role)
        return;
    if (result->server.role == ROLE_NONE)
        *result = (struct result){ .reason = REASON_PROFILE,
                                   .note = "the server tells its role only after a login" };
    else
        result->reason = result->server.role == ROLE_REPLICA ? REASON_REPLICA : REASON_PRIMARY;
}

static void finish(struct probe *probe, struct result result)
{
    struct probe_owner *owner = probe->owner;

    if (probe->certificate.reason != REASON_OK)
        result =
            (struct result){ .reason = probe->certificate.reason, .note = probe->certificate.note };
    else if (probe->exchange && probe->exchange->result_stands)
        result = probe->exchange->result;
    judge_role(probe->plan.check, &result);
    result.port = probe->port;
    result.latency_us = (uint32_t)(now_us() - probe->began_us);
    owner->last_was_discarded = result_is_unreliable(probe, &result);
    if (owner->last_was_discarded)
        result = (struct result){ .reason = REASON_LOCAL, .note = "ep-probe was held up" };
    result.passed = result.reason == REASON_OK;
    result.needs_consent |= probe->exchange && probe->exchange->needs_consent;
    if (probe->plan.check->lenient && probe->ports_tried > probe->plan.open_port_count &&
        !result.passed && !reason_is_our_fault(result.reason)) {
        result.reason = REASON_NO_HEIGHT;
        result.passed = true;
    }
    stop(probe);
    owner->done(owner, &result);
    probe_free(probe); /* only now, since the result may borrow from the exchange */
}

static void fail_with_conn(struct probe *probe)
{
    finish(probe, (struct result){ .reason = probe->conn.failure, .note = probe->conn.note });
}

static void fail_with_timeout(struct probe *probe)
{
    const char *note = probe->exchange ? probe->exchange->result.note : "no connection";

    if (!note)
        note = probe->conn.is_datagram ? "no reply" : "connected, but no whole reply";
    finish(probe, (struct result){ .reason = REASON_TIMEOUT, .note = note });
}

/* Waits for the socket. The time from here until count_wait counts towards the timeout. */
static void await(struct probe *probe, uint32_t events)
{
    const int64_t left_us = probe->plan.check->timeout_ms * 1000 - probe->spent_us;
    struct epoll_event event = { .events = events, .data.ptr = probe };
    const int change = probe->awaited ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;

    if (left_us <= 0) {
        fail_with_timeout(probe);
        return;
    }
    probe->waiting_since_us = now_us();
    coarse_timer_set(&probe->deadline, clock_now_ms() + left_us / 1000);
    if (events == probe->awaited)
        return;
    probe->awaited = events;
    if (epoll_ctl(poller, change, probe->conn.fd, &event) == -1)
        finish(probe, (struct result){ .reason = REASON_LOCAL, .note = strerror(errno) });
}

static void connect_next(struct probe *probe)
{
    const struct probe_plan *plan = &probe->plan;
    const bool is_checked_port = probe->ports_tried >= plan->open_port_count;

    conn_close(&probe->conn);
    probe->awaited = 0;
    probe->port = is_checked_port ? plan->port : plan->open_ports[probe->ports_tried];
    probe->ports_tried++;
    /* A port that must only be open is reset before its server accepts the connection. MySQL would
     * count a gentle close as a broken handshake, and in the end block this host. */
    probe->conn.closes_gently = is_checked_port && protocol_of(plan->check)->closes_gently;
    probe->conn.is_datagram = is_checked_port && plan->check->type->is_datagram;
    if (!probe->port)
        finish(probe, (struct result){ .reason = REASON_NO_PORT });
    else if (!conn_connect(&probe->conn, &plan->addr, probe->port))
        fail_with_conn(probe);
    else
        await(probe, EPOLLOUT);
}

static void start_tls(struct probe *probe)
{
    const struct scratch_mark mark = scratch_mark();
    const struct check *check = probe->plan.check;
    const bool verifies = check->tls == TLS_VERIFY && !protocol_of(check)->resumes_untrusted;
    struct target host = { .name = probe->plan.name, .addr = probe->plan.addr };

    if (check->host)
        target_parse(check->host, &host);
    host.port = 0;
    conn_start_tls(&probe->conn, &(struct tls_plan){ .host = target_format(&host),
                                                     .alpn = protocol_of(check)->alpn,
                                                     .verifies = verifies,
                                                     .profile = probe->profile });
    probe->exchange->is_encrypted = true;
    scratch_release(mark);
}

static void begin_exchange(struct probe *probe)
{
    const struct scratch_mark mark = scratch_mark();
    const struct check *check = probe->plan.check;
    struct target host = { .name = probe->plan.name,
                           .addr = probe->plan.addr,
                           .port = probe->port };
    const char *authority = check->host;

    if (check->host) {
        target_parse(check->host, &host);
        if (!host.name && !host.port && host.addr.family == FAMILY_IPV6)
            authority = scratch_printf("[%s]", check->host);
    } else if (host.name && host.port == (check->tls == TLS_OFF ? 80 : 443)) {
        authority = host.name;
    } else {
        authority = target_format(&host);
    }
    probe->exchange = exchange_new(check, probe->profile, probe->clearance, authority);
    if (probe->exchange->is_encrypted)
        start_tls(probe);
    else if (probe->exchange->out.len == 0)
        conn_acknowledge(&probe->conn);
    scratch_release(mark);
}

/* Sends the pending output. If TLS is due, it starts once all the clear text has been sent. */
static enum conn_step send_output(struct probe *probe)
{
    struct exchange *exchange = probe->exchange;
    enum conn_step step = conn_write(&probe->conn, &exchange->out);

    if (step == CONN_MOVED && probe->tls_is_due) {
        probe->tls_is_due = false;
        probe->resume_is_due = true;
        start_tls(probe);
    }
    if (step == CONN_MOVED && probe->resume_is_due)
        step = conn_shake_hands(&probe->conn);
    if (step != CONN_MOVED || !probe->resume_is_due)
        return step;
    probe->resume_is_due = false;
    if (exchange->check->tls == TLS_VERIFY)
        probe->certificate = conn_certificate_fault(&probe->conn);
    exchange->distrusts_server = probe->certificate.reason != REASON_OK;
    protocol_of(exchange->check)->resume(exchange);
    return conn_write(&probe->conn, &exchange->out);
}

/* A reply with no end fails by the timeout, but need not keep the CPU busy until then. */
static void stop_reading(struct probe *probe)
{
    const int64_t left_ms = probe->plan.check->timeout_ms - (now_us() - probe->began_us) / 1000;

    conn_close(&probe->conn);
    probe->exchange->result.note = "the reply had not ended after 64 MiB";
    coarse_timer_set(&probe->deadline, clock_now_ms() + (left_ms > 0 ? left_ms : 0));
}

/* Both connections count towards one timeout. */
static void retry_without_tls(struct probe *probe)
{
    exchange_free(probe->exchange);
    probe->exchange = NULL;
    probe->check = *probe->plan.check;
    probe->check.tls = TLS_OFF;
    probe->plan.check = &probe->check;
    probe->ports_tried--;
    connect_next(probe);
}

/* Reads at most once, so that a target that never stops sending holds nobody up. */
static void continue_exchange(struct probe *probe)
{
    struct exchange *exchange = probe->exchange;
    enum progress progress = PROGRESS_MORE;
    enum conn_step step = CONN_MOVED;
    struct span bytes = { 0 };

    if (exchange->out.len == 0 && !probe->resume_is_due)
        step = conn_read(&probe->conn, &bytes);
    if (bytes.len > 0)
        progress = protocol_of(exchange->check)->receive(exchange, bytes);
    if (progress == PROGRESS_RETRY_WITHOUT_TLS) {
        retry_without_tls(probe);
        return;
    }
    probe->bytes_read += bytes.len;
    probe->tls_is_due |= progress == PROGRESS_START_TLS;
    if (step == CONN_MOVED)
        step = send_output(probe);
    if (step == CONN_FAILED && probe->conn.failure == REASON_RESET)
        step = CONN_ENDED; /* some servers end a complete reply with a reset */
    if (step == CONN_ENDED && progress != PROGRESS_DONE)
        exchange_closed(exchange);

    if (progress == PROGRESS_DONE || step == CONN_ENDED)
        finish(probe, exchange->result);
    else if (step == CONN_FAILED)
        fail_with_conn(probe);
    else if (probe->bytes_read > MAX_READ_BYTES)
        stop_reading(probe);
    else
        await(probe, conn_wants_room(&probe->conn, exchange->out.len > 0) ? EPOLLOUT : EPOLLIN);
}

/* The wait ended when the target's packet arrived, however much later the prober noticed it. */
static void count_wait(struct probe *probe)
{
    int64_t waited_us = now_us() - probe->waiting_since_us;

    if (waited_us > probe->plan.check->timeout_ms * 1000 / BRIEF_WAITS)
        waited_us -= conn_quiet_ms(&probe->conn) * 1000;
    if (waited_us > 0)
        probe->spent_us += waited_us;
}

static void advance(struct probe *probe, uint32_t events)
{
    const bool has_passed = probe->plan.check->type->connects_only &&
                            probe->ports_tried > probe->plan.open_port_count &&
                            !(events & (EPOLLERR | EPOLLHUP));

    if (!has_passed)
        count_wait(probe);
    probe->events = events;
    probe->owner->ready(probe->owner);
}

void probe_pause(struct probe_owner *owner)
{
    struct probe *probe = owner->running;

    coarse_timer_clear(&probe->deadline);
    epoll_ctl(poller, EPOLL_CTL_DEL, probe->conn.fd, NULL);
    probe->awaited = 0;
}

void probe_continue(struct probe_owner *owner)
{
    struct probe *probe = owner->running;

    if (!probe->exchange && probe->events & (EPOLLERR | EPOLLHUP)) {
        conn_set_failure(&probe->conn, 0);
        fail_with_conn(probe);
    } else if (probe->ports_tried <= probe->plan.open_port_count) {
        connect_next(probe);
    } else if (probe->plan.check->type->connects_only) {
        finish(probe, (struct result){ .reason = REASON_OK });
    } else {
        if (!probe->exchange)
            begin_exchange(probe);
        continue_exchange(probe);
    }
}

/* One probe's result never cancels another probe, so no probe in the batch is freed early. */
static void poller_ready(evutil_socket_t fd, short what, void *context)
{
    struct epoll_event events[EVENTS_A_TURN];
    const int count = epoll_wait(fd, events, EVENTS_A_TURN, 0);

    (void)what, (void)context;
    for (int i = 0; i < count; i++)
        advance(events[i].data.ptr, events[i].events);
}

/* The socket is polled first, since the target may have answered while the loop was busy. */
static void time_out(struct coarse_timer *timer)
{
    struct probe *probe = OWNER_OF(timer, struct probe, deadline);
    struct pollfd socket = { probe->conn.fd, probe->awaited & EPOLLOUT ? POLLOUT : POLLIN, 0 };

    if (poll(&socket, 1, 0) > 0) {
        advance(probe, socket.revents & (POLLERR | POLLHUP) ? EPOLLERR : 0);
        return;
    }
    probe->stalled = clock_now_ms() - timer->deadline.due_ms > STALL_MS;
    probe->spent_us = probe->plan.check->timeout_ms * 1000;
    fail_with_timeout(probe);
}

static void open_poller(void)
{
    poller = epoll_create1(EPOLL_CLOEXEC);
    if (poller == -1)
        return;
    poller_event = event_new(loop_base(), poller, EV_READ | EV_PERSIST, poller_ready, NULL);
    if (!poller_event || event_add(poller_event, NULL) == -1)
        mem_exhausted();
}

/* If the probe may not use the profile that its check names, finishes it and returns false. */
static bool take_profile(struct probe *probe)
{
    const struct scratch_mark mark = scratch_mark();
    const struct check *check = probe->plan.check;
    const struct profile_use use = { .check = check,
                                     .tenant = probe->plan.tenant,
                                     .addr = probe->plan.addr,
                                     .name = probe->plan.name,
                                     .port = probe->plan.port };
    bool needs_consent = false;
    const char *refusal;
    struct error err;

    probe->profile = profile_dir_get(check->profile, probe->began_us / 1000, &err);
    refusal = probe->profile ? profile_refusal(probe->profile, &use) : err.text;
    if (!refusal) {
        probe->clearance = secrets_clearance(probe->profile, &use);
        needs_consent = probe->clearance == CLEARANCE_NONE &&
                        secrets_open_the_exchange(probe->profile, check->type);
        refusal = needs_consent ? SECRET_WITHHELD : NULL;
    }
    if (refusal) {
        finish(probe, (struct result){ .reason = REASON_PROFILE,
                                       .needs_consent = needs_consent,
                                       .note = scratch_printf("%s: %s", check->profile, refusal) });
    } else {
        probe->check = *check;
        probe->check.tls = profile_tls(probe->profile, check);
        probe->plan.check = &probe->check;
    }
    scratch_release(mark);
    return !refusal;
}

void probe_start(struct probe_owner *owner, const struct probe_plan *plan)
{
    struct probe *probe = xmalloc(sizeof *probe);

    *probe = (struct probe){ .owner = owner,
                             .plan = *plan,
                             .deadline.fire = time_out,
                             .conn.fd = -1,
                             .began_us = now_us() };
    owner->running = probe;
    if (poller == -1)
        open_poller();
    if (poller == -1) {
        finish(probe, (struct result){ .reason = REASON_LOCAL, .note = strerror(errno) });
        return;
    }
    if (!plan->check->profile && protocol_of(plan->check)->needs_profile)
        finish(probe, (struct result){ .reason = REASON_PROFILE,
                                       .note = "none is named, and this check needs one" });
    else if (!plan->check->profile || take_profile(probe))
        connect_next(probe);
}
