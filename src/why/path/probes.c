#include "why/path/probes.h"

#include "k8s/derived.h"
#include "why/model/events.h"
#include "why/path/subject.h"
#include "why/path/wording.h"

enum { EVENT_SLACK_MS = 120000, ALLOWANCE_MS = 30000, LARGEST_SETTING = 1000000 };

/* A container's times are in whole seconds. */
enum { RUN_SLACK_MS = 2000 };

/* The longest that the kubelet waits before it restarts a container. */
enum { LONGEST_BACKOFF_MS = 300000 };

enum probe_kind { READINESS, STARTUP, LIVENESS, PROBE_KINDS };

/* The kubelet tells the probes apart in its Events only by the opening of the message. */
static const struct {
    const char *member, *word, *opening;
} probe_kinds[PROBE_KINDS] = {
    [READINESS] = { "readinessProbe", "readiness", "Readiness probe " },
    [STARTUP] = { "startupProbe", "startup", "Startup probe " },
    [LIVENESS] = { "livenessProbe", "liveness", "Liveness probe " },
};

static const cJSON *probe_of(const cJSON *container, enum probe_kind kind)
{
    return json_get(container, probe_kinds[kind].member);
}

static const cJSON *handler_of(const cJSON *probe)
{
    const cJSON *handler = json_get(probe, "httpGet");

    handler = handler ? handler : json_get(probe, "tcpSocket");
    return handler ? handler : json_get(probe, "grpc");
}

static const char *port_text(const cJSON *port)
{
    return cJSON_IsString(port) ? port->valuestring : scratch_printf("%d", port->valueint);
}

/* The declared port that a probe's port stands for, or NULL. */
static const cJSON *declared_port(const cJSON *container, const cJSON *port)
{
    const cJSON *ports = json_array(container, "ports"), *declared;

    if (cJSON_IsString(port))
        return element_named(ports, port->valuestring);
    cJSON_ArrayForEach(declared, ports)
        if (json_int(declared, "containerPort", 0) == port->valueint)
            break;
    return declared;
}

static const char *declared_ports_text(const cJSON *container)
{
    const cJSON *ports = json_array(container, "ports"), *port;
    cJSON *titles = cJSON_CreateArray();

    cJSON_ArrayForEach(port, ports)
        names_add(titles, scratch_printf("%d%s", (int)json_int(port, "containerPort", 0),
                                         json_filled(port, "name")
                                             ? scratch_printf(" (%s)", json_text(port, "name"))
                                             : ""));
    return names_in_brief(titles);
}

/* "readiness probe (GET /ready on port 8080)". A path's query could hold a secret. */
static const char *probe_title(const cJSON *container, enum probe_kind kind)
{
    const cJSON *probe = probe_of(container, kind), *port = json_get(handler_of(probe), "port");
    const cJSON *http = json_get(probe, "httpGet");
    const char *path = json_text(http, "path"), *how = json_get(probe, "grpc") ? "gRPC" : "TCP";

    if (!port)
        return scratch_printf("%s probe", probe_kinds[kind].word);
    if (http)
        how = scratch_printf("%sGET%s%.*s",
                             strcmp(json_text(http, "scheme"), "HTTPS") == 0 ? "HTTPS " : "",
                             *path ? " " : "", (int)strcspn(path, "?"), path);
    return scratch_printf("%s probe (%s on port %s)", probe_kinds[kind].word, how, port_text(port));
}

/* "; the container declares only 8080", or "". */
static const char *odd_port_text(const cJSON *container, enum probe_kind kind)
{
    const cJSON *port = json_get(handler_of(probe_of(container, kind)), "port");

    if (!port || declared_port(container, port) || json_is_empty(json_get(container, "ports")))
        return "";
    return scratch_printf("; the container declares only %s", declared_ports_text(container));
}

static struct warning failure_of(const struct walk *walk, const struct item *pod,
                                 const struct container *c, enum probe_kind kind, int64_t since_ms)
{
    const char *opening = probe_kinds[kind].opening;
    struct warning warning = warning_about(
        walk->model, pod, (struct warning_filter){ "Unhealthy", c->name, opening, since_ms });
    const char *colon = warning.reason ? strchr(warning.message, ':') : NULL;

    if (colon)
        warning.message = colon + 1 + strspn(colon + 1, " ");
    return warning;
}

struct cause probe_unknown_port(const struct item *item, const cJSON *container)
{
    for (enum probe_kind kind = READINESS; kind <= STARTUP; kind++) {
        const cJSON *port = json_get(handler_of(probe_of(container, kind)), "port");

        if (port && cJSON_IsString(port) && !declared_port(container, port) &&
            !port_parse(port->valuestring))
            return (struct cause){ CAUSE_PROBE_PORT, item,
                                   scratch_printf(
                                       "the %s probe of container %s names the port %s, so it "
                                       "never passes; the container declares %s",
                                       probe_kinds[kind].word, json_text(container, "name"),
                                       port->valuestring, declared_ports_text(container)) };
    }
    return (struct cause){ 0 };
}

static enum probe_kind pending_probe(const struct container *c)
{
    return json_tristate(c->status, "started") == TRI_FALSE && probe_of(c->spec, STARTUP)
               ? STARTUP
               : READINESS;
}

static int64_t setting_of(const cJSON *probe, const char *name, int64_t fallback)
{
    const int64_t value = json_int(probe, name, fallback);

    return value > 0 && value <= LARGEST_SETTING ? value : fallback;
}

static int64_t period_ms(const cJSON *probe)
{
    return 1000 * setting_of(probe, "periodSeconds", 10);
}

static int64_t threshold_of(const cJSON *probe)
{
    return setting_of(probe, "failureThreshold", 3);
}

/* How long a probe that never passes may take to fail. It can take up to a period less, since the
 * first attempt comes at any time within the period after the initial delay. */
static int64_t patience_ms(const cJSON *probe)
{
    return 1000 * setting_of(probe, "initialDelaySeconds", 0) +
           period_ms(probe) * threshold_of(probe);
}

bool probe_is_early(const struct walk *walk, const struct container *c)
{
    return !json_int(c->status, "restartCount", 0) &&
           walk_is_recent(walk, time_of(json_at(c->status, "state.running"), "startedAt"),
                          patience_ms(probe_of(c->spec, pending_probe(c))) + ALLOWANCE_MS);
}

static const char *past_text(const struct container *c, bool was_killed)
{
    return scratch_printf("%s%s%s", container_last_end(c) ? "; last " : "",
                          container_last_end(c) ? container_end_text(c, was_killed) : "",
                          container_restarts_text(c));
}

static bool has_one_ready_pod(const struct subject *s)
{
    size_t ready = 0;

    for (size_t i = 0; s && i < s->pods.count && ready < 2; i++)
        ready += s->pods.items[i]->pod->ready && !pod_is_leaving(s->pods.items[i]->pod);
    return ready == 1;
}

struct cause probe_failure(struct walk *walk, const struct item *pod, const struct container *c)
{
    const enum probe_kind kind = pending_probe(c);
    const struct warning warning =
        failure_of(walk, pod, c, kind, pod->pod->ready_since_ms - EVENT_SLACK_MS);
    const char *odd_port = odd_port_text(c->spec, kind);
    struct cause cause = probe_unknown_port(pod, c->spec);

    if (cause.type)
        return cause;
    cause =
        (struct cause){ *odd_port && !strstr(warning.reason ? warning.message : "", "statuscode")
                            ? CAUSE_PROBE_PORT
                            : CAUSE_PROBE,
                        pod,
                        .summary = scratch_printf("%s runs, but its %s does not pass", c->title,
                                                  probe_title(c->spec, kind)) };
    if (walk->step->serves == TRI_TRUE && !json_int(c->status, "restartCount", 0) &&
        probe_asks_for_leader(json_get(probe_of(c->spec, kind), "httpGet")) &&
        has_one_ready_pod(walk->step->subject))
        return (struct cause){ CAUSE_PROBE, pod,
                               scratch_printf("it stands by, since only one pod passes its %s",
                                              probe_title(c->spec, kind)),
                               HARM_NOTE };
    cause.message =
        scratch_printf("%s%s%s%s", cause.summary, message_after_colon(warning.message),
                       cause.type == CAUSE_PROBE_PORT ? odd_port : "", past_text(c, false));
    return cause;
}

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

    return ran_ms + RUN_SLACK_MS >= patience_ms(probe) - period_ms(probe) &&
           (code == 0 || code == 143 || 2 * ran_ms >= patience_ms(probe));
}

/* The longest run of a container that never passes this probe. A liveness probe begins only when
 * the startup probe has passed. */
static int64_t longest_failing_run_ms(const struct container *c, enum probe_kind kind)
{
    const cJSON *probe = probe_of(c->spec, kind), *startup = probe_of(c->spec, STARTUP);

    return (kind == LIVENESS && startup ? patience_ms(startup) : 0) + patience_ms(probe) +
           1000 * setting_of(probe, "timeoutSeconds", 1) * threshold_of(probe) + c->grace_ms +
           ALLOWANCE_MS;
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
            (code <= 2 && warning.count >= threshold_of(probe_of(c->spec, kind))));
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
 * earlier runs, and that the container ended as it would if it were told to stop. Returns when the
 * probe is last known to have failed, or 0 if there is no such sign. */
static int64_t earlier_kill_ms(const struct walk *walk, const struct item *pod,
                               const struct container *c, enum probe_kind kind)
{
    const int64_t code = last_exit_code(c);
    const struct warning warning =
        warning_about(walk->model, pod,
                      (struct warning_filter){ "Unhealthy", c->name, probe_kinds[kind].opening,
                                               .may_be_old = true });
    const bool fits = loops_at_pace_of(walk, c, kind) &&
                      (code == 0 || code == 137 || code == 143) &&
                      warning.count >= 2 * threshold_of(probe_of(c->spec, kind));

    return fits ? warning.last_ms : 0;
}

/* Where Events cannot be seen, the sign is that the container was ended by a signal after about as
 * long as the probe takes to fail. An older recording has the Events but not their messages, and a
 * pod that is ready does not fail its readiness probe. */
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
    const char *summary = scratch_printf(
        "%s is %skilled by its %s, which allows it %s to start", c->title,
        warning.reason ? "" : "probably ", probe_title(c->spec, kind),
        age_text(patience_ms(probe_of(c->spec, probe_of(c->spec, STARTUP) ? STARTUP : kind))));

    return (struct cause){ CAUSE_LIVENESS_PROBE, pod,
                           scratch_printf("%s%s%s%s", summary, message_after_colon(warning.message),
                                          odd_port_text(c->spec, kind), past_text(c, true)),
                           .summary = summary };
}

struct cause probe_kill(struct walk *walk, const struct item *pod, const struct container *c)
{
    const cJSON *end = container_last_end(c);
    const enum probe_kind likely = pending_probe(c) == STARTUP ? STARTUP : LIVENESS;

    if (!json_int(c->status, "restartCount", 0) ||
        text_equal(json_string(end, "reason"), "OOMKilled"))
        return (struct cause){ 0 };
    for (enum probe_kind kind = LIVENESS; kind >= STARTUP; kind--) {
        const struct warning warning =
            failure_of(walk, pod, c, kind, time_of(end, "startedAt") - RUN_SLACK_MS);

        if (fits_events(c, kind, warning))
            return kill_by(pod, c, kind, warning);
    }
    const int64_t liveness_ms = earlier_kill_ms(walk, pod, c, LIVENESS);
    const int64_t startup_ms = earlier_kill_ms(walk, pod, c, STARTUP);

    if (liveness_ms || startup_ms)
        return kill_by(pod, c, startup_ms > liveness_ms ? STARTUP : LIVENESS,
                       (struct warning){ 0 });
    return ended_as_if_killed(walk, pod, c, likely) ? kill_by(pod, c, likely, (struct warning){ 0 })
                                                    : (struct cause){ 0 };
}

bool probe_reaches_port(const cJSON *container, int32_t number)
{
    for (enum probe_kind kind = READINESS; kind < PROBE_KINDS; kind++) {
        const cJSON *handler = handler_of(probe_of(container, kind)),
                    *port = json_get(handler, "port");

        if (port && !json_filled(handler, "host") &&
            json_int(declared_port(container, port), "containerPort", port->valueint) == number)
            return true;
    }
    return false;
}
