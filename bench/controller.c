/* Measures one run of an EndpointSlice controller on a cluster from bench-objects that has no
 * slices yet: starts it, waits for the slices, then changes one pod's readiness at a time. It
 * watches only the slices' metadata, which costs the server the same whoever the controller is. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/mem.h"
#include "client/client.h"
#include "stage/loop.h"
#include "json/scan.h"

#define SLICES "/apis/discovery.k8s.io/v1/endpointslices?labelSelector=app"

enum { SETTLE_MS = 1000, ECHO_MS = 100, PAUSE_MS = 5, PATIENCE_MS = 180000 };

static int64_t pods, services, namespaces, slices, changes, server_pid;

static const struct opt options[] = {
    { "pods", "N", "as given to bench-objects", .number = &pods, .min = 1, .max = 1000000 },
    { "services", "N", "the same", .number = &services, .min = 1, .max = 100000 },
    { "namespaces", "N", "the same", .number = &namespaces, .min = 1, .max = 10000 },
    { "slices", "N", "how many there are once converged", .number = &slices, .max = 100000 },
    { "changes", "N", "an even number of changes", .number = &changes, .max = 100000 },
    { "server-pid", "PID", "the API server", .number = &server_pid, .max = INT32_MAX },
    { 0 }
};

struct usage {
    double cpu_ms, peak_mib;
};

static pid_t controller;
static struct client_call request, watch;
static struct linebuf watched;
static int64_t slice_events;
static double last_event_ms;
static bool timed_out;

static double read_clock_ms(clockid_t clock)
{
    struct timespec now;

    if (clock_gettime(clock, &now) == -1)
        diag_die(EXIT_TEMPORARY, "read a clock: %s", strerror(errno));
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static const char *read_proc(const char *path)
{
    struct buf text = { 0 };
    struct error err;

    if (!buf_read_file(&text, path, 1 << 20, &err))
        diag_die(EXIT_TEMPORARY, "%s", err.text);
    return buf_to_scratch(&text);
}

/* Of a process and all of its descendants. */
static struct usage usage_of(pid_t pid)
{
    const char *peak = strstr(read_proc(scratch_printf("/proc/%d/status", pid)), "VmHWM:");
    const char *children = read_proc(scratch_printf("/proc/%d/task/%d/children", pid, pid));
    struct usage usage;
    clockid_t clock;
    char *end;

    if (!peak || clock_getcpuclockid(pid, &clock) != 0)
        diag_die(EXIT_TEMPORARY, "process %d has ended", pid);
    usage = (struct usage){ read_clock_ms(clock), strtod(peak + strlen("VmHWM:"), NULL) / 1024 };
    for (pid_t child; (child = (pid_t)strtol(children, &end, 10)) > 0; children = end) {
        const struct usage more = usage_of(child);

        usage.cpu_ms += more.cpu_ms;
        usage.peak_mib += more.peak_mib;
    }
    return usage;
}

static bool take_events(struct client_call *call, struct span bytes)
{
    struct span line;

    (void)call;
    linebuf_feed(&watched, bytes);
    while (linebuf_next(&watched, &line)) {
        slice_events++;
        last_event_ms = read_clock_ms(CLOCK_MONOTONIC);
    }
    return true;
}

static void watch_ended(struct client_call *call, const struct client_reply *reply)
{
    (void)call;
    diag_die(EXIT_TEMPORARY, "the watch ended: %s", client_explain(reply));
}

static void patched(struct client_call *call, const struct client_reply *reply)
{
    (void)call;
    if (!client_ok(reply))
        diag_die(EXIT_TEMPORARY, "%s", client_explain(reply));
}

static void time_is_up(struct timer *timer)
{
    (void)timer;
    timed_out = true;
}

/* False if the time ran out first. */
static bool await_events(int64_t count, int64_t limit_ms)
{
    struct timer limit;

    timed_out = false;
    timer_init(&limit, time_is_up);
    timer_start(&limit, limit_ms);
    while (!timed_out && (slice_events < count || request.busy))
        event_base_loop(loop_base(), EVLOOP_ONCE);
    timer_free(&limit);
    return !timed_out;
}

static void expect_events(int64_t count)
{
    if (!await_events(count, PATIENCE_MS))
        diag_die(EXIT_TEMPORARY, "the controller did not write in time");
}

static void rest(int64_t ms)
{
    await_events(INT64_MAX, ms);
}

static void stop_controller(void)
{
    kill(-controller, SIGKILL);
    waitpid(controller, NULL, 0);
}

static void start_controller(char **command)
{
    controller = fork();
    if (controller == -1)
        diag_die(EXIT_TEMPORARY, "fork: %s", strerror(errno));
    if (controller == 0) {
        setsid();
        dup2(STDERR_FILENO, STDOUT_FILENO);
        execvp(command[0], command);
        _exit(127);
    }
    atexit(stop_controller);
}

static void measure_start(char **command)
{
    const double server_ms = usage_of((pid_t)server_pid).cpu_ms;
    const double began_ms = read_clock_ms(CLOCK_MONOTONIC);

    start_controller(command);
    expect_events(slices);
    rest(ECHO_MS); /* taking in its own writes is part of the cost */
    printf("{\"startWallS\":%.4f,\"startCpuS\":%.4f,\"serverCpuS\":%.4f",
           (last_event_ms - began_ms) / 1e3, usage_of(controller).cpu_ms / 1e3,
           (usage_of((pid_t)server_pid).cpu_ms - server_ms) / 1e3);
}

/* From sending the pod's write to receiving the slice's event. */
static double change_one(int64_t pod, bool ready)
{
    const double began_ms = read_clock_ms(CLOCK_MONOTONIC);

    client_send(&request, &(struct client_request){
                              "PATCH",
                              scratch_printf("/api/v1/namespaces/bench-%d/pods/pod-%d/status",
                                             (int)(pod % services % namespaces), (int)pod),
                              span_of(scratch_printf("[{\"op\":\"replace\",\"path\":\"/status/"
                                                     "conditions/1/status\",\"value\":\"%s\"}]",
                                                     ready ? "True" : "False")),
                              "application/json-patch+json", true, PATIENCE_MS });
    expect_events(slice_events + 1);
    return last_event_ms - began_ms;
}

static int compare_numbers(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;

    return (x > y) - (x < y);
}

static void measure_changes(void)
{
    double *delays_ms = scratch_array((size_t)changes, sizeof *delays_ms);
    const double cpu_ms = usage_of(controller).cpu_ms;
    const int64_t half = changes / 2;

    for (int64_t i = 0; i < changes; i++) {
        delays_ms[i] = change_one(i % half * 7919 % pods, i >= half);
        rest(PAUSE_MS);
    }
    qsort(delays_ms, (size_t)changes, sizeof *delays_ms, compare_numbers);
    printf(",\"changeCpuMs\":%.4f,\"p50Ms\":%.3f,\"p99Ms\":%.3f",
           (usage_of(controller).cpu_ms - cpu_ms) / (double)changes, delays_ms[changes / 2],
           delays_ms[changes * 99 / 100]);
}

int main(int argc, char **argv)
{
    const struct operands command = opts_parse(
        &(struct program){ "bench-controller", "OPTION... -- COMMAND...", "Measures a controller.",
                           "see bench/cluster",
                           .groups = (const struct opt_group[]){ { "Options", options },
                                                                 { "The cluster", client_options },
                                                                 { 0 } } },
        argc, argv);

    command.items[command.count] = NULL;
    client_init();
    request.done = patched;
    watch = (struct client_call){ .done = watch_ended, .data = take_events };
    client_send(&watch, &(struct client_request){ "GET", SLICES "&watch=1&resourceVersion=0",
                                                  .metadata_only = true,
                                                  .timeout_ms = 20 * (int64_t)PATIENCE_MS });
    rest(SETTLE_MS);
    if (slice_events > 0)
        diag_die(EXIT_CONFIG, "the cluster already has slices");
    measure_start(command.items);
    rest(SETTLE_MS);
    if (changes > 0)
        measure_changes();
    if (slice_events != slices + changes) /* then some event was taken for the answer to another */
        diag_die(EXIT_TEMPORARY, "%d slices and %d changes took %d writes", (int)slices,
                 (int)changes, (int)slice_events);
    printf(",\"peakMiB\":%.1f}\n", usage_of(controller).peak_mib);
    return EXIT_DONE;
}
