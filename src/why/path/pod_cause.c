#include "why/path/pod_cause.h"

#include "k8s/derived.h"
#include "why/model/events.h"
#include "why/path/command.h"
#include "why/path/placement.h"
#include "why/path/probe_kills.h"
#include "why/path/probes.h"
#include "why/path/wording.h"

/* The kubelet forgets a container's back-off once it has run for ten minutes. */
enum { STEADY_MS = 600000, LONG_RUN_MS = 3600000 };

static struct warning warning_of(const struct walk *walk, const struct item *pod,
                                 const char *reason)
{
    return warning_about(walk->model, pod, (struct warning_filter){ reason });
}

static const char *logs_command(const struct walk *walk, const struct item *pod,
                                const struct container *c)
{
    return COMMAND_ON(walk, pod, "logs", "-c", c->name,
                      json_at(c->status, "lastState.terminated") &&
                              !json_at(c->status, "state.terminated")
                          ? "--previous"
                          : NULL);
}

/* The end of the message only says what the scheduler has tried in vain: to free the devices that
 * were claimed for the pod, and to evict other pods. */
static const char *scheduler_says(const cJSON *pod)
{
    const char *message = json_text(condition_of(pod, "PodScheduled"), "message");
    const char *claims = strstr(message, " no new claims to deallocate");
    const char *rest = claims ? claims : strstr(message, " preemption:");

    return message_after_colon(rest ? scratch_copy(message, (size_t)(rest - message)) : message);
}

static void explain_unschedulable(struct walk *walk, const cJSON *json, struct cause *cause)
{
    const cJSON *spec = json_get(json, "spec");
    const struct obstacle obstacle = placement_obstacle(walk, cause->item->namespace, spec);
    const char *demands = obstacle.is_complete ? NULL : placement_demands(spec),
               *said = scheduler_says(json);

    cause->message =
        scratch_printf("%s%s%s%s%s%s", cause->summary, demands || obstacle.text ? ": " : "",
                       demands ? demands : "", demands && obstacle.text ? "; " : "",
                       obstacle.text ? obstacle.text : "",
                       *said ? scratch_printf(". The scheduler says%s", said) : "");
    cause->summary = cause->message;
    if (obstacle.is_complete) {
        cause->advice = obstacle.advice;
        cause->root = table_key(cause->item->namespace, obstacle.text);
    }
}

/* A recording has no Secrets or ConfigMaps. It keeps which one an Event reported as not found. */
static bool is_missing(struct walk *walk, enum api_kind kind, const struct item *pod,
                       const char *name)
{
    if (!name || model_find(walk->model, kind, pod->namespace, name))
        return false;
    return text_equal(warning_of(walk, pod, "FailedMount").missing_object,
                      object_digest(api_kinds[kind].name, name)) ||
           walk_needs_all(walk, (struct query){ kind, pod->namespace, .name = name });
}

/* "Secret db-password", or NULL. A projected volume has sources of the same shape. */
static const char *missing_source(struct walk *walk, const struct item *pod, const cJSON *volume)
{
    const cJSON *secret = json_get(volume, "secret"), *map = json_get(volume, "configMap");
    const cJSON *sources = json_array(json_get(volume, "projected"), "sources"), *source;
    const char *name = json_filled(secret, json_get(secret, "name") ? "name" : "secretName");
    const char *missing = NULL;

    if (json_tristate(secret, "optional") != TRI_TRUE && is_missing(walk, API_SECRET, pod, name))
        return scratch_printf("Secret %s", name);
    name = json_filled(map, "name");
    if (json_tristate(map, "optional") != TRI_TRUE && !text_equal(name, "kube-root-ca.crt") &&
        is_missing(walk, API_CONFIG_MAP, pod, name))
        return scratch_printf("ConfigMap %s", name);
    cJSON_ArrayForEach(source, sources)
        missing = missing ? missing : missing_source(walk, pod, source);
    return missing;
}

static bool explain_missing_volume(struct walk *walk, const cJSON *json, struct cause *cause)
{
    const cJSON *volumes = json_array(json_get(json, "spec"), "volumes"), *volume;

    cJSON_ArrayForEach(volume, volumes) {
        const char *missing = missing_source(walk, cause->item, volume);

        if (!missing)
            continue;
        *cause = (struct cause){ CAUSE_VOLUME, cause->item,
                                 scratch_printf("it mounts the %s, which does not exist", missing),
                                 .root = table_key(cause->item->namespace, missing) };
        return true;
    }
    return false;
}

/* Reports whether anything shows that the pod is stuck. */
static bool explain_start(struct walk *walk, const cJSON *json, struct cause *cause)
{
    static const struct {
        const char *reason;
        enum cause_type type;
        const char *summary, *advice;
    } hindrances[] = {
        { "FailedAttachVolume", CAUSE_VOLUME, "a volume cannot be attached to its node",
          "look at the volume, and at any other node that still holds it" },
        { "FailedMount", CAUSE_VOLUME, "a volume cannot be mounted" },
        { "FailedCreatePodSandBox", CAUSE_POD_NETWORK, "its node cannot set up its sandbox" },
        { "NetworkNotReady", CAUSE_POD_NETWORK, "its node's network is not ready" },
    };
    const struct item *pod = cause->item;

    for (size_t i = 0; i < COUNT_OF(hindrances); i++) {
        const struct warning warning = warning_of(walk, pod, hindrances[i].reason);

        if (!warning.reason)
            continue;
        if (!*warning.message && warning.missing_object &&
            explain_missing_volume(walk, json, cause))
            return true;
        *cause = (struct cause){ hindrances[i].type, pod,
                                 scratch_printf("%s%s", hindrances[i].summary,
                                                message_after_colon(warning.message)),
                                 .advice = hindrances[i].advice, .summary = hindrances[i].summary };
        if (*warning.message)
            cause->root = table_key(pod->namespace, warning.message);
        return true;
    }
    return explain_missing_volume(walk, json, cause);
}

/* Between two tries, the status says only that the kubelet is backing off. */
static void explain_image(struct walk *walk, const struct container *c, struct cause *cause)
{
    const cJSON *state = json_at(c->status, "state.waiting");
    const struct warning pull = warning_about(
        walk->model, cause->item,
        (struct warning_filter){ "Failed", c->name, "Failed to pull image", .may_be_old = true });
    const struct warning secret = warning_of(walk, cause->item, "FailedToRetrieveImagePullSecret");

    if (pull.reason && strlen(pull.message) > strlen(json_text(state, "message")))
        cause->message = scratch_printf("%s (%s)%s", cause->summary, json_text(state, "reason"),
                                        message_after_colon(pull.message));
    if (secret.reason)
        cause->message = scratch_printf("%s; an imagePullSecret is missing%s", cause->message,
                                        message_after_colon(secret.message));
    cause->root = json_filled(c->spec, "image");
}

static void advise_on_end(const struct walk *walk, const struct container *c, struct cause *cause)
{
    cause->command = logs_command(walk, cause->item, c);
    if (text_equal(json_string(container_last_end(c), "reason"), "OOMKilled"))
        cause->advice = "raise its memory limit, or see in its log what used the memory";
}

static void explain_container(struct walk *walk, struct pod_trouble *trouble, struct cause *cause)
{
    const struct container *c = trouble->container;
    const struct cause kill = probe_kill(walk, cause->item, c);

    if (kill.type) {
        *cause = kill;
    } else if (trouble->type == CAUSE_PROBE) {
        *cause = probe_failure(walk, cause->item, c);
        trouble->is_passing = cause->type == CAUSE_PROBE && probe_is_early(walk, c);
    }
    advise_on_end(walk, c, cause);
}

struct cause pod_cause(struct walk *walk, const struct item *pod, const cJSON *json,
                       struct pod_trouble *trouble)
{
    struct cause cause = { trouble->type, pod, trouble->sentence, .summary = trouble->summary };

    switch (trouble->type) {
    case CAUSE_UNSCHEDULABLE:
        explain_unschedulable(walk, json, &cause);
        break;
    case CAUSE_IMAGE:
        explain_image(walk, trouble->container, &cause);
        break;
    case CAUSE_CRASH:
    case CAUSE_INIT_CONTAINER:
    case CAUSE_PROBE:
        explain_container(walk, trouble, &cause);
        break;
    case CAUSE_STARTING:
    case CAUSE_NO_IP:
        trouble->is_passing = !explain_start(walk, json, &cause);
        cause.command = trouble->is_passing ? COMMAND_ON(walk, pod, "describe", NULL) : NULL;
        break;
    case CAUSE_NOT_READY:
        cause.command = COMMAND_ON(walk, pod, "describe", NULL);
        break;
    default:
        break;
    }
    return cause;
}

/* A restart or two as a pod starts, or one after a long run, is no loop. A container in a loop
 * counts as steady only once it has run for twice as long as it did the last time. */
static bool keeps_restarting(const struct walk *walk, const struct container *c)
{
    const cJSON *end = container_last_end(c);
    const int64_t ran_ms = container_last_run_ms(c);
    const bool is_loop =
        json_int(c->status, "restartCount", 0) >= RESTARTS_OF_A_LOOP && ran_ms < LONG_RUN_MS;

    return (is_loop || text_equal(json_string(end, "reason"), "OOMKilled")) &&
           walk_is_recent(walk, time_of(json_at(c->status, "state.running"), "startedAt"),
                          is_loop && 2 * ran_ms > STEADY_MS ? 2 * ran_ms : STEADY_MS);
}

struct cause pod_restart_cause(struct walk *walk, const struct item *pod)
{
    const struct containers all = containers_of(item_json(pod));

    for (const struct container *c = all.items; c < all.items + all.count; c++) {
        const int64_t since_ms = time_of(json_at(c->status, "state.running"), "startedAt");
        struct cause cause = walk_is_recent(walk, since_ms, STEADY_MS) ? probe_kill(walk, pod, c)
                                                                       : (struct cause){ 0 };

        if (!cause.type && keeps_restarting(walk, c)) {
            cause =
                (struct cause){ CAUSE_RESTARTING, pod,
                                .summary = scratch_printf(
                                    "%s is ready now, but was restarted recently%s", c->title,
                                    container_last_end(c)
                                        ? scratch_printf("; last %s", container_end_text(c, false))
                                        : "") };
            cause.message = scratch_printf("%s%s", cause.summary, container_restarts_text(c));
        }
        if (cause.type) {
            cause.harm = HARM_SUSPECT;
            advise_on_end(walk, c, &cause);
            return cause;
        }
    }
    return (struct cause){ 0 };
}
