#include "k8s/endpoint.h"

#include "base/hash.h"

#define KEY(name) ((struct span)JSON_KEY(name))

struct target_ref target_ref_read(const cJSON *json)
{
    return (struct target_ref){ .kind = json_filled(json, "kind"),
                                .namespace = json_filled(json, "namespace"),
                                .name = json_filled(json, "name"),
                                .uid = json_filled(json, "uid"),
                                .api_version = json_filled(json, "apiVersion"),
                                .resource_version = json_filled(json, "resourceVersion"),
                                .field_path = json_filled(json, "fieldPath") };
}

static inline void put_text(struct buf *b, struct span key, const char *text)
{
    if (!text)
        return;
    json_add_raw(b, key);
    json_add_string(b, text);
}

static inline void put_condition(struct buf *b, struct span key, enum tristate value)
{
    if (value == TRI_UNSET)
        return;
    json_add_raw(b, key);
    buf_add(b, value == TRI_TRUE ? "true" : "false");
}

void target_ref_put(struct buf *b, const struct target_ref *target)
{
    if (!target->kind && !target->namespace && !target->name && !target->uid)
        return;
    json_add_raw(b, span_of("\"targetRef\":{"));
    put_text(b, KEY("kind"), target->kind);
    put_text(b, KEY("namespace"), target->namespace);
    put_text(b, KEY("name"), target->name);
    put_text(b, KEY("uid"), target->uid);
    put_text(b, KEY("apiVersion"), target->api_version);
    put_text(b, KEY("resourceVersion"), target->resource_version);
    put_text(b, KEY("fieldPath"), target->field_path);
    json_close(b, '}');
}

static const cJSON *first_of(const cJSON *object, const char *key)
{
    const cJSON *array = json_array(object, key);

    return array ? array->child : NULL;
}

struct endpoint endpoint_read(const cJSON *json)
{
    const cJSON *conditions = json_get(json, "conditions"), *hints = json_get(json, "hints");
    const char *address = cJSON_GetStringValue(first_of(json, "addresses"));

    return (struct endpoint){ .address = address ? address : "",
                              .hostname = json_filled(json, "hostname"),
                              .node = json_filled(json, "nodeName"),
                              .zone = json_filled(json, "zone"),
                              .target = target_ref_read(json_get(json, "targetRef")),
                              .ready = json_tristate(conditions, "ready"),
                              .serving = json_tristate(conditions, "serving"),
                              .terminating = json_tristate(conditions, "terminating"),
                              .hint_zone = json_filled(first_of(hints, "forZones"), "name"),
                              .hint_node = json_filled(first_of(hints, "forNodes"), "name") };
}

static void put_hint(struct buf *b, const char *key, const char *name)
{
    if (!name)
        return;
    json_open(b, key, '[');
    json_open(b, NULL, '{');
    json_put_string(b, "name", name);
    buf_add(b, "}]");
}

/* Members stand in the server's order, so that a watch event for our own write can be recognised by
 * its bytes. */
void endpoint_add(struct buf *b, const struct endpoint *endpoint)
{
    json_add_raw(b, span_of("{\"addresses\":["));
    json_add_string(b, endpoint->address);
    buf_add(b, "],\"conditions\":{");
    put_condition(b, KEY("ready"), endpoint->ready);
    put_condition(b, KEY("serving"), endpoint->serving);
    put_condition(b, KEY("terminating"), endpoint->terminating);
    json_close(b, '}');
    put_text(b, KEY("hostname"), endpoint->hostname);
    target_ref_put(b, &endpoint->target);
    put_text(b, KEY("nodeName"), endpoint->node);
    put_text(b, KEY("zone"), endpoint->zone);
    if (endpoint->hint_zone || endpoint->hint_node) {
        json_open(b, "hints", '{');
        put_hint(b, "forZones", endpoint->hint_zone);
        put_hint(b, "forNodes", endpoint->hint_node);
        json_close(b, '}');
    }
    json_close(b, '}');
}

void endpoints_put(struct buf *b, const struct endpoint *endpoints, size_t count)
{
    json_open(b, "endpoints", '[');
    for (size_t i = 0; i < count; i++)
        endpoint_add(b, &endpoints[i]);
    json_close(b, ']');
}

struct packed_endpoint {
    uint16_t present; /* a bit for each of TEXTS_OF that is not NULL */
    uint8_t ready, serving, terminating;
    char texts[];
};

#define TEXTS_OF(e)                                                                                \
    {                                                                                              \
        &(e).address, &(e).hostname, &(e).node, &(e).zone, &(e).hint_zone, &(e).hint_node,         \
            &(e).target.kind, &(e).target.namespace, &(e).target.name, &(e).target.uid,            \
            &(e).target.api_version, &(e).target.resource_version, &(e).target.field_path          \
    }

struct packed_endpoint *endpoint_pack(const struct endpoint *endpoint)
{
    const char *const *const texts[] = TEXTS_OF(*endpoint);
    struct packed_endpoint *packed;
    size_t size = sizeof *packed;
    char *room;

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        size += *texts[i] ? strlen(*texts[i]) + 1 : 0;
    packed = xmalloc(size);
    *packed =
        (struct packed_endpoint){ 0, endpoint->ready, endpoint->serving, endpoint->terminating };
    room = packed->texts;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (*texts[i]) {
            packed->present |= 1U << i;
            room = stpcpy(room, *texts[i]) + 1;
        }
    }
    return packed;
}

struct endpoint endpoint_unpack(const struct packed_endpoint *packed)
{
    struct endpoint endpoint = { .ready = packed->ready,
                                 .serving = packed->serving,
                                 .terminating = packed->terminating };
    const char **const texts[] = TEXTS_OF(endpoint);
    const char *next = packed->texts;

    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (packed->present & 1U << i) {
            *texts[i] = next;
            next += strlen(next) + 1;
        }
    }
    return endpoint;
}

uint64_t endpoint_identity(const struct endpoint *endpoint)
{
    const uint64_t place = hash_text(hash_text(0, endpoint->address), endpoint->hostname);

    return hash_text(hash_text(place, endpoint->target.namespace), endpoint->target.name);
}

struct ports ports_read(const cJSON *array)
{
    struct port *items = scratch_array((size_t)cJSON_GetArraySize(array), sizeof *items);
    const cJSON *port;
    size_t count = 0;

    cJSON_ArrayForEach(port, array) {
        const char *protocol = json_filled(port, "protocol");

        items[count++] = (struct port){ .name = json_text(port, "name"),
                                        .protocol = protocol ? protocol : "TCP",
                                        .app_protocol = json_string(port, "appProtocol"),
                                        .number = (int32_t)json_int(port, "port", 0) };
    }
    return (struct ports){ items, count };
}

void ports_add(struct buf *b, struct ports ports)
{
    json_open(b, NULL, '[');
    for (size_t i = 0; i < ports.count; i++) {
        json_open(b, NULL, '{');
        json_put_string(b, "name", ports.items[i].name);
        json_put_string(b, "protocol", ports.items[i].protocol);
        json_put_int(b, "port", ports.items[i].number);
        json_put_string(b, "appProtocol", ports.items[i].app_protocol);
        json_close(b, '}');
    }
    json_close(b, ']');
}

uint64_t ports_hash(struct ports ports)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < ports.count; i++) {
        const struct port *port = &ports.items[i];
        const uint64_t named = hash_text(hash_number(0, (uint64_t)port->number), port->name);

        sum += hash_text(hash_text(named, port->protocol), port->app_protocol);
    }
    return sum;
}

unsigned families_read(const cJSON *array)
{
    const cJSON *name;
    unsigned families = 0;

    cJSON_ArrayForEach(name, array)
        families |= FAMILY_BIT(family_named(cJSON_GetStringValue(name)));
    return families & ALL_FAMILIES;
}

void families_put(struct buf *b, const char *key, unsigned families)
{
    json_open(b, key, '[');
    for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++)
        if (families & FAMILY_BIT(family))
            json_add_string(b, family_name(family));
    json_close(b, ']');
}
