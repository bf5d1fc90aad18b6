#include "compute/jobs/targets/pod_services.h"

/* An entry is an IPv6 address and a label's value, with their quotes and separators. */
enum { MAX_POD_SERVICES = 128, LONGEST_ENTRY_BYTES = 39 + 63 + 6 };

const char *pod_service_pod(const struct service *service)
{
    for (size_t i = 0; i < service->selector.count && !service->headless; i++)
        if (text_equal(service->selector.items[i].key, "statefulset.kubernetes.io/pod-name"))
            return service->selector.items[i].values[0];
    return NULL;
}

void pod_services_put(struct buf *out, const struct cluster *cluster, const char *namespace)
{
    size_t count = 0;

    json_open(out, "podServices", '{');
    for (const struct service *one = cluster->services; one; one = one->hh.next) {
        const char *pod = text_equal(one->namespace, namespace) ? pod_service_pod(one) : NULL;
        const char *address = pod && count < MAX_POD_SERVICES
                                  ? json_filled(json_get(service_json(one), "spec"), "clusterIP")
                                  : NULL;
        struct ip addr;

        if (address && ip_parse(address, &addr)) {
            json_put_string(out, ip_format(&addr).text, pod);
            count++;
        }
    }
    json_close(out, '}');
}

struct cost pod_services_cost(void)
{
    const size_t bytes = (size_t)MAX_POD_SERVICES * LONGEST_ENTRY_BYTES;

    return (struct cost){ bytes, bytes };
}
