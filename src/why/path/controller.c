#include "why/path/controller.h"

#define LABEL_GATEWAY_NAME "gateway.networking.k8s.io/gateway-name"

static const struct service_port *port_of(const struct walk *walk, const struct item *item,
                                          int32_t number)
{
    const struct service *service =
        cluster_service(&walk->model->cluster, item->namespace, item->name);

    for (size_t i = 0; service && i < service->port_count; i++)
        if (service->ports[i].port == number && strcmp(service->ports[i].protocol, "TCP") == 0)
            return &service->ports[i];
    return NULL;
}

/* A status gives an address under one of three names. */
static const char *address_key(const cJSON *entry)
{
    return scratch_printf(
        "service at %s",
        text_or(entry, "value", text_or(entry, "ip", json_text(entry, "hostname"))));
}

static void index_service(struct walk *walk, const struct item *item)
{
    struct item_index *index = &walk->survey->index;
    const struct parsed service = parsed_of(item);
    const cJSON *addresses = json_at(service.json, "status.loadBalancer.ingress"), *address;
    const char *app = json_filled(json_get(service.spec, "selector"), "app.kubernetes.io/name");
    const char *gateway = json_filled(json_at(service.json, "metadata.labels"), LABEL_GATEWAY_NAME);
    const struct indexed_item added = { .item = item };

    cJSON_ArrayForEach(address, addresses)
        item_index_add(index, address_key(address), added);
    if (json_filled(service.spec, "clusterIP"))
        item_index_add(index, scratch_printf("service at %s", json_text(service.spec, "clusterIP")),
                       added);
    if (gateway)
        item_index_add(index, scratch_printf("service for %s/%s", item->namespace, gateway), added);
    if (app && port_of(walk, item, 80))
        item_index_add(index, scratch_printf("service of %s", app), added);
}

static void index_services(struct walk *walk)
{
    const struct scratch_mark mark = scratch_mark();

    for (const struct item_link *l = model_list(walk->model, API_SERVICE, NULL); l; l = l->next) {
        index_service(walk, l->item);
        scratch_release(mark);
    }
}

/* Services may share an address. Then the port tells them apart. */
static const struct item *only_service(const struct walk *walk, const char *key)
{
    const struct http_request *request = walk->survey->question->request;
    const struct indexed_item *first = item_index_find(&walk->survey->index, key);
    const struct item *found = NULL;

    if (first && !first->next)
        return first->item;
    for (const struct indexed_item *i = first; i; i = i->next) {
        if (!port_of(walk, i->item, request ? request->port : 80))
            continue;
        if (found)
            return NULL;
        found = i->item;
    }
    return found;
}

/* An address in the object's status is the best evidence. If it has none, and the class's
 * controller is installed only once, that installation serves it. */
const struct item *controller_service(struct walk *walk, const struct parsed *object,
                                      const struct vendor *vendor)
{
    const struct item *item = object->item, *found = NULL;
    const bool is_gateway = item->kind == API_GATEWAY;
    const cJSON *addresses =
        json_at(object->json, is_gateway ? "status.addresses" : "status.loadBalancer.ingress");
    const cJSON *address;
    bool sees_all;

    if (json_is_empty(addresses) && !vendor->app && !is_gateway)
        return NULL;
    sees_all = walk_sees_everywhere(walk, API_SERVICE);
    if (item_index_begin(&walk->survey->index, "services"))
        index_services(walk);
    cJSON_ArrayForEach(address, addresses)
        found = found ? found : only_service(walk, address_key(address));
    if (!found && is_gateway)
        found =
            only_service(walk, scratch_printf("service for %s/%s", item->namespace, item->name));
    if (!found && sees_all && vendor->app && json_is_empty(addresses))
        found = only_service(walk, scratch_printf("service of %s", vendor->app));
    return found;
}

int32_t controller_pod_port(struct walk *walk, const struct item *item, int32_t number)
{
    const struct service_port *port = port_of(walk, item, number);
    const struct service *service =
        cluster_service(&walk->model->cluster, item->namespace, item->name);
    const cJSON *containers, *container;
    const struct item *server;
    struct pod_list pods;

    if (!port || !port->target_name)
        return port ? port->target_number : 0;
    walk_has_all(walk, (struct query){ API_POD, item->namespace });
    pods = pods_matching(&walk->model->cluster.pods, item->namespace, &service->selector);
    server =
        pods.count ? model_find(walk->model, API_POD, item->namespace, pods.items[0]->name) : NULL;
    pods = pods_matching(&walk->model->templates, item->namespace, &service->selector);
    if (!server && pods.count)
        server = model_template_owner(walk->model, pods.items[0]);
    containers = json_at(template_of(parsed_of(server).json), "spec.containers");
    cJSON_ArrayForEach(container, containers) {
        const cJSON *declared = element_named(json_array(container, "ports"), port->target_name);

        if (declared)
            return (int32_t)json_int(declared, "containerPort", 0);
    }
    return 0;
}

/* A URL's port need not be the Service's: it may be a node port, or that of a proxy in front. */
void controller_visit(struct walk *walk, const struct item *service, double share)
{
    const struct http_request *request = walk->survey->question->request;
    const struct path_step *trip;
    const char *port;

    if (!service) {
        if (!question_is_scan(walk->survey->question))
            walk_mark_unchecked(walk, "the controller's own pods, whose Service was not found");
        return;
    }
    port = request && port_of(walk, service, request->port) ? scratch_printf("%d", request->port)
                                                            : NULL;
    if (request && !port)
        walk_mark_unchecked(walk,
                            scratch_printf("how port %d leads to the %s, which has no such port",
                                           request->port, full_title(service)));
    trip = walk_to(walk,
                   (struct path_step){ API_SERVICE, service->namespace, service->name, port, share,
                                       .is_side_trip = true, .detail = "the controller" });
    if (!walk->step->controller)
        walk->step->controller = trip;
}
