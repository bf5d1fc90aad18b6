/* Each targetPort against the ports that the pods, or their templates, declare. A name must be
 * declared. A number need not be, so one that is not is only suspect. */
#include "history/diagnosis/subject.h"

struct declared {
    cJSON *titles;          /* "8080/TCP (http)" for each */
    const char *unreadable; /* a containerPort that is no number */
    const char *protocol;   /* of the wanted port, where that is declared with another */
    bool has_it;
    bool is_silent; /* its first container declares none, so the list proves nothing */
};

static bool probes_port(const cJSON *container, int32_t number)
{
    static const char *const probes[] = { "readinessProbe", "livenessProbe", "startupProbe" };

    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        const cJSON *probe = json_get(container, probes[i]);

        if (probe && json_int(probe->child, "port", 0) == number)
            return true;
    }
    return false;
}

static void read_container(struct declared *declared, const cJSON *container,
                           const struct service_port *wanted)
{
    const cJSON *ports = json_array(container, "ports"), *port;

    if (!wanted->target_name && strcmp(wanted->protocol, "TCP") == 0)
        declared->has_it |= probes_port(container, wanted->target_number);
    cJSON_ArrayForEach(port, ports) {
        const char *name = json_filled(port, "name"), *protocol = json_filled(port, "protocol");
        const cJSON *number = json_get(port, "containerPort");

        protocol = protocol ? protocol : "TCP";
        if (!cJSON_IsNumber(number)) {
            declared->unreadable = number ? cJSON_PrintUnformatted(number) : "it is empty";
            continue;
        }
        names_add(declared->titles, scratch_printf("%d/%s%s", number->valueint, protocol,
                                                   name ? scratch_printf(" (%s)", name) : ""));
        if (wanted->target_name ? !text_equal(name, wanted->target_name)
                                : number->valueint != wanted->target_number)
            continue;
        if (strcmp(protocol, wanted->protocol) == 0)
            declared->has_it = true;
        else
            declared->protocol = protocol;
    }
}

static struct declared read_declared(const cJSON *pod, const struct service_port *wanted)
{
    const cJSON *spec = json_get(pod, "spec"), *container;
    const cJSON *containers = json_array(spec, "containers");
    const cJSON *init = json_array(spec, "initContainers");
    struct declared declared = {
        .titles = cJSON_CreateArray(),
        .is_silent = json_is_empty(json_get(cJSON_GetArrayItem(containers, 0), "ports")),
    };

    cJSON_ArrayForEach(container, containers)
        read_container(&declared, container, wanted);
    cJSON_ArrayForEach(container, init)
        if (text_equal(json_string(container, "restartPolicy"), "Always"))
            read_container(&declared, container, wanted);
    return declared;
}

static const char *target_of(const struct service_port *port)
{
    return port->target_name ? port->target_name : scratch_printf("%d", port->target_number);
}

/* The reason is NULL if all is well. */
static struct cause judge(const struct subject *s, const struct member *member, const cJSON *json,
                          const struct service_port *port)
{
    const struct declared declared = read_declared(json, port);
    const enum certainty certainty = port->target_name ? CERTAIN : SUSPECTED;
    const char *title = service_port_title(port), *titles = names_in_brief(declared.titles);

    if (declared.unreadable)
        return (struct cause){ CERTAIN, "unreadable",
                               .message = scratch_printf("a containerPort cannot be read: %.63s",
                                                         declared.unreadable),
                               .advice = "write it as a number, without quotes" };
    /* The clients of a headless Service choose the port themselves. */
    if (port->target_name ? member_port(member, port) != 0
                          : declared.has_it || s->service->headless)
        return (struct cause){ 0 };
    if (declared.protocol)
        return (struct cause){ certainty, "port-protocol",
                               .message = scratch_printf(
                                   "the Service's port %s goes to %s over %s, "
                                   "but that port is declared as %s",
                                   title, target_of(port), port->protocol, declared.protocol),
                               .advice = "give the Service's port the container's protocol" };
    if (port->target_name)
        return (struct cause){ CERTAIN, "no-port",
                               .message = scratch_printf("no port named %s, so no traffic from the "
                                                         "Service's port %s; it declares %s",
                                                         port->target_name, title, titles),
                               .advice = "set targetPort to a declared name, or to a number" };
    if (declared.is_silent)
        return (struct cause){ 0 };
    return (struct cause){ SUSPECTED, "target-port",
                           .message = scratch_printf("the Service's port %s has targetPort %d, but "
                                                     "it declares only %s",
                                                     title, port->target_number, titles),
                           .advice = "set targetPort to the port that the container listens on" };
}

static bool any_has(const struct subject *s, const struct pod_list *pods,
                    const struct service_port *port)
{
    for (size_t i = 0; i < pods->count; i++)
        if (member_port(&(struct member){ s->service, pods->items[i] }, port))
            return true;
    return false;
}

/* A Service may send each named port to the pods that have it, and to no others. */
static bool is_shared_out(const struct subject *s, const struct pod_list *pods,
                          const struct member *member, const struct service_port *port)
{
    return port->target_name && member_ports(member).count > 0 && any_has(s, pods, port);
}

void diagnose_ports(struct subject *s)
{
    const bool deployed = s->pods.count > 0;
    const struct pod_list *pods = deployed ? &s->pods : &s->templates;

    for (size_t i = 0; i < pods->count; i++) {
        const struct pod *pod = pods->items[i];
        const struct member member = { s->service, pod };
        const struct item *item =
            deployed ? inventory_find(s->inventory, "Pod", pod->namespace, pod->name)
                     : inventory_workload_of(s->inventory, pod);
        const cJSON *json = template_of(item_json(item));

        /* Without --detail, a stream's workloads have no containers. */
        if (pod->phase == POD_FINISHED || pod->terminating || !json_at(json, "spec.containers"))
            continue;
        for (size_t k = 0; k < s->service->port_count; k++) {
            struct cause cause = judge(s, &member, json, &s->service->ports[k]);

            cause.kind = item->kind_name;
            cause.name = item->name;
            if (cause.reason && is_shared_out(s, pods, &member, &s->service->ports[k]))
                cause.certainty = SUSPECTED;
            /* A Helm test is a bare pod that often has the chart's labels, and never serves. */
            if (!deployed && pods->count > 1 &&
                (item->kind == KIND_POD || item->kind == KIND_OTHER))
                cause.certainty = SUSPECTED;
            if (cause.reason)
                subject_add_cause(s, cause);
        }
    }
}
