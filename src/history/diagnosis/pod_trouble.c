/* The tests follow a pod's life: the scheduler, the init containers, the containers, the gates. */
#include "history/diagnosis/pod_trouble.h"

#include <inttypes.h>

#include "history/diagnosis/inventory.h"

struct container {
    const cJSON *pod, *spec, *status;
    const char *title; /* "container app" or "init container migrate" */
    bool is_init;
};

static bool is_true(const cJSON *condition)
{
    return strcmp(json_text(condition, "status"), "True") == 0;
}

static const char *kubectl(const cJSON *pod, const char *verb)
{
    const cJSON *metadata = json_get(pod, "metadata");

    return scratch_printf("kubectl -n %s %s %s", json_text(metadata, "namespace"), verb,
                          json_text(metadata, "name"));
}

static const char *logs_command(const struct container *c, bool previous)
{
    return scratch_printf("%s -c %s%s", kubectl(c->pod, "logs"), json_text(c->status, "name"),
                          previous ? " --previous" : "");
}

static struct pod_trouble trouble(const char *reason, const char *summary, const char *particulars,
                                  const char *advice)
{
    return (struct pod_trouble){ reason, summary, scratch_printf("%s%s", summary, particulars),
                                 advice };
}

static const char *message_of(const cJSON *holder)
{
    const char *message = json_filled(holder, "message");

    return message ? scratch_printf(": %.300s", message) : "";
}

static const char *restarts_of(const struct container *c)
{
    const int64_t count = json_int(c->status, "restartCount", 0);

    return count ? scratch_printf("; %" PRId64 " restart%s", count, count == 1 ? "" : "s") : "";
}

static const char *exit_of(const cJSON *terminated)
{
    const char *reason = json_filled(terminated, "reason");

    return scratch_printf("%s%sexit %" PRId64, reason ? reason : "", reason ? ", " : "",
                          json_int(terminated, "exitCode", 0));
}

static struct pod_trouble crash(const struct container *c, const char *state, const cJSON *ended)
{
    const bool has_ended_now = ended == json_at(c->status, "state.terminated");
    const char *logs = logs_command(c, !has_ended_now);

    return trouble(c->is_init ? "init-container" : "crash",
                   scratch_printf("%s %s%s%s", c->title, state,
                                  !ended          ? ""
                                  : has_ended_now ? ": "
                                                  : "; last ",
                                  ended ? exit_of(ended) : ""),
                   restarts_of(c),
                   text_equal(json_string(ended, "reason"), "OOMKilled")
                       ? scratch_printf("raise its memory limit, or see what it used: %s", logs)
                       : scratch_printf("read its log: %s", logs));
}

static struct pod_trouble waiting(const struct container *c, const cJSON *state)
{
    const char *reason = json_text(state, "reason"), *image = json_filled(c->spec, "image");
    const char *describe = kubectl(c->pod, "describe pod");
    struct pod_trouble found;

    if (strcmp(reason, "CrashLoopBackOff") == 0)
        return crash(c, "is in CrashLoopBackOff", json_at(c->status, "lastState.terminated"));
    if (strstr(reason, "Image") || strcmp(reason, "RegistryUnavailable") == 0)
        return trouble("image",
                       scratch_printf("%s cannot pull its image%s%s", c->title, image ? " " : "",
                                      image ? image : ""),
                       scratch_printf(" (%s)%s", reason, message_of(state)),
                       "check the image's name and tag, and the pod's imagePullSecrets");
    if (*reason && strcmp(reason, "ContainerCreating") != 0 &&
        strcmp(reason, "PodInitializing") != 0)
        return trouble(c->is_init ? "init-container" : "cannot-start",
                       scratch_printf("%s cannot start (%s)", c->title, reason), message_of(state),
                       scratch_printf("supply what it lacks: %s", describe));
    found = trouble(
        "starting", scratch_printf("%s is waiting (%s)", c->title, *reason ? reason : "no reason"),
        message_of(state),
        scratch_printf("if it stays so, look for volume or network Events: %s", describe));
    found.is_passing = true;
    return found;
}

static const char *probe_port(const cJSON *probe)
{
    const cJSON *port = json_get(probe ? probe->child : NULL, "port");

    if (cJSON_IsNumber(port))
        return scratch_printf(" on port %d", port->valueint);
    return cJSON_IsString(port) ? scratch_printf(" on port %s", port->valuestring) : "";
}

static struct pod_trouble running(const struct container *c)
{
    const cJSON *ended = json_at(c->status, "lastState.terminated");
    const bool starts =
        json_tristate(c->status, "started") == TRI_FALSE && json_get(c->spec, "startupProbe");
    struct pod_trouble found;

    if (!c->is_init || text_equal(json_string(c->spec, "restartPolicy"), "Always"))
        return trouble("probe",
                       scratch_printf("%s runs, but its %s probe%s does not pass", c->title,
                                      starts ? "startup" : "readiness",
                                      probe_port(json_get(c->spec, starts ? "startupProbe"
                                                                          : "readinessProbe"))),
                       scratch_printf("%s%s%s", ended ? "; last " : "", ended ? exit_of(ended) : "",
                                      restarts_of(c)),
                       scratch_printf("see what the probe gets, under Events: %s",
                                      kubectl(c->pod, "describe pod")));
    found =
        trouble("init-container", scratch_printf("%s has not finished", c->title), restarts_of(c),
                scratch_printf("see what it waits for: %s", logs_command(c, false)));
    found.is_passing = !ended;
    return found;
}

static struct pod_trouble container_trouble(const struct container *c)
{
    const cJSON *state = json_get(c->status, "state"), *ended = json_get(state, "terminated");

    if (json_tristate(c->status, "ready") == TRI_TRUE ||
        (c->is_init && ended && json_int(ended, "exitCode", 0) == 0))
        return (struct pod_trouble){ 0 };
    if (ended)
        return crash(c, "has ended", ended);
    return json_get(state, "waiting") ? waiting(c, json_get(state, "waiting")) : running(c);
}

static const cJSON *named(const cJSON *array, const char *name)
{
    const cJSON *element;

    cJSON_ArrayForEach(element, array)
        if (strcmp(json_text(element, "name"), name) == 0)
            break;
    return element;
}

/* The first container that has failed, or else the first that is still starting. */
static struct pod_trouble containers_trouble(const cJSON *pod)
{
    struct pod_trouble worst = { 0 };

    for (int is_init = 1; is_init >= 0; is_init--) {
        const cJSON *specs = json_at(pod, is_init ? "spec.initContainers" : "spec.containers");
        const cJSON *status,
            *statuses = json_array(json_get(pod, "status"),
                                   is_init ? "initContainerStatuses" : "containerStatuses");

        cJSON_ArrayForEach(status, statuses) {
            const char *name = json_text(status, "name");
            const struct pod_trouble found = container_trouble(&(struct container){
                pod, named(specs, name), status,
                scratch_printf("%scontainer %s", is_init ? "init " : "", name), is_init });

            if (found.reason &&
                (!worst.reason || (worst.is_passing && !found.is_passing) ||
                 (strcmp(worst.reason, "probe") == 0 && strcmp(found.reason, "crash") == 0)))
                worst = found;
        }
    }
    return worst;
}

static struct pod_trouble scheduling_trouble(const cJSON *pod)
{
    const cJSON *condition = condition_of(pod, "PodScheduled");
    const cJSON *gate = cJSON_GetArrayItem(json_array(json_get(pod, "spec"), "schedulingGates"), 0);
    const char *reason = json_filled(condition, "reason");
    struct pod_trouble found;

    if (gate)
        return trouble(
            "scheduling-gate",
            scratch_printf("Pending: the scheduling gate %s holds it", json_text(gate, "name")), "",
            "check the controller that should remove that gate");
    if (condition && !is_true(condition))
        return trouble("unschedulable",
                       scratch_printf("Pending: no node can take it (%s)%s",
                                      reason ? reason : "Unschedulable", message_of(condition)),
                       "", "ask for less, loosen its placement rules, or add a node");
    found = trouble("unscheduled", "Pending: no scheduler has looked at it", "",
                    "if it stays so, check spec.schedulerName, and that this scheduler runs");
    found.is_passing = true;
    return found;
}

static struct pod_trouble gate_trouble(const cJSON *pod)
{
    const cJSON *gates = json_array(json_get(pod, "spec"), "readinessGates"), *gate;

    cJSON_ArrayForEach(gate, gates) {
        const char *type = json_text(gate, "conditionType");
        const cJSON *condition = condition_of(pod, type);
        const char *reason = json_filled(condition, "reason");

        if (!is_true(condition))
            return trouble(
                "readiness-gate",
                scratch_printf("the containers are ready, but the readiness gate %s is %s", type,
                               condition ? json_text(condition, "status") : "not set"),
                scratch_printf("%s%s", reason ? scratch_printf(" (%s)", reason) : "",
                               message_of(condition)),
                "check the controller that should set that condition, or remove the gate");
    }
    return (struct pod_trouble){ 0 };
}

static struct pod_trouble finished(const cJSON *pod, struct pod_trouble of_containers)
{
    const cJSON *status = json_get(pod, "status");
    const char *reason = json_filled(status, "reason");

    if (!reason && of_containers.reason)
        return of_containers;
    if (!reason)
        return (struct pod_trouble){ 0 };
    return trouble("evicted", scratch_printf("its node stopped it (%s)", reason),
                   message_of(status),
                   scratch_printf("see what the node lacked: %s", kubectl(pod, "describe pod")));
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

static struct pod_trouble unreadable(const char *what, const char *value)
{
    return trouble("unreadable", scratch_printf("its %s cannot be read", what),
                   scratch_printf(": %.63s", value), "check whatever wrote or edited the input");
}

struct pod_trouble pod_trouble_of(const cJSON *pod)
{
    const char *phase = json_text(json_get(pod, "status"), "phase");
    const char *address = pod_unreadable_address(pod);
    const cJSON *ready = condition_of(pod, "Ready"), *value = json_get(ready, "status");
    const char *word = json_text(ready, "status");
    struct pod_trouble found;

    if (address)
        return unreadable("address", address);
    if (strcmp(phase, "Failed") == 0 || strcmp(phase, "Succeeded") == 0)
        return finished(pod, containers_trouble(pod));
    if (is_true(ready))
        return (struct pod_trouble){ 0 };
    if (value && strcmp(word, "False") != 0 && strcmp(word, "Unknown") != 0)
        return unreadable("Ready condition", cJSON_PrintUnformatted(value));
    /* Without --detail a pod has no container names, and its conditions are left out too. */
    if (!json_filled(json_get(pod, "spec"), "nodeName") && strcmp(phase, "Pending") == 0 &&
        json_get(cJSON_GetArrayItem(json_at(pod, "spec.containers"), 0), "name"))
        return scheduling_trouble(pod);
    found = containers_trouble(pod);
    return found.reason || strcmp(phase, "Running") != 0 ? found : gate_trouble(pod);
}
