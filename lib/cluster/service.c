#include "cluster/service.h"

#include "k8s/labels.h"

static struct service_port read_port(const cJSON *json)
{
    const char *protocol = json_filled(json, "protocol");
    const int32_t port = (int32_t)json_int(json, "port", 0);
    const int32_t target = (int32_t)json_int(json, "targetPort", 0);

    return (struct service_port){ .name = xstrdup(json_text(json, "name")),
                                  .protocol = xstrdup(protocol ? protocol : "TCP"),
                                  .app_protocol = xstrdup(json_string(json, "appProtocol")),
                                  .target_name = xstrdup(json_filled(json, "targetPort")),
                                  .port = port,
                                  .target_number = target ? target : port };
}

/* Watch events about an old Service can lack ipFamilies, and so does a plain manifest. */
static void read_families(struct service *service, const cJSON *spec)
{
    const cJSON *families = json_array(spec, "ipFamilies"), *item;
    struct ip cluster_ip;

    service->families = 0;
    service->first_family = FAMILY_COUNT;
    cJSON_ArrayForEach(item, families) {
        const enum family family = family_named(cJSON_GetStringValue(item));

        if (!service->families)
            service->first_family = family;
        if (family != FAMILY_COUNT)
            service->families |= FAMILY_BIT(family);
    }
    if (service->families)
        return;
    if (ip_parse(json_text(spec, "clusterIP"), &cluster_ip)) {
        service->first_family = cluster_ip.family;
        service->families = FAMILY_BIT(cluster_ip.family);
    } else {
        service->families = FAMILY_BIT(FAMILY_IPV4) | FAMILY_BIT(FAMILY_IPV6);
    }
}

static void read_hints(struct service *service, const cJSON *annotations, const char *traffic)
{
    const char *mode = json_string(annotations, "service.kubernetes.io/topology-aware-hints");

    if (!mode)
        mode = json_text(annotations, "service.kubernetes.io/topology-mode");
    service->auto_hints = strcmp(mode, "Auto") == 0 || strcmp(mode, "auto") == 0;
    service->traffic = TRAFFIC_ANYWHERE;
    if (service->auto_hints)
        return;
    if (strcmp(traffic, "PreferClose") == 0 || strcmp(traffic, "PreferSameZone") == 0)
        service->traffic = TRAFFIC_SAME_ZONE;
    else if (strcmp(traffic, "PreferSameNode") == 0)
        service->traffic = TRAFFIC_SAME_NODE;
}

void service_read(struct service *service, const cJSON *json, struct span text)
{
    const cJSON *metadata = json_get(json, "metadata"), *spec = json_get(json, "spec");
    const cJSON *ports = json_array(spec, "ports"), *port;
    const char *cluster_ip = json_text(spec, "clusterIP");

    service_clear(service);
    service->uid = xstrdup(json_text(metadata, "uid"));
    service->text = span_dup(text);
    selector_add_map(&service->selector, json_get(spec, "selector"));
    service->ports = xcalloc((size_t)cJSON_GetArraySize(ports), sizeof *service->ports);
    cJSON_ArrayForEach(port, ports)
        service->ports[service->port_count++] = read_port(port);
    read_families(service, spec);
    read_hints(service, json_get(metadata, "annotations"), json_text(spec, "trafficDistribution"));
    /* A manifest that never met a server has no uid, and has yet to be given its cluster IP. */
    service->headless = strcmp(cluster_ip, "None") == 0 || (!*cluster_ip && *service->uid);
    service->external_name = strcmp(json_text(spec, "type"), "ExternalName") == 0;
    service->publish_not_ready = json_tristate(spec, "publishNotReadyAddresses") == TRI_TRUE;
    service->terminating = json_get(metadata, "deletionTimestamp") != NULL;
}

void service_clear(struct service *service)
{
    for (size_t i = 0; i < service->port_count; i++) {
        free(service->ports[i].name);
        free(service->ports[i].protocol);
        free(service->ports[i].app_protocol);
        free(service->ports[i].target_name);
    }
    free(service->ports);
    service->ports = NULL;
    service->port_count = 0;
    selector_free(&service->selector);
    text_replace(&service->uid, NULL);
    text_replace(&service->text, NULL);
}

bool service_selects_pods(const struct service *service)
{
    return service->selector.count > 0 && !service->external_name;
}

const cJSON *service_json(const struct service *service)
{
    return json_tree(span_of(service->text));
}

cJSON *service_endpoint_labels(const struct service *service)
{
    const cJSON *own = json_object(json_get(service_json(service), "metadata"), "labels");
    cJSON *labels = own ? cJSON_Duplicate(own, true) : cJSON_CreateObject();

    json_set(labels, LABEL_HEADLESS, service->headless ? cJSON_CreateString("") : NULL);
    json_set(labels, LABEL_JOB, NULL);
    return labels;
}
