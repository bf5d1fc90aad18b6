#include "disconnect/catalog.h"

#include "base/hash.h"
#include "k8s/connections.h"
#include "targets/on_down.h"

struct listed_address {
    struct ip ip;
    uint8_t state; /* an enum backend_state */
};

struct catalog_slice {
    char *key;
    struct catalog_service *service;
    struct listed_address *addresses; /* sorted */
    uint16_t *ports;
    size_t address_count, port_count;
    enum family family;
    bool has_primary;                  /* it was written under the role primary */
    struct catalog_slice *prev, *next; /* of its Service */
    UT_hash_handle hh;
};

/* An address and port that clients dial. That of a node port has an address of zeros. */
struct frontend {
    struct ip_port key;
    struct frontend_link *links;
    UT_hash_handle hh;
};

/* Joins a Service to one of its frontends. */
struct frontend_link {
    struct frontend *frontend;
    struct catalog_service *service;
    struct frontend_link *prev, *next; /* on the frontend */
    struct frontend_link *next_of_service;
};

/* Lasts as long as the Service or one of its slices exists, since either may be seen first. */
struct catalog_service {
    char *key, *namespace, *name;
    bool exists, closes;
    bool closes_as_written, closes_with_primary; /* the answers of on_down_closes */
    char *warning;                               /* the last one that was logged */
    int64_t changed_ms, slice_deleted_ms;
    struct frontend_link *links;
    struct catalog_slice *slices;
    UT_hash_handle hh;
};

static struct catalog_service *ensure_service(struct catalog *catalog, const char *namespace,
                                              const char *name)
{
    const char *key = table_key(namespace, name);
    struct catalog_service *service;

    HASH_FIND_STR(catalog->services, key, service);
    if (service)
        return service;
    service = xmalloc(sizeof *service);
    *service = (struct catalog_service){ xstrdup(key), xstrdup(namespace), xstrdup(name) };
    TABLE_ADD(catalog->services, service->key, service);
    return service;
}

static void free_if_unused(struct catalog *catalog, struct catalog_service *service)
{
    if (service->exists || service->slices)
        return;
    HASH_DEL(catalog->services, service);
    free(service->key);
    free(service->namespace);
    free(service->name);
    free(service->warning);
    free(service);
}

static struct frontend *find_frontend(const struct catalog *catalog, struct ip_port key)
{
    struct frontend *frontend;

    HASH_FIND(hh, catalog->frontends, &key, sizeof key, frontend);
    return frontend;
}

static struct ip_port node_port_key(uint8_t family, uint16_t port)
{
    return ip_port_of((struct ip){ .family = family }, port);
}

static void add_frontend(struct catalog *catalog, struct catalog_service *service,
                         struct ip_port key)
{
    struct frontend *frontend = find_frontend(catalog, key);
    struct frontend_link *link = xmalloc(sizeof *link);

    if (!frontend) {
        frontend = xcalloc(1, sizeof *frontend);
        frontend->key = key;
        HASH_ADD(hh, catalog->frontends, key, sizeof key, frontend);
    }
    *link = (struct frontend_link){ frontend, service, .next_of_service = service->links };
    service->links = link;
    DL_APPEND(frontend->links, link);
}

static void add_frontends_at(struct catalog *catalog, struct catalog_service *service,
                             const cJSON *spec, const char *address, bool with_node_ports)
{
    const cJSON *port;
    struct ip ip;

    if (!address || !ip_parse(address, &ip))
        return;
    cJSON_ArrayForEach(port, json_array(spec, "ports")) {
        const uint16_t node_port = (uint16_t)json_int(port, "nodePort", 0);

        if (json_filled(port, "protocol") && strcmp(json_text(port, "protocol"), "TCP") != 0)
            continue;
        add_frontend(catalog, service, ip_port_of(ip, (uint16_t)json_int(port, "port", 0)));
        if (with_node_ports && node_port)
            add_frontend(catalog, service, node_port_key(ip.family, node_port));
    }
}

/* A Service has one cluster IP for each of its families, so a node port is added with each. */
static void add_frontends(struct catalog *catalog, struct catalog_service *service,
                          const cJSON *object)
{
    const cJSON *spec = json_object(object, "spec"), *item;

    cJSON_ArrayForEach(item, json_array(spec, "clusterIPs"))
        add_frontends_at(catalog, service, spec, cJSON_GetStringValue(item), true);
    if (!service->links)
        return; /* kube-proxy ignores a Service without a cluster IP */
    cJSON_ArrayForEach(item, json_array(spec, "externalIPs"))
        add_frontends_at(catalog, service, spec, cJSON_GetStringValue(item), false);
    cJSON_ArrayForEach(item, json_array(json_at(object, "status.loadBalancer"), "ingress"))
        if (!text_equal(json_string(item, "ipMode"), "Proxy")) /* kube-proxy has no rule for it */
            add_frontends_at(catalog, service, spec, json_string(item, "ip"), false);
}

static void review_closing(struct catalog *catalog, struct catalog_service *service)
{
    catalog->closing_count -= service->closes;
    service->closes = service->closes_as_written;
    for (const struct catalog_slice *slice = service->slices;
         slice && service->closes_with_primary && !service->closes; slice = slice->next)
        service->closes = slice->has_primary;
    catalog->closing_count += service->closes;
}

static void clear_service(struct catalog *catalog, struct catalog_service *service)
{
    while (service->links) {
        struct frontend_link *link = service->links;
        struct frontend *frontend = link->frontend;

        service->links = link->next_of_service;
        DL_DELETE(frontend->links, link);
        free(link);
        if (!frontend->links) {
            HASH_DEL(catalog->frontends, frontend);
            free(frontend);
        }
    }
    service->exists = service->closes_as_written = service->closes_with_primary = false;
    review_closing(catalog, service);
}

/* Returns what is wrong with the Service's on-down annotation, or NULL. */
static const char *read_service(struct catalog *catalog, struct catalog_service *service,
                                const cJSON *object)
{
    struct problem problem;

    service->exists = true;
    add_frontends(catalog, service, object);
    service->closes_as_written = on_down_closes(object, false);
    service->closes_with_primary = on_down_closes(object, true);
    review_closing(catalog, service);
    return on_down_problem(object, &problem) ? problem.message : NULL;
}

static bool update_service(struct catalog *catalog, const struct identity *id, const cJSON *object,
                           int64_t now_ms, struct error *warning)
{
    struct catalog_service *service = ensure_service(catalog, id->namespace, id->name);
    const char *mistake;
    bool closes;

    clear_service(catalog, service);
    mistake = object ? read_service(catalog, service, object) : NULL;
    if (text_replace(&service->warning, mistake) && mistake)
        error_format(warning, "Service %s: %s", service->key, mistake);
    service->changed_ms = now_ms;
    closes = service->closes;
    free_if_unused(catalog, service);
    return closes;
}

static enum backend_state state_of(const struct endpoint *endpoint, struct connection_notes notes)
{
    return connections_word(notes, endpoint) == CONNECTIONS_CLOSE ? BACKEND_NOT_SERVING
                                                                  : BACKEND_SPARED;
}

static int compare_addresses(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct listed_address));
}

static void read_slice(struct catalog_slice *slice, const cJSON *object)
{
    const cJSON *annotations = json_at(object, "metadata.annotations");
    const struct connection_notes notes = connection_notes_read(annotations);
    const cJSON *endpoints = json_array(object, "endpoints"), *item;
    const struct ports ports = ports_read(json_array(object, "ports"));

    slice->has_primary = json_filled(annotations, ANNOTATION_MEMORY) != NULL;
    slice->family = family_named(json_string(object, "addressType"));
    slice->ports = xcalloc(ports.count + 1, sizeof *slice->ports);
    for (size_t i = 0; i < ports.count; i++)
        if (strcmp(ports.items[i].protocol, "TCP") == 0)
            slice->ports[slice->port_count++] = (uint16_t)ports.items[i].number;
    slice->addresses = xcalloc((size_t)cJSON_GetArraySize(endpoints) + 1, sizeof *slice->addresses);
    cJSON_ArrayForEach(item, endpoints) {
        const struct endpoint endpoint = endpoint_read(item);
        struct ip ip;

        if (endpoint.address && ip_parse(endpoint.address, &ip))
            slice->addresses[slice->address_count++] =
                (struct listed_address){ ip, (uint8_t)state_of(&endpoint, notes) };
    }
    qsort(slice->addresses, slice->address_count, sizeof *slice->addresses, compare_addresses);
}

static void remove_slice(struct catalog *catalog, struct catalog_slice *slice)
{
    HASH_DEL(catalog->slices, slice);
    DL_DELETE(slice->service->slices, slice);
    review_closing(catalog, slice->service);
    free_if_unused(catalog, slice->service);
    free(slice->key);
    free(slice->addresses);
    free(slice->ports);
    free(slice);
}

static bool update_slice(struct catalog *catalog, const struct identity *id, const cJSON *object,
                         int64_t now_ms)
{
    const char *key = table_key(id->namespace, id->name);
    const char *owner = json_filled(json_at(object, "metadata.labels"), LABEL_SERVICE_NAME);
    struct catalog_slice *slice;
    bool closed = false;

    HASH_FIND_STR(catalog->slices, key, slice);
    if (slice) {
        closed = slice->service->closes;
        slice->service->changed_ms = now_ms;
        if (!object)
            slice->service->slice_deleted_ms = now_ms;
        remove_slice(catalog, slice);
    }
    if (!owner)
        return closed;
    slice = xmalloc(sizeof *slice);
    *slice = (struct catalog_slice){ xstrdup(key), ensure_service(catalog, id->namespace, owner) };
    read_slice(slice, object);
    TABLE_ADD(catalog->slices, slice->key, slice);
    DL_APPEND(slice->service->slices, slice);
    review_closing(catalog, slice->service);
    slice->service->changed_ms = now_ms;
    return closed || slice->service->closes;
}

bool catalog_update(struct catalog *catalog, const struct record *record, int64_t now_ms,
                    struct error *warning)
{
    const cJSON *object;
    struct identity id;

    if (!object_identify(record->object, &id, warning) ||
        (id.kind != KIND_SERVICE && id.kind != KIND_SLICE))
        return false;
    object = record->type == RECORD_DELETED ? NULL : json_tree(record->object);
    return id.kind == KIND_SERVICE ? update_service(catalog, &id, object, now_ms, warning)
                                   : update_slice(catalog, &id, object, now_ms);
}

static bool has_port(const struct catalog_slice *slice, uint16_t port)
{
    for (size_t i = 0; i < slice->port_count; i++)
        if (slice->ports[i] == port)
            return true;
    return false;
}

static bool lists(const struct catalog_slice *slice, struct ip ip, enum backend_state state)
{
    return bsearch(&(struct listed_address){ ip, (uint8_t)state }, slice->addresses,
                   slice->address_count, sizeof *slice->addresses, compare_addresses) != NULL;
}

static enum backend_state state_in(const struct catalog_slice *slice, const struct ip_port *backend)
{
    if (!has_port(slice, ip_port_number(backend)))
        return BACKEND_GONE;
    if (lists(slice, backend->ip, BACKEND_SPARED))
        return BACKEND_SPARED;
    return lists(slice, backend->ip, BACKEND_NOT_SERVING) ? BACKEND_NOT_SERVING : BACKEND_GONE;
}

static bool has_slice_of(const struct catalog_service *service, enum family family)
{
    for (const struct catalog_slice *slice = service->slices; slice; slice = slice->next)
        if (slice->family == family)
            return true;
    return false;
}

static struct flow_match match_of(const struct catalog_service *service, enum backend_state state)
{
    return (struct flow_match){ service->namespace, service->name, service->changed_ms,
                                service->slice_deleted_ms, state };
}

/* Adds to the match what the frontend's Services say of the backend. Returns false if one of them
 * does not ask for closing, or has no slice of the backend's family. Slices that have been lost are
 * no evidence against a backend. */
static bool match_services_of(const struct frontend *frontend, const struct ip_port *backend,
                              struct flow_match *match)
{
    for (const struct frontend_link *link = frontend ? frontend->links : NULL; link;
         link = link->next) {
        const struct catalog_service *service = link->service;

        if (!service->closes || !has_slice_of(service, backend->ip.family))
            return false;
        if (!match->name)
            *match = match_of(service, BACKEND_GONE);
        for (const struct catalog_slice *slice = service->slices; slice; slice = slice->next) {
            const enum backend_state state = state_in(slice, backend);

            if (state > match->state)
                *match = match_of(service, state);
        }
    }
    return true;
}

/* An address and port of this node may be one Service's external IP and another's node port. */
bool catalog_match(const struct catalog *catalog, const struct flow *flow, struct flow_match *match)
{
    const struct ip_port node_port =
        node_port_key(flow->frontend.ip.family, ip_port_number(&flow->frontend));

    *match = (struct flow_match){ .state = BACKEND_GONE };
    return match_services_of(find_frontend(catalog, flow->frontend), &flow->backend, match) &&
           (!flow->to_this_node ||
            match_services_of(find_frontend(catalog, node_port), &flow->backend, match)) &&
           match->name;
}

void catalog_free(struct catalog *catalog)
{
    struct catalog_service *service, *next_service;
    struct catalog_slice *slice, *next_slice;

    HASH_ITER(hh, catalog->slices, slice, next_slice)
        remove_slice(catalog, slice);
    HASH_ITER(hh, catalog->services, service, next_service) {
        clear_service(catalog, service);
        free_if_unused(catalog, service);
    }
}
