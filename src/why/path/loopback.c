/* A server that is told to listen on the loopback address, which no other pod can reach. */
#include "k8s/derived.h"
#include "why/path/probes.h"
#include "why/path/subject.h"

/* A loopback setting without a port counts only if this container is known to serve the target
 * port. */
static const cJSON *loopback_for(const cJSON *container, int32_t target, bool has_target)
{
    const cJSON *loopbacks = container_loopbacks(container), *loopback;

    cJSON_ArrayForEach(loopback, loopbacks)
        if (json_int(loopback, "port", has_target ? target : 0) == target)
            break;
    return loopback;
}

static bool declares(const cJSON *container, int32_t number)
{
    const cJSON *ports = json_array(container, "ports"), *port;

    cJSON_ArrayForEach(port, ports)
        if (json_int(port, "containerPort", 0) == number)
            return true;
    return false;
}

/* A probe that passes on the port proves that something listens on the pod's address. */
static void judge_server(struct subject *s, const struct item *server, const cJSON *containers,
                         int32_t target)
{
    const cJSON *container;

    cJSON_ArrayForEach(container, containers)
        if (server->pod->ready && probe_reaches_port(container, target))
            return;
    cJSON_ArrayForEach(container, containers) {
        const cJSON *loopback = loopback_for(
            container, target, declares(container, target) || cJSON_GetArraySize(containers) == 1);
        const char *setting = json_filled(loopback, "setting");

        if (loopback)
            walk_blame(
                s->walk,
                (struct cause){ CAUSE_LOOPBACK, server,
                                scratch_printf("container %s is started with %s, so port %d "
                                               "refuses connections from outside the pod",
                                               json_text(container, "name"),
                                               setting ? setting : "a loopback address", target) });
    }
}

bool hop_loopback(struct walk *walk, struct path_step *step)
{
    struct subject *s = step->subject;
    const struct item_array *servers = subject_servers(s);

    if (servers->count && walk->model->input == INPUT_RECORDING)
        walk_mark_unchecked(walk,
                            "containers' arguments and Events' messages, which are not recorded");
    for (size_t i = 0; i < servers->count; i++) {
        const struct item *server = servers->items[i];
        const bool may_say_so = text_may_name_loopback(server->text);
        const cJSON *containers =
            may_say_so ? json_at(template_of(item_json(server)), "spec.containers") : NULL;

        for (size_t k = 0; containers && k < s->port_count && !pod_is_leaving(server->pod); k++) {
            const int32_t target =
                member_port(&(struct member){ s->service, server->pod }, &s->ports[k]);

            if (target)
                judge_server(s, server, containers, target);
        }
    }
    return servers->count > 0;
}
