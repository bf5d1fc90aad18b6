#include "why/path/probe_kills.h"

#include "why/path/probes.h"
#include "why/path/wording.h"

/* A container's times are in whole seconds. */
enum { RUN_SLACK_MS = 2000 };

/* The longest that the kubelet waits before it restarts a container. */
enum { LONGEST_BACKOFF_MS = 300000 };

static int64_t last_exit_code(const struct container *c)
{
    return json_int(container_last_end(c), "exitCode", 0);
}

/* A probe cannot fail sooner than its initial delay and all but one of its periods. A server that
 * obeys SIGTERM then exits with 0 or 143. After a very short run, any other code is more likely a
 * crash. */
static bool ran_long_enough(const struct container *c, const cJSON *probe)
{
    const int64_t ran_ms = container_last_run_ms(c), code = last_exit_code(c);

    return ran_ms + RUN_SLACK_MS >= probe_patience_ms(probe) - probe_period_ms(probe) &&
           (code == 0 || code == 143 || 2 * ran_ms >= probe_patience_ms(probe));
}

/* The longest run of a container that never passes this probe. A liveness probe begins only when
 * the startup probe has passed. */
static int64_t longest_failing_run_ms(const struct container *c, enum probe_kind kind)
{
    const cJSON *probe = probe_of(c->spec, kind), *startup = probe_of(c->spec, STARTUP);

    return (kind == LIVENESS && startup ? probe_patience_ms(startup) : 0) +
           probe_patience_ms(probe) + probe_timeout_ms(probe) * probe_threshold(probe) +
           c->grace_ms + PROBE_ALLOWANCE_MS;
}

/* Whether the container has this probe, and the length of its last run allows that the probe ended
 * it. A startup probe is over once it has passed, while a liveness probe can fail at any time. */
static bool fits_last_run(const struct container *c, enum probe_kind kind)
{
    const cJSON *probe = probe_of(c->spec, kind);

    if (!probe || !time_of(container_last_end(c), "startedAt"))
        return probe != NULL;
    return ran_long_enough(c, probe) &&
           (kind == LIVENESS || container_last_run_ms(c) <= longest_failing_run_ms(c, kind));
}

/* A server that crashes by itself fails a probe or two on its way down. One that is told to stop
 * may also exit with a small code. */
static bool fits_events(const struct container *c, enum probe_kind kind, struct warning warning)
{
    const int64_t code = last_exit_code(c);

    return warning.reason && fits_last_run(c, kind) &&
           (code == 137 || code == 143 ||
            (code <= 2 && warning.count >= probe_threshold(probe_of(c->spec, kind))));
}

/* Whether the container is still restarting, after runs no longer than it would have if it never
 * passed this probe. */
static bool loops_at_pace_of(const struct walk *walk, const struct container *c,
                             enum probe_kind kind)
{
    const int64_t longest_ms = longest_failing_run_ms(c, kind);

    return json_int(c->status, "restartCount", 0) >= RESTARTS_OF_A_LOOP && fits_last_run(c, kind) &&
           container_last_run_ms(c) <= longest_ms &&
           walk_is_recent(walk, time_of(container_last_end(c), "finishedAt"),
                          LONGEST_BACKOFF_MS + longest_ms);
}

/* After a pod's first 25 Events or so, the kubelet sends one in five minutes and drops the others.
 * In a restart loop, the sign is therefore that the probe has failed often enough for two kills in
 * earlier runs, and that the container ended as it would if it were told to stop. Returns the time
 * of the probe's last known failure, or 0 if there is no such sign. */
static int64_t earlier_failure_ms(const struct walk *walk, const struct item *pod,
                                  const struct container *c, enum probe_kind kind)
{
    const int64_t code = last_exit_code(c);
    const struct warning warning =
        probe_warning(walk, pod, c, kind, (struct warning_filter){ .may_be_old = true });
    const bool fits = loops_at_pace_of(walk, c, kind) &&
                      (code == 0 || code == 137 || code == 143) &&
                      warning.count >= 2 * probe_threshold(probe_of(c->spec, kind));

    return fits ? warning.last_ms : 0;
}

/* Where Events cannot be seen, the sign is that the container was ended by a signal, after a
 * run long enough for the probe to fail. An older recording has the Events but not their messages,
 * and a pod that is ready does not fail its readiness probe. */
static bool ended_as_if_killed(struct walk *walk, const struct item *pod, const struct container *c,
                               enum probe_kind kind)
{
    const int64_t code = last_exit_code(c);
    const struct warning unnamed =
        warning_about(walk->model, pod, (struct warning_filter){ "Unhealthy", c->name });
    const bool lacks_message = unnamed.reason && !*unnamed.message;

    if (lacks_message && (pod->pod->ready || !probe_of(c->spec, READINESS)))
        return fits_events(c, kind, unnamed);
    return (code == 137 || code == 143) && fits_last_run(c, kind) &&
           (lacks_message || !walk_has_all(walk, (struct query){ API_EVENT, pod->namespace }));
}

static struct cause kill_by(const struct item *pod, const struct container *c, enum probe_kind kind,
                            struct warning warning)
{
    const char *summary =
        scratch_printf("%s is %skilled by its %s, which allows it %s to start", c->title,
                       warning.reason ? "" : "probably ", probe_title(c->spec, kind),
                       age_text(probe_patience_ms(
                           probe_of(c->spec, probe_of(c->spec, STARTUP) ? STARTUP : kind))));

    return (struct cause){ CAUSE_LIVENESS_PROBE, pod,
                           scratch_printf("%s%s%s%s", summary, message_after_colon(warning.message),
                                          probe_odd_port_text(c->spec, kind),
                                          container_past_text(c, true)),
                           .summary = summary };
}

struct cause probe_kill(struct walk *walk, const struct item *pod, const struct container *c)
{
    const cJSON *end = container_last_end(c);
    const struct warning_filter last_run = { .since_ms = time_of(end, "startedAt") - RUN_SLACK_MS };
    const enum probe_kind likely = probe_pending(c) == STARTUP ? STARTUP : LIVENESS;

    if (!json_int(c->status, "restartCount", 0) ||
        text_equal(json_string(end, "reason"), "OOMKilled"))
        return (struct cause){ 0 };
    for (enum probe_kind kind = LIVENESS; kind >= STARTUP; kind--) {
        const struct warning warning = probe_warning(walk, pod, c, kind, last_run);

        if (fits_events(c, kind, warning))
            return kill_by(pod, c, kind, warning);
    }
    const int64_t liveness_ms = earlier_failure_ms(walk, pod, c, LIVENESS);
    const int64_t startup_ms = earlier_failure_ms(walk, pod, c, STARTUP);

    if (liveness_ms || startup_ms)
        return kill_by(pod, c, startup_ms > liveness_ms ? STARTUP : LIVENESS,
                       (struct warning){ 0 });
    return ended_as_if_killed(walk, pod, c, likely) ? kill_by(pod, c, likely, (struct warning){ 0 })
                                                    : (struct cause){ 0 };
}
