/* The checks are in the order of a pod's life: the scheduler, the init containers, the containers,
 * the gates. */
#include "why/path/pod_trouble.h"

#include <inttypes.h>

#include "why/path/wording.h"

enum { DEFAULT_GRACE_S = 30 };

static struct pod_trouble trouble(enum cause_type type, const char *summary,
                                  const char *particulars)
{
    return (struct pod_trouble){ type, summary, scratch_printf("%s%s", summary, particulars) };
}

static struct pod_trouble passing(struct pod_trouble found)
{
    found.is_passing = true;
    return found;
}

static const char *message_of(const cJSON *holder)
{
    return message_after_colon(json_string(holder, "message"));
}

const char *container_restarts_text(const struct container *c)
{
    const int64_t count = json_int(c->status, "restartCount", 0);

    return count ? scratch_printf("; %" PRId64 " restart%s", count, count == 1 ? "" : "s") : "";
}

const cJSON *container_last_end(const struct container *c)
{
    const cJSON *now = json_at(c->status, "state.terminated");

    return now ? now : json_at(c->status, "lastState.terminated");
}

int64_t container_last_run_ms(const struct container *c)
{
    const cJSON *end = container_last_end(c);
    const int64_t began_ms = time_of(end, "startedAt");

    return began_ms ? time_of(end, "finishedAt") - began_ms : 0;
}

static const char *exit_meaning(int64_t code)
{
    switch (code) {
    case 0:
        return " (its command ends, where a server would go on)";
    case 126:
        return " (its command cannot be run)";
    case 127:
        return " (a command was not found)";
    case 134:
        return " (SIGABRT)";
    case 137:
        return " (SIGKILL)";
    case 139:
        return " (SIGSEGV)";
    case 143:
        return " (SIGTERM)";
    default:
        return "";
    }
}

const char *container_end_text(const struct container *c, bool was_told_to_stop)
{
    const cJSON *end = container_last_end(c);
    const char *reason = json_filled(end, "reason");
    const char *limit = json_filled(json_at(c->spec, "resources.limits"), "memory");
    const int64_t code = json_int(end, "exitCode", 0);
    const char *meaning = code == 0 && was_told_to_stop ? "" : exit_meaning(code);

    if (text_equal(reason, "OOMKilled"))
        meaning = limit ? scratch_printf(", at its memory limit of %s", limit) : "";
    return scratch_printf("%s%sexit %" PRId64 "%s", reason ? reason : "", reason ? ", " : "", code,
                          meaning);
}

const char *container_past_text(const struct container *c, bool was_told_to_stop)
{
    return scratch_printf("%s%s%s", container_last_end(c) ? "; last " : "",
                          container_last_end(c) ? container_end_text(c, was_told_to_stop) : "",
                          container_restarts_text(c));
}

/* A termination message is the program's own output, which may hold a secret. It is shown only if
 * the program never ran, since the runtime has then written it. */
static struct pod_trouble crash(const struct container *c, const char *state)
{
    const cJSON *end = container_last_end(c);
    const char *reason = json_text(end, "reason");

    if (strcmp(reason, "StartError") == 0 || strcmp(reason, "ContainerCannotRun") == 0)
        return trouble(CAUSE_CANNOT_START, scratch_printf("%s cannot start (%s)", c->title, reason),
                       message_of(end));
    return trouble(c->is_init ? CAUSE_INIT_CONTAINER : CAUSE_CRASH,
                   scratch_printf("%s %s%s%s", c->title, state,
                                  !end                                     ? ""
                                  : json_at(c->status, "state.terminated") ? ": "
                                                                           : "; last ",
                                  end ? container_end_text(c, false) : ""),
                   container_restarts_text(c));
}

static struct pod_trouble waiting(const struct container *c, const cJSON *state)
{
    const char *reason = json_text(state, "reason"), *image = json_filled(c->spec, "image");

    if (strcmp(reason, "CrashLoopBackOff") == 0)
        return crash(c, "is in CrashLoopBackOff");
    if (strstr(reason, "Image") || strcmp(reason, "RegistryUnavailable") == 0)
        return trouble(CAUSE_IMAGE,
                       scratch_printf("%s cannot pull its image%s%s", c->title, image ? " " : "",
                                      image ? image : ""),
                       scratch_printf(" (%s)%s", reason, message_of(state)));
    if (*reason && strcmp(reason, "ContainerCreating") != 0 &&
        strcmp(reason, "PodInitializing") != 0)
        return trouble(CAUSE_CANNOT_START, scratch_printf("%s cannot start (%s)", c->title, reason),
                       message_of(state));
    return passing(
        trouble(CAUSE_STARTING,
                scratch_printf("%s is waiting (%s)", c->title, *reason ? reason : "no reason"),
                message_of(state)));
}

static struct pod_trouble running(const struct container *c)
{
    const bool starts =
        json_tristate(c->status, "started") == TRI_FALSE && json_get(c->spec, "startupProbe");
    struct pod_trouble found;

    if (!c->is_init || text_equal(json_string(c->spec, "restartPolicy"), "Always"))
        return trouble(CAUSE_PROBE,
                       scratch_printf("%s runs, but its %s probe does not pass", c->title,
                                      starts ? "startup" : "readiness"),
                       container_restarts_text(c));
    found = trouble(CAUSE_INIT_CONTAINER, scratch_printf("%s has not finished", c->title),
                    container_restarts_text(c));
    found.is_passing = !container_last_end(c);
    return found;
}

static struct pod_trouble container_trouble(const struct container *c)
{
    const cJSON *state = json_get(c->status, "state"), *ended = json_get(state, "terminated");

    if (json_tristate(c->status, "ready") == TRI_TRUE ||
        (c->is_init && ended && json_int(ended, "exitCode", 0) == 0))
        return (struct pod_trouble){ 0 };
    if (ended)
        return crash(c, "has ended");
    return json_get(state, "waiting") ? waiting(c, json_get(state, "waiting")) : running(c);
}

static int64_t grace_period_ms(const cJSON *pod)
{
    const int64_t seconds = json_int(json_get(pod, "spec"), "terminationGracePeriodSeconds", -1);

    return 1000 * (seconds >= 0 && seconds <= INT32_MAX ? seconds : DEFAULT_GRACE_S);
}

struct containers containers_of(const cJSON *pod)
{
    const cJSON *lists[] = { json_array(json_get(pod, "status"), "initContainerStatuses"),
                             json_array(json_get(pod, "status"), "containerStatuses") };
    struct containers all = { scratch_array((size_t)cJSON_GetArraySize(lists[0]) +
                                                (size_t)cJSON_GetArraySize(lists[1]),
                                            sizeof *all.items) };
    const cJSON *status;

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const cJSON *specs = json_at(pod, i ? "spec.containers" : "spec.initContainers");

        cJSON_ArrayForEach(status, lists[i]) {
            const char *name = json_text(status, "name");

            all.items[all.count++] =
                (struct container){ element_named(specs, name),
                                    status,
                                    name,
                                    scratch_printf("%scontainer %s", i ? "" : "init ", name),
                                    i == 0,
                                    grace_period_ms(pod) };
        }
    }
    return all;
}

/* The first container that has failed, or else the first that is still starting. One that only
 * fails its probe may be waiting for a neighbour that cannot run. */
static struct pod_trouble containers_trouble(const cJSON *pod)
{
    const struct containers all = containers_of(pod);
    struct pod_trouble worst = { 0 };

    for (size_t i = 0; i < all.count; i++) {
        struct pod_trouble found = container_trouble(&all.items[i]);

        found.container = &all.items[i];
        if (found.type && (!worst.type || (!found.is_passing && found.type != worst.type &&
                                           (worst.is_passing || worst.type == CAUSE_PROBE))))
            worst = found;
    }
    return worst;
}

static struct pod_trouble scheduling_trouble(const cJSON *pod)
{
    const cJSON *condition = condition_of(pod, "PodScheduled");
    const cJSON *gate = cJSON_GetArrayItem(json_array(json_get(pod, "spec"), "schedulingGates"), 0);
    const char *scheduler = json_filled(json_get(pod, "spec"), "schedulerName");

    if (gate)
        return trouble(CAUSE_SCHEDULING_GATE,
                       scratch_printf("the scheduling gate %s holds it", json_text(gate, "name")),
                       "");
    if (condition && !condition_is_true(condition))
        return trouble(CAUSE_UNSCHEDULABLE, "no node can take it", "");
    return passing(
        trouble(CAUSE_UNSCHEDULED, "no scheduler has looked at it",
                scheduler ? scratch_printf(" (its schedulerName is %s)", scheduler) : ""));
}

static struct pod_trouble gate_trouble(const cJSON *pod)
{
    const cJSON *gates = json_array(json_get(pod, "spec"), "readinessGates"), *gate;

    cJSON_ArrayForEach(gate, gates) {
        const char *type = json_text(gate, "conditionType");
        const cJSON *condition = condition_of(pod, type);
        const char *reason = json_filled(condition, "reason");

        if (!condition_is_true(condition))
            return trouble(
                CAUSE_READINESS_GATE,
                scratch_printf("the containers are ready, but the readiness gate %s is %s", type,
                               condition ? json_text(condition, "status") : "not set"),
                scratch_printf("%s%s", reason ? scratch_printf(" (%s)", reason) : "",
                               message_of(condition)));
    }
    return (struct pod_trouble){ 0 };
}

static struct pod_trouble failed(const cJSON *pod)
{
    const cJSON *status = json_get(pod, "status");
    const char *reason = json_filled(status, "reason");

    if (!reason)
        return containers_trouble(pod);
    return trouble(CAUSE_EVICTED, scratch_printf("its node stopped it (%s)", reason),
                   message_of(status));
}

const char *pod_unreadable_address(const cJSON *pod)
{
    const cJSON *status = json_get(pod, "status");
    const cJSON *address = json_get(cJSON_GetArrayItem(json_array(status, "podIPs"), 0), "ip");
    struct ip parsed;

    address = address ? address : json_get(status, "podIP");
    if (!address || (cJSON_IsString(address) &&
                     (!*address->valuestring || ip_parse(address->valuestring, &parsed))))
        return NULL;
    return cJSON_PrintUnformatted(address);
}

struct pod_trouble pod_trouble_of(const cJSON *pod)
{
    const char *phase = json_text(json_get(pod, "status"), "phase");
    const cJSON *ready = condition_of(pod, "Ready"), *value = json_get(ready, "status");
    const char *word = json_text(ready, "status");
    struct pod_trouble found;

    if (strcmp(phase, "Failed") == 0)
        return failed(pod);
    if (strcmp(phase, "Succeeded") == 0 || condition_is_true(ready))
        return (struct pod_trouble){ 0 };
    if (value && strcmp(word, "False") != 0 && strcmp(word, "Unknown") != 0)
        return trouble(CAUSE_NOT_READY, "its Ready condition cannot be read",
                       scratch_printf(": %.63s", cJSON_PrintUnformatted(value)));
    /* Without --detail a pod has no container names, and its conditions are left out too. */
    if (!json_filled(json_get(pod, "spec"), "nodeName") && strcmp(phase, "Pending") == 0 &&
        json_get(cJSON_GetArrayItem(json_at(pod, "spec.containers"), 0), "name"))
        return scheduling_trouble(pod);
    found = containers_trouble(pod);
    return found.type || strcmp(phase, "Running") != 0 ? found : gate_trouble(pod);
}
