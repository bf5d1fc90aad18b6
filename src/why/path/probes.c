#include "why/path/probes.h"

#include "k8s/derived.h"
#include "why/path/subject.h"
#include "why/path/wording.h"

enum { EVENT_SLACK_MS = 120000, LARGEST_SETTING = 1000000 };

/* The kubelet tells the probes apart in its Events only by the opening of the message. */
static const struct {
    const char *member, *word, *opening;
} probe_kinds[PROBE_KINDS] = {
    [READINESS] = { "readinessProbe", "readiness", "Readiness probe " },
    [STARTUP] = { "startupProbe", "startup", "Startup probe " },
    [LIVENESS] = { "livenessProbe", "liveness", "Liveness probe " },
};

const cJSON *probe_of(const cJSON *container, enum probe_kind kind)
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

/* A path's query is left out, since it could hold a secret. */
const char *probe_title(const cJSON *container, enum probe_kind kind)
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

const char *probe_odd_port_text(const cJSON *container, enum probe_kind kind)
{
    const cJSON *port = json_get(handler_of(probe_of(container, kind)), "port");

    if (!port || declared_port(container, port) || json_is_empty(json_get(container, "ports")))
        return "";
    return scratch_printf("; the container declares only %s", declared_ports_text(container));
}

struct warning probe_warning(const struct walk *walk, const struct item *pod,
                             const struct container *c, enum probe_kind kind,
                             struct warning_filter when)
{
    struct warning warning =
        warning_about(walk->model, pod,
                      (struct warning_filter){ "Unhealthy", c->name, probe_kinds[kind].opening,
                                               when.since_ms, when.may_be_old });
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

enum probe_kind probe_pending(const struct container *c)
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

int64_t probe_period_ms(const cJSON *probe)
{
    return 1000 * setting_of(probe, "periodSeconds", 10);
}

int64_t probe_timeout_ms(const cJSON *probe)
{
    return 1000 * setting_of(probe, "timeoutSeconds", 1);
}

int64_t probe_threshold(const cJSON *probe)
{
    return setting_of(probe, "failureThreshold", 3);
}

int64_t probe_patience_ms(const cJSON *probe)
{
    return 1000 * setting_of(probe, "initialDelaySeconds", 0) +
           probe_period_ms(probe) * probe_threshold(probe);
}

bool probe_is_early(const struct walk *walk, const struct container *c)
{
    return !json_int(c->status, "restartCount", 0) &&
           walk_is_recent(walk, time_of(json_at(c->status, "state.running"), "startedAt"),
                          probe_patience_ms(probe_of(c->spec, probe_pending(c))) +
                              PROBE_ALLOWANCE_MS);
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
    const enum probe_kind kind = probe_pending(c);
    const struct warning warning = probe_warning(
        walk, pod, c, kind,
        (struct warning_filter){ .since_ms = pod->pod->ready_since_ms - EVENT_SLACK_MS });
    const char *odd_port = probe_odd_port_text(c->spec, kind);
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
    cause.message = scratch_printf("%s%s%s%s", cause.summary, message_after_colon(warning.message),
                                   cause.type == CAUSE_PROBE_PORT ? odd_port : "",
                                   container_past_text(c, false));
    return cause;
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
