#include "compute/jobs/targets/element.h"

static void put_borrowed_name(struct buf *out, const struct element *element)
{
    const char *target = element->endpoints[0].target.name;

    json_put_int(out, "item", (int64_t)element->item);
    json_put_string(out, "from", element->from);
    json_put_string(out, "connections", element->connections);
    if (element->endpoint_count > 0)
        json_put_string(out, "name", target ? target : element->name);
    else
        json_put_string(out, "address", element->name);
}

void element_put(struct buf *out, const struct element *element)
{
    if (element->source == SOURCE_BORROWED)
        put_borrowed_name(out, element);
    else
        json_put_string(out, "name", element->name);
    endpoints_put(out, element->endpoints, element->endpoint_count);
    if (element->source == SOURCE_BORROWED ||
        (element->source == SOURCE_PODS && element->endpoint_count > 0)) {
        json_add_key(out, "ports");
        ports_add(out, element->ports);
    }
}
