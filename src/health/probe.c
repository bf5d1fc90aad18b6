#include "probe.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <time.h>

#include "alarm.h"
#include "clock.h"
#include "grpc.h"
#include "link.h"
#include "loop.h"
#include "mem.h"
#include "targetlist.h"

enum {
    SPARE_DESCRIPTORS = 24, /* for the pipes, the loop, DNS and certificate files */
    EVENTS_A_TURN = 256,
    STALL_MS = 250, /* a deadline noticed this late may mean that the whole machine stood still */
    BRIEF_WAITS = 256, /* a wait under this fraction of the timeout is not worth a system call */
};

/* It knocks on ports, one after another, and then talks on one; either part may be empty. */
struct probe {
    struct prober *prober;
    struct probe_plan plan;
    struct alarm deadline;
    struct link link;
    size_t next_knock;
    bool knocking, connected, stalled;
    uint16_t port;
    uint32_t awaited; /* epoll events; 0 while the socket is not in the set */
    int64_t began_us, waiting_since_us;
    int64_t spent_us; /* by the target: only this counts towards the timeout */
    struct buf out;
    struct http_reply http;
    struct grpc_call *grpc;
};

static int64_t most;
static int64_t in_flight;

/* An epoll set of our own, inside the loop's: closing a socket is then enough to take it out. */
static int poller = -1;
static struct event *volatile poller_event;

const struct opt probe_options[] = { { "max-probes", "N", "probes in flight at once", "4096",
                                       .number = &most, .min = 1, .max = 1000000 },
                                     { 0 } };

static int64_t now_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

void probe_cancel(struct prober *prober)
{
    struct probe *probe = prober->running;

    if (!probe)
        return;
    alarm_clear(&probe->deadline);
    link_close(&probe->link);
    buf_free(&probe->out);
    http_free(&probe->http);
    grpc_free(probe->grpc);
    free(probe);
    prober->running = NULL;
    in_flight--;
}

/* A server may hang up on a client that keeps it waiting, and a height that is read late cannot be
 * compared. Never twice in a row, or on an overloaded machine nothing would ever fall. */
static bool is_void(const struct probe *probe, const struct result *result)
{
    const int64_t ours_ms = (result->latency_us - probe->spent_us) / 1000;

    return (probe->stalled || (ours_ms > STALL_MS && ours_ms > probe->plan.check->timeout_ms)) &&
           (result->reason != REASON_OK || result->has_height) && !probe->prober->excused;
}

static void finish(struct probe *probe, struct result result)
{
    struct prober *prober = probe->prober;

    result.port = probe->port;
    result.latency_us = (uint32_t)(now_us() - probe->began_us);
    prober->excused = is_void(probe, &result);
    if (prober->excused)
        result = (struct result){ .reason = REASON_LOCAL, .note = "ep-health was held up" };
    result.passed = result.reason == REASON_OK;
    /* Archway keeps a node whose ports are open, whatever becomes of the request for its height. */
    if (probe->plan.check->archway && !probe->knocking && !result.passed &&
        result.reason != REASON_LOCAL) {
        result.reason = REASON_NO_HEIGHT;
        result.passed = true;
    }
    probe_cancel(prober);
    prober->done(prober, &result);
}

static void fail_with_link(struct probe *probe)
{
    finish(probe, (struct result){ .reason = probe->link.failure, .note = probe->link.note });
}

static void fail_with_timeout(struct probe *probe)
{
    finish(probe, (struct result){ .reason = REASON_TIMEOUT,
                                   .note = probe->connected ? "connected, but no whole reply"
                                                            : "no connection" });
}

/* The target's clock runs from here until charge. */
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
    alarm_set(&probe->deadline, clock_now_ms() + left_us / 1000);
    if (events == probe->awaited)
        return;
    probe->awaited = events;
    if (epoll_ctl(poller, change, probe->link.fd, &event) == -1)
        finish(probe, (struct result){ .reason = REASON_LOCAL, .note = strerror(errno) });
}

static bool is_tcp(const struct port *port)
{
    return strcmp(port->protocol, "TCP") == 0 && port->number > 0 && port->number <= UINT16_MAX;
}

static uint16_t check_port(const struct probe_plan *plan)
{
    const struct check *check = plan->check;

    for (size_t i = 0; !check->port && i < plan->ports.count; i++) {
        const struct port *port = &plan->ports.items[i];

        if (is_tcp(port) && (!check->port_name || strcmp(port->name, check->port_name) == 0))
            return (uint16_t)port->number;
    }
    return check->port;
}

static bool only_connects(const struct check *check)
{
    return check->kind <= CHECK_TCP;
}

/* The next of the ports that must all be open, or 0. */
static uint16_t next_knock(struct probe *probe)
{
    const struct check *check = probe->plan.check;
    const struct ports ports = probe->plan.ports;

    if (only_connects(check) && (check->port || check->port_name))
        return probe->next_knock++ == 0 ? check_port(&probe->plan) : 0;
    while ((only_connects(check) || check->archway) && probe->next_knock < ports.count)
        if (is_tcp(&ports.items[probe->next_knock++]))
            return (uint16_t)ports.items[probe->next_knock - 1].number;
    return 0;
}

static void dial_next(struct probe *probe)
{
    const uint16_t knock = next_knock(probe);

    if (!knock && only_connects(probe->plan.check)) {
        finish(probe, (struct result){ .reason = probe->port ? REASON_OK : REASON_NO_PORT });
        return;
    }
    link_close(&probe->link);
    probe->awaited = 0;
    probe->knocking = knock != 0;
    probe->port = knock ? knock : check_port(&probe->plan);
    if (!probe->port)
        finish(probe, (struct result){ .reason = REASON_NO_PORT });
    else if (!link_dial(&probe->link, &probe->plan.addr, probe->port))
        fail_with_link(probe);
    else
        await(probe, EPOLLOUT);
}

static void begin_talk(struct probe *probe)
{
    const struct scratch_mark mark = scratch_mark();
    const struct check *check = probe->plan.check;
    struct target host = { probe->plan.name, probe->plan.addr, probe->port };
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
    if (check->kind == CHECK_GRPC)
        probe->grpc = grpc_begin(check, authority, &probe->out);
    else
        http_add_request(&probe->out, check, authority);
    probe->http.keeps_body = check->body || check->chain;
    host.port = 0;
    if (check->tls != TLS_OFF)
        link_secure(&probe->link, check, target_format(&host));
    probe->connected = true;
    scratch_release(mark);
}

static void conclude(struct probe *probe, enum progress progress)
{
    struct result result = { .reason = progress == PROGRESS_TOO_LARGE ? REASON_TOO_LARGE
                                                                      : REASON_BAD_REPLY };

    if (progress == PROGRESS_MALFORMED)
        result.note = probe->grpc ? "not HTTP/2" : "not HTTP/1";
    else if (progress == PROGRESS_DONE && probe->grpc)
        grpc_judge(probe->grpc, &result);
    else if (progress == PROGRESS_DONE)
        http_judge(&probe->http, probe->plan.check, &result);
    finish(probe, result);
}

/* Reads at most once, so that a target that never stops sending holds nobody up. */
static void talk(struct probe *probe)
{
    enum progress progress = PROGRESS_MORE;
    enum link_step step = LINK_MOVED;
    struct span bytes = { 0 };

    if (probe->out.len == 0)
        step = link_read(&probe->link, &bytes);
    if (bytes.len > 0)
        progress = probe->grpc ? grpc_feed(probe->grpc, bytes, &probe->out)
                               : http_feed(&probe->http, bytes);
    if (step == LINK_ENDED && http_may_end(&probe->http))
        progress = PROGRESS_DONE;
    if (step == LINK_MOVED && progress == PROGRESS_MORE)
        step = link_write(&probe->link, &probe->out);
    if (progress != PROGRESS_MORE)
        conclude(probe, progress);
    else if (step == LINK_ENDED)
        finish(probe, (struct result){ .reason = REASON_RESET });
    else if (step == LINK_FAILED)
        fail_with_link(probe);
    else
        await(probe, probe->out.len > 0 && link_wants_room(&probe->link) ? EPOLLOUT : EPOLLIN);
}

/* The wait ended when the target acted, however much later we came to look. */
static void charge(struct probe *probe)
{
    int64_t waited_us = now_us() - probe->waiting_since_us;

    if (waited_us > probe->plan.check->timeout_ms * 1000 / BRIEF_WAITS)
        waited_us -= link_quiet_ms(&probe->link) * 1000;
    if (waited_us > 0)
        probe->spent_us += waited_us;
}

static void advance(struct probe *probe, uint32_t events)
{
    charge(probe);
    if (!probe->connected && events & (EPOLLERR | EPOLLHUP)) {
        link_blame(&probe->link, 0);
        fail_with_link(probe);
    } else if (probe->knocking) {
        dial_next(probe);
    } else {
        if (!probe->connected)
            begin_talk(probe);
        talk(probe);
    }
}

/* A result never cancels another probe, so none of a batch is freed before its turn. */
static void poller_ready(evutil_socket_t fd, short what, void *context)
{
    struct epoll_event events[EVENTS_A_TURN];
    const int count = epoll_wait(fd, events, EVENTS_A_TURN, 0);

    (void)what, (void)context;
    for (int i = 0; i < count; i++)
        advance(events[i].data.ptr, events[i].events);
}

/* The target may have done its part, with the loop too busy to see it. */
static void time_out(struct alarm *alarm)
{
    struct probe *probe = OWNER_OF(alarm, struct probe, deadline);
    struct pollfd socket = { probe->link.fd, probe->awaited & EPOLLOUT ? POLLOUT : POLLIN, 0 };

    if (poll(&socket, 1, 0) > 0) {
        advance(probe, socket.revents & (POLLERR | POLLHUP) ? EPOLLERR : 0);
        return;
    }
    probe->stalled = clock_now_ms() - alarm->due_ms > STALL_MS;
    probe->spent_us = probe->plan.check->timeout_ms * 1000;
    fail_with_timeout(probe);
}

static void open_poller(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }) == 0)
            limit.rlim_cur = limit.rlim_max;
        if (limit.rlim_cur < (rlim_t)most + SPARE_DESCRIPTORS)
            most = limit.rlim_cur > SPARE_DESCRIPTORS ? (int64_t)limit.rlim_cur - SPARE_DESCRIPTORS
                                                      : 1;
    }
    poller = epoll_create1(EPOLL_CLOEXEC);
    if (poller == -1)
        return;
    poller_event = event_new(loop_base(), poller, EV_READ | EV_PERSIST, poller_ready, NULL);
    if (!poller_event || event_add(poller_event, NULL) == -1)
        mem_exhausted();
}

bool probes_fill(int percent)
{
    return in_flight * 100 >= most * percent;
}

void probe_start(struct prober *prober, const struct probe_plan *plan)
{
    struct probe *probe = xmalloc(sizeof *probe);

    *probe = (struct probe){ .prober = prober,
                             .plan = *plan,
                             .deadline.ring = time_out,
                             .link.fd = -1,
                             .began_us = now_us() };
    prober->running = probe;
    in_flight++;
    if (poller == -1)
        open_poller();
    if (poller == -1) {
        finish(probe, (struct result){ .reason = REASON_LOCAL, .note = strerror(errno) });
        return;
    }
    dial_next(probe);
}
