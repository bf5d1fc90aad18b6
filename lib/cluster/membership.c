#include "cluster/membership.h"

struct member member_of(const struct cluster *cluster, const struct service *service,
                        const struct pod *pod)
{
    return (struct member){ service, pod, cluster_node(cluster, pod->node) };
}

enum membership member_status_ignoring_nodes(const struct member *member, enum family family)
{
    const struct pod *pod = member->pod;

    if (pod->phase == POD_FINISHED)
        return MEMBER_FINISHED;
    if (!pod->families)
        return MEMBER_NO_IP;
    if (!(pod->families & member->service->families & FAMILY_BIT(family)))
        return MEMBER_WRONG_FAMILY;
    if (ip_unpublishable(&pod->ips[family]))
        return MEMBER_BAD_ADDRESS;
    if (member->service->publish_not_ready)
        return MEMBER_READY;
    if (pod->terminating)
        return MEMBER_TERMINATING;
    return pod->ready ? MEMBER_READY : MEMBER_NOT_READY;
}

enum membership member_status(const struct member *member, enum family family)
{
    const enum membership membership = member_status_ignoring_nodes(member, family);

    if (membership_is_listed(membership) && !member->node && !member->service->publish_not_ready)
        return MEMBER_NODE_UNKNOWN;
    return membership;
}

enum family member_legacy_family(const struct member *member)
{
    const enum family family = member->service->first_family;

    return family == FAMILY_COUNT ? (enum family)member->pod->first_family : family;
}

bool member_in_legacy(const struct member *member, enum family family, struct ports ports)
{
    const struct service *service = member->service;

    return member_status_ignoring_nodes(member, family) < MEMBER_TERMINATING &&
           (ports.count > 0 || (service->headless && service->port_count == 0));
}

struct endpoint member_endpoint(const struct member *member, enum family family)
{
    const struct service *service = member->service;
    const struct pod *pod = member->pod;
    const struct ip_text address = ip_format(&pod->ips[family]);
    const bool ready = member_status_ignoring_nodes(member, family) == MEMBER_READY;
    struct endpoint endpoint = {
        .address = scratch_copy(address.text, strlen(address.text)),
        .node = *pod->node ? pod->node : NULL,
        .zone = member->node ? member->node->zone : NULL,
        .target = { .kind = "Pod",
                    .namespace = pod->namespace,
                    .name = pod->name,
                    .uid = *pod->uid ? pod->uid : NULL },
        .ready = tristate_of(ready),
        .serving = tristate_of(pod->ready),
        .terminating = tristate_of(pod->terminating),
    };

    if (*pod->hostname && strcmp(pod->subdomain, service->name) == 0)
        endpoint.hostname = pod->hostname;
    if (ready && service->traffic != TRAFFIC_ANYWHERE)
        endpoint.hint_zone = endpoint.zone;
    if (ready && service->traffic == TRAFFIC_SAME_NODE)
        endpoint.hint_node = endpoint.node;
    return endpoint;
}

int32_t member_port(const struct member *member, const struct service_port *port)
{
    const struct pod_ports *have = member->pod->ports;

    if (!port->target_name)
        return port->target_number;
    for (size_t i = 0; i < have->count; i++)
        if (text_equal(have->items[i].name, port->target_name) &&
            strcmp(have->items[i].protocol, port->protocol) == 0)
            return have->items[i].number;
    return 0;
}

struct ports member_ports(const struct member *member)
{
    const struct service *service = member->service;
    struct port *items = scratch_array(service->port_count, sizeof *items);
    size_t count = 0;

    for (size_t i = 0; i < service->port_count; i++) {
        const struct service_port *port = &service->ports[i];
        const int32_t number = member_port(member, port);

        if (number)
            items[count++] =
                (struct port){ port->name, port->protocol, port->app_protocol, number };
    }
    return (struct ports){ items, count };
}

struct ports member_ports_shared(const struct member *member, struct port_memo *memo)
{
    if (memo->of != member->pod->ports)
        *memo = (struct port_memo){ member->pod->ports, member_ports(member) };
    return memo->ports;
}
