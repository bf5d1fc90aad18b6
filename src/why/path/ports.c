/* Each targetPort against the ports that the pods, or their templates, declare. A name must be
 * declared. A number need not be, so one that is not is only suspect. */
#include "k8s/derived.h"
#include "why/path/probes.h"
#include "why/path/reliance.h"
#include "why/path/subject.h"

struct declared_ports {
    cJSON *titles;          /* "8080/TCP (http)" for each */
    const char *unreadable; /* a containerPort that is no number */
    const char *protocol;   /* of the wanted port, where that is declared with another */
    bool has_it;
    bool has_its_typo;
    bool is_silent; /* its first container declares none, so the list proves nothing */
};

static void read_container(struct declared_ports *declared, const cJSON *container,
                           const struct service_port *wanted)
{
    const cJSON *ports = json_array(container, "ports"), *port;

    if (!wanted->target_name && strcmp(wanted->protocol, "TCP") == 0)
        declared->has_it |= probe_reaches_port(container, wanted->target_number);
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
        declared->has_its_typo |=
            name && wanted->target_name && is_typo_of(name, wanted->target_name) &&
            !strstr(wanted->target_name, name) && !strstr(name, wanted->target_name);
        if (wanted->target_name ? !text_equal(name, wanted->target_name)
                                : number->valueint != wanted->target_number)
            continue;
        if (strcmp(protocol, wanted->protocol) == 0)
            declared->has_it = true;
        else
            declared->protocol = protocol;
    }
}

static struct declared_ports read_declared(const cJSON *pod, const struct service_port *wanted)
{
    const cJSON *spec = json_get(pod, "spec"), *container;
    const cJSON *containers = json_array(spec, "containers");
    const cJSON *init = json_array(spec, "initContainers");
    struct declared_ports declared = {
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

static bool has_port(const struct subject *s, const struct item *server,
                     const struct service_port *port)
{
    return member_port(&(struct member){ s->service, server->pod }, port) != 0;
}

static bool any_has_port(const struct subject *s, const struct service_port *port)
{
    const struct item_array *servers = subject_servers(s);

    for (size_t i = 0; i < servers->count; i++)
        if (has_port(s, servers->items[i], port))
            return true;
    return false;
}

/* For a named port that no pod has. Charts often list a port whose server is optional. */
static enum harm harm_of_dead_port(struct subject *s, const struct service_port *port,
                                   bool has_its_typo)
{
    bool another_serves = false;

    if (s->walk->step->port || service_user(s->walk, s->walk->step, port))
        return HARM_FAULT;
    for (const struct service_port *other = s->ports; other < s->ports + s->port_count; other++)
        another_serves |=
            any_has_port(s, other) && (!port_is_auxiliary(other) || port_is_auxiliary(port));
    if (s->service->headless)
        return HARM_NOTE;
    if (another_serves)
        return has_its_typo || (port == s->ports && !port_is_auxiliary(port)) ? HARM_SUSPECT
                                                                              : HARM_NOTE;
    return port_is_auxiliary(port) ? HARM_SUSPECT : HARM_FAULT;
}

/* A Service may send each named port to the pods that have it, and to no others. */
static enum harm harm_of_lack(struct subject *s, const struct item *server, const cJSON *json,
                              const struct service_port *port,
                              const struct declared_ports *declared)
{
    enum harm harm;

    if (any_has_port(s, port))
        return server->is_template ||
                       member_ports(&(struct member){ s->service, server->pod }).count
                   ? HARM_NOTE
                   : HARM_USUAL;
    harm = harm_of_dead_port(s, port, declared->has_its_typo || declared->protocol);
    if (harm == HARM_FAULT && server->is_template &&
        (metadata_asks_for_sidecar(json_get(json, "metadata")) ||
         !api_kinds[server->kind].is_workload || server->kind == API_JOB))
        return HARM_SUSPECT;
    return harm;
}

static void judge(struct subject *s, const struct item *server, const cJSON *json,
                  const struct service_port *port)
{
    const struct declared_ports declared = read_declared(json, port);
    const char *title = service_port_title(port), *titles = names_in_brief(declared.titles);
    struct cause cause = { .item = server, .harm = HARM_SUSPECT };

    if (declared.unreadable) {
        walk_blame(s->walk, (struct cause){ CAUSE_UNREADABLE, server,
                                            scratch_printf("a containerPort cannot be read: %.63s",
                                                           declared.unreadable) });
        return;
    }
    /* The clients of a headless Service choose the port themselves. */
    if (port->target_name ? has_port(s, server, port) : declared.has_it || s->service->headless)
        return;
    if (port->target_name)
        cause.harm = harm_of_lack(s, server, json, port, &declared);
    if (declared.protocol) {
        cause.type = CAUSE_PORT_PROTOCOL;
        cause.message = scratch_printf(
            "the Service's port %s goes to %s over %s, but that port is declared as %s", title,
            target_of(port), port->protocol, declared.protocol);
    } else if (port->target_name) {
        cause.type = CAUSE_NO_PORT;
        cause.message = scratch_printf(
            "no port named %s, so no traffic from the Service's port %s; it declares %s",
            port->target_name, title, titles);
    } else if (!declared.is_silent) {
        cause.type = CAUSE_TARGET_PORT;
        cause.message =
            scratch_printf("the Service's port %s has targetPort %d, but it declares only %s",
                           title, port->target_number, titles);
    }
    if (cause.type)
        walk_blame(s->walk, cause);
}

bool hop_ports(struct walk *walk, struct path_step *step)
{
    struct subject *s = step->subject;
    const struct item_array *servers = subject_servers(s);

    (void)walk;
    for (size_t i = 0; i < servers->count; i++) {
        const struct item *server = servers->items[i];
        const cJSON *json = template_of(item_json(server));

        /* Without --detail, a stream's workloads have no containers. */
        if (pod_is_leaving(server->pod) || !json_at(json, "spec.containers") ||
            item_is_hook(server))
            continue;
        for (size_t k = 0; k < s->port_count; k++)
            judge(s, server, json, &s->ports[k]);
    }
    return servers->count > 0;
}
