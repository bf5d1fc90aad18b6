#include "why/path/reliance.h"

#include "why/path/wording.h"

bool port_goes_by(const struct service_port *port, const char *text)
{
    return *text &&
           (strcmp(text, port->name) == 0 || strcmp(text, scratch_printf("%d", port->port)) == 0);
}

bool service_has_tcp_port(const struct service *service, const char *text)
{
    for (size_t i = 0; i < service->port_count; i++)
        if (port_goes_by(&service->ports[i], text) && text_equal(service->ports[i].protocol, "TCP"))
            return true;
    return false;
}

static bool is_auxiliary_name(const char *name)
{
    return name && HAS_ANY_PART(name, "metric", "prom", "exporter", "monitor", "telemetry", "stats",
                                "jmx", "debug", "pprof", "health");
}

bool port_is_auxiliary(const struct service_port *port)
{
    return is_auxiliary_name(port->name) || is_auxiliary_name(port->target_name);
}

/* Such a pod does not count as a user: the members of a database cluster name their own Service in
 * order to find each other. */
bool service_has_pod(const struct service *service, const struct item *item)
{
    return item->pod && strcmp(item->namespace, service->namespace) == 0 &&
           service->selector.count && !pod_first_miss(item->pod, &service->selector);
}

bool is_called_by_route(const struct path_step *step)
{
    return step->from && step->from->kind != API_SERVICE && api_kinds[step->from->kind].is_scanned;
}

bool walk_wants(const struct walk *walk, const char *namespace, const char *name)
{
    const struct item *start = walk->path->item;
    const struct service *service = cluster_service(&walk->model->cluster, namespace, name);

    return !start || !start->pod || start->kind != walk->survey->question->kind ||
           (service && service_has_pod(service, start));
}

static const char *title_from(const struct item *item, const char *namespace)
{
    if (!*item->namespace || strcmp(item->namespace, namespace) == 0)
        return item_title(item);
    return scratch_printf("%s %s/%s", item->kind_name, item->namespace, item->name);
}

const char *service_user(struct walk *walk, const struct path_step *step,
                         const struct service_port *port)
{
    const struct service *service =
        cluster_service(&walk->model->cluster, step->namespace, step->name);

    if (step->from && step->from->kind != API_SERVICE && !port &&
        !(service && step->from->item && service_has_pod(service, step->from->item)))
        return step->is_side_trip ? scratch_printf("the request needs %s", step->detail)
                                  : "the request is sent to the Service";
    if (!service)
        return NULL;
    for (const enum api_kind *kind = routing_kinds; *kind; kind++)
        walk_has_all(walk, (struct query){ *kind, step->namespace });
    for (const struct service_mention *m =
             mentions_of(&walk->survey->mentions, walk->model, step->item);
         m; m = m->next)
        if (!service_has_pod(service, m->by) && (!port || port_goes_by(port, m->port)))
            return scratch_printf(m->is_route ? "%s sends requests to the Service"
                                              : "%s is set to use the Service",
                                  title_from(m->by, step->namespace));
    return NULL;
}
