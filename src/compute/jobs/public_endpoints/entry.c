#include "compute/jobs/public_endpoints/entry.h"

#include "base/texts.h"

enum { HTTP_PORT = 80, HTTPS_PORT = 443 };

struct address_texts {
    const char **items;
    size_t count;
};

/* An entry's members, in their order. A text that is NULL or "" is left out. */
struct exposure {
    const char *node;
    struct address_texts addresses; /* sorted */
    int64_t port;
    const char *protocol, *service, *pod, *ingress, *hostname, *path;
    bool all_nodes;
};

/* An address for each element of an array, sorted, in scratch. */
static struct address_texts addresses_of(const cJSON *array,
                                         const char *(*address_of)(const cJSON *))
{
    struct address_texts list = { scratch_array((size_t)cJSON_GetArraySize(array), sizeof(char *)),
                                  0 };
    const cJSON *item;

    cJSON_ArrayForEach(item, array)
        list.items[list.count++] = address_of(item);
    if (list.count > 1)
        qsort(list.items, list.count, sizeof(char *), texts_compare);
    return list;
}

/* The id does not depend on allNodes. */
static uint64_t exposure_id(const struct exposure *e)
{
    const char *const texts[] = { e->node,    e->protocol, e->service, e->pod,
                                  e->ingress, e->hostname, e->path };
    uint64_t id = hash_number(e->addresses.count, (uint64_t)e->port);

    for (size_t i = 0; i < e->addresses.count; i++)
        id = hash_number(hash_text(id, e->addresses.items[i]), i);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        id = hash_number(hash_text(id, texts[i]), i);
    return id;
}

static void put_filled(struct buf *b, const char *key, const char *text)
{
    json_put_string(b, key, text && *text ? text : NULL);
}

/* Go's encoder also escapes what HTML and JavaScript would trip over. */
static char *escape_like_go(const char *json)
{
    struct buf out = { 0 };

    for (const char *p = json; *p; p++) {
        if (*p == '<' || *p == '>' || *p == '&') {
            buf_printf(&out, "\\u%04x", (unsigned)*p);
        } else if (p[0] == '\xE2' && p[1] == '\x80' && (p[2] == '\xA8' || p[2] == '\xA9')) {
            buf_add(&out, p[2] == '\xA8' ? "\\u2028" : "\\u2029");
            p += 2;
        } else {
            buf_add_char(&out, *p);
        }
    }
    return buf_to_scratch(&out);
}

static struct public_entry *add(struct public_entries *entries, const struct exposure *e)
{
    struct buf b = { 0 };

    json_open(&b, NULL, '{');
    put_filled(&b, "nodeName", e->node);
    if (e->addresses.count > 0) {
        json_open(&b, "addresses", '[');
        for (size_t i = 0; i < e->addresses.count; i++)
            json_add_string(&b, e->addresses.items[i]);
        json_close(&b, ']');
    }
    if (e->port)
        json_put_int(&b, "port", e->port);
    put_filled(&b, "protocol", e->protocol);
    put_filled(&b, "serviceName", e->service);
    put_filled(&b, "podName", e->pod);
    put_filled(&b, "ingressName", e->ingress);
    put_filled(&b, "hostname", e->hostname);
    put_filled(&b, "path", e->path);
    json_put_bool(&b, "allNodes", e->all_nodes);
    json_close(&b, '}');
    entries->items = xreallocarray(entries->items, entries->count + 1, sizeof *entries->items);
    entries->items[entries->count] =
        (struct public_entry){ .id = exposure_id(e), .text = xstrdup(escape_like_go(b.p)) };
    buf_free(&b);
    return &entries->items[entries->count++];
}

static const char *qualified(const char *scope, const char *name)
{
    return scratch_printf("%s:%s", scope, name);
}

static const char *ip_of(const cJSON *balancer)
{
    return json_text(balancer, "ip");
}

static const char *hostname_or_ip_of(const cJSON *balancer)
{
    return json_filled(balancer, "hostname") ? json_text(balancer, "hostname") : ip_of(balancer);
}

static const cJSON *balancers_of(const cJSON *json)
{
    return json_array(json_at(json, "status.loadBalancer"), "ingress");
}

struct public_entries entries_of_service(const struct service *service, const char *all_nodes_ip)
{
    const cJSON *json = service_json(service), *spec = json_get(json, "spec");
    const cJSON *ports = json_array(spec, "ports"), *port;
    const char *type = service->terminating ? NULL : json_string(spec, "type");
    struct exposure e = { .service = qualified(service->namespace, service->name),
                          .all_nodes = text_equal(type, "NodePort") };
    struct public_entries entries = { 0 };

    if (e.all_nodes)
        e.addresses = (struct address_texts){ &all_nodes_ip, all_nodes_ip != NULL };
    else if (text_equal(type, "LoadBalancer"))
        e.addresses = addresses_of(balancers_of(json), hostname_or_ip_of);
    if (!e.all_nodes && e.addresses.count == 0)
        return entries;
    cJSON_ArrayForEach(port, ports) {
        e.port = json_int(port, e.all_nodes ? "nodePort" : "port", 0);
        e.protocol = json_filled(port, "protocol") ? json_text(port, "protocol") : "TCP";
        if (e.port)
            add(&entries, &e);
    }
    return entries;
}

static bool has_certificate(const cJSON *spec, const char *host)
{
    const cJSON *certificates = json_array(spec, "tls"), *certificate, *name;

    cJSON_ArrayForEach(certificate, certificates) {
        const cJSON *names = json_array(certificate, "hosts");

        cJSON_ArrayForEach(name, names)
            if (text_equal(cJSON_GetStringValue(name), host))
                return true;
    }
    return false;
}

static void add_paths(struct public_entries *entries, struct exposure e, const char *namespace,
                      const cJSON *paths, bool secure)
{
    const cJSON *path;

    cJSON_ArrayForEach(path, paths) {
        const char *backend = json_filled(json_at(path, "backend.service"), "name");

        if (!backend)
            continue;
        e.service = qualified(namespace, backend);
        e.path = json_string(path, "path");
        for (int tls = 0; tls <= 1; tls++) {
            e.port = tls ? HTTPS_PORT : HTTP_PORT;
            e.protocol = tls ? "HTTPS" : "HTTP";
            if (!*e.hostname || tls == secure)
                add(entries, &e)->backend = hash_text(0, backend);
        }
    }
}

struct public_entries entries_of_ingress(const struct identity *id, const cJSON *json,
                                         const char *skipped_host)
{
    const cJSON *spec = json_get(json, "spec"), *rules = json_array(spec, "rules"), *rule;
    struct exposure e = { .addresses = addresses_of(balancers_of(json), ip_of),
                          .ingress = qualified(id->namespace, id->name) };
    struct public_entries entries = { 0 };

    cJSON_ArrayForEach(rule, rules) {
        e.hostname = json_text(rule, "host");
        if (e.addresses.count > 0 && !(*e.hostname && text_equal(e.hostname, skipped_host)))
            add_paths(&entries, e, id->namespace, json_array(json_get(rule, "http"), "paths"),
                      has_certificate(spec, e.hostname));
    }
    return entries;
}

static bool is_host_port(const struct pod_port *port)
{
    return port->host_port && !port->sidecar;
}

bool pod_has_host_ports(const struct pod *pod)
{
    if (!pod || pod->terminating || pod->phase != POD_RUNNING)
        return false;
    for (size_t i = 0; i < pod->ports->count; i++)
        if (is_host_port(&pod->ports->items[i]))
            return true;
    return false;
}

struct public_entries entries_of_pod(const struct pod *pod, const char *cluster,
                                     const char *node_ip)
{
    struct public_entries entries = { 0 };

    for (size_t i = 0; i < pod->ports->count; i++) {
        const struct pod_port *port = &pod->ports->items[i];
        const char *address = port->host_ip ? port->host_ip : node_ip;

        if (is_host_port(port))
            add(&entries, &(struct exposure){ .node = qualified(cluster, pod->node),
                                              .addresses = { &address, 1 },
                                              .port = port->host_port,
                                              .protocol = port->protocol,
                                              .pod = qualified(pod->namespace, pod->name) });
    }
    return entries;
}

bool entries_equal(struct public_entries a, struct public_entries b)
{
    for (size_t i = 0; i < a.count && i < b.count; i++)
        if (strcmp(a.items[i].text, b.items[i].text) != 0)
            return false;
    return a.count == b.count;
}

void entries_free(struct public_entries *entries)
{
    for (size_t i = 0; i < entries->count; i++)
        free(entries->items[i].text);
    free(entries->items);
    *entries = (struct public_entries){ 0 };
}

static const char *text_of(const cJSON *value)
{
    return cJSON_IsString(value) ? value->valuestring : "";
}

static uint64_t published_id(const cJSON *json)
{
    return exposure_id(
        &(struct exposure){ .node = json_string(json, "nodeName"),
                            .addresses = addresses_of(json_array(json, "addresses"), text_of),
                            .port = json_int(json, "port", 0),
                            .protocol = json_string(json, "protocol"),
                            .service = json_string(json, "serviceName"),
                            .pod = json_string(json, "podName"),
                            .ingress = json_string(json, "ingressName"),
                            .hostname = json_string(json, "hostname"),
                            .path = json_string(json, "path") });
}

static int ascending(const void *left, const void *right)
{
    const uint64_t *a = left, *b = right;

    return (*a > *b) - (*a < *b);
}

uint64_t entry_set_of(const char *annotation)
{
    const cJSON *list = annotation ? json_parse(span_of(annotation), NULL) : NULL, *item;
    uint64_t *ids, sum = 0;
    size_t count = 0;

    if (!cJSON_IsArray(list) || json_is_empty(list))
        return 0;
    ids = scratch_array((size_t)cJSON_GetArraySize(list), sizeof *ids);
    cJSON_ArrayForEach(item, list) {
        if (!cJSON_IsObject(item))
            return 0;
        ids[count++] = published_id(item);
    }
    qsort(ids, count, sizeof *ids, ascending);
    for (size_t i = 0; i < count; i++)
        sum += i == 0 || ids[i] != ids[i - 1] ? ids[i] : 0;
    return sum;
}
