#include "cluster/pod.h"

#include "base/clock.h"
#include "cluster/pod_index.h"

static size_t count_ports(const cJSON *containers)
{
    const cJSON *container;
    size_t count = 0;

    cJSON_ArrayForEach(container, containers)
        count += (size_t)cJSON_GetArraySize(json_array(container, "ports"));
    return count;
}

/* Adds to set, whose texts are borrowed from the tree. */
static void read_ports(struct pod_ports *set, const cJSON *containers, bool sidecars)
{
    const cJSON *container, *json;

    cJSON_ArrayForEach(container, containers) {
        const cJSON *ports = json_array(container, "ports");

        if (sidecars && !text_equal(json_string(container, "restartPolicy"), "Always"))
            continue;
        cJSON_ArrayForEach(json, ports) {
            const char *protocol = json_filled(json, "protocol");
            const struct pod_port port = { .name = json_filled(json, "name"),
                                           .protocol = protocol ? protocol : "TCP",
                                           .host_ip = json_filled(json, "hostIP"),
                                           .number = (int32_t)json_int(json, "containerPort", 0),
                                           .host_port = (int32_t)json_int(json, "hostPort", 0),
                                           .sidecar = sidecars };
            const int32_t numbers[] = { port.number, port.host_port, port.sidecar };

            if (!port.name && !port.host_port)
                continue;
            set->items[set->count++] = port;
            set->hash = hash_bytes(hash_text(set->hash, port.name), numbers, sizeof numbers);
            set->hash = hash_text(hash_text(set->hash, port.protocol), port.host_ip);
        }
    }
}

static const char *keep_text(char **room, const char *text)
{
    const char *copy = *room;

    if (!text)
        return NULL;
    *room = stpcpy(*room, text) + 1;
    return copy;
}

static size_t text_size(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static struct pod_ports *copy_ports(const struct pod_ports *from)
{
    const size_t fixed = sizeof *from + from->count * sizeof from->items[0];
    size_t size = fixed;
    struct pod_ports *set;
    char *room;

    for (const struct pod_port *port = from->items; port < from->items + from->count; port++)
        size += text_size(port->name) + text_size(port->protocol) + text_size(port->host_ip);
    set = memcpy(xmalloc(size), from, fixed);
    room = (char *)set + fixed;
    for (struct pod_port *port = set->items; port < set->items + set->count; port++) {
        port->name = keep_text(&room, port->name);
        port->protocol = keep_text(&room, port->protocol);
        port->host_ip = keep_text(&room, port->host_ip);
    }
    return set;
}

static bool same_ports(const struct pod_ports *a, const struct pod_ports *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++) {
        const struct pod_port *x = &a->items[i], *y = &b->items[i];

        if (x->number != y->number || x->host_port != y->host_port || x->sidecar != y->sidecar ||
            !text_equal(x->name, y->name) || !text_equal(x->protocol, y->protocol) ||
            !text_equal(x->host_ip, y->host_ip))
            return false;
    }
    return a->count == b->count;
}

static struct pod_ports *hold_ports(struct pods *pods, const cJSON *spec)
{
    const cJSON *containers = json_array(spec, "containers");
    const cJSON *init = json_array(spec, "initContainers");
    const size_t most = count_ports(containers) + count_ports(init);
    struct pod_ports *read = scratch_array(1, sizeof *read + most * sizeof read->items[0]), *set;

    read_ports(read, containers, false);
    read_ports(read, init, true);
    for (;; read->hash++) { /* after a collision, the next free hash will do */
        HASH_FIND(hh, pods->port_sets, &read->hash, sizeof read->hash, set);
        if (!set || same_ports(set, read))
            break;
    }
    if (!set) {
        set = copy_ports(read);
        HASH_ADD(hh, pods->port_sets, hash, sizeof set->hash, set);
    }
    set->users++;
    return set;
}

static void add_ip(struct pod *pod, const char *text)
{
    struct ip addr;

    if (!ip_parse(text, &addr) || pod->families & FAMILY_BIT(addr.family))
        return;
    if (!pod->families)
        pod->first_family = addr.family;
    pod->families |= FAMILY_BIT(addr.family);
    pod->ips[addr.family] = addr;
}

static void read_status(struct pod *pod, const cJSON *status)
{
    const cJSON *ips = json_array(status, "podIPs"), *ready = object_ready_condition(status);
    const char *phase = json_text(status, "phase");
    const cJSON *item;

    if (strcmp(phase, "Succeeded") == 0 || strcmp(phase, "Failed") == 0)
        pod->phase = POD_FINISHED;
    else
        pod->phase = strcmp(phase, "Running") == 0 ? POD_RUNNING : POD_PENDING;
    cJSON_ArrayForEach(item, ips)
        add_ip(pod, json_text(item, "ip"));
    if (!pod->families) /* a server would have copied it to podIPs */
        add_ip(pod, json_text(status, "podIP"));
    pod->ready = text_equal(json_string(ready, "status"), "True");
    time_parse(json_text(ready, "lastTransitionTime"), &pod->ready_since_ms);
}

static uint64_t name_hash(const char *namespace, const char *name)
{
    return hash_text(hash_text(0, namespace), name);
}

/* The pod, its links and its texts are one allocation: there can be 150,000 of them. */
static struct pod *add_pod(struct pods *pods, const struct identity *id, const cJSON *json)
{
    const cJSON *metadata = json_get(json, "metadata"), *spec = json_get(json, "spec");
    const cJSON *labels = json_object(metadata, "labels");
    const char *hostname = json_text(spec, "hostname"), *subdomain = json_text(spec, "subdomain");
    const size_t links = POD_FIXED_LINKS + (size_t)cJSON_GetArraySize(labels);
    const size_t texts =
        text_size(id->name) + text_size(id->uid) + text_size(hostname) + text_size(subdomain);
    struct pod *pod = xcalloc(1, sizeof *pod + links * sizeof pod->links[0] + texts);
    char *room = (char *)&pod->links[links];

    pod->namespace = id->namespace;
    pod->name = keep_text(&room, id->name);
    pod->uid = keep_text(&room, id->uid);
    pod->node = json_text(spec, "nodeName");
    pod->hostname = keep_text(&room, hostname);
    pod->subdomain = keep_text(&room, subdomain);
    pod->ports = hold_ports(pods, spec);
    pod->terminating = json_get(metadata, "deletionTimestamp") != NULL;
    time_parse(json_text(metadata, "creationTimestamp"), &pod->created_ms);
    read_status(pod, json_get(json, "status"));
    pod_link(pods, pod, labels);
    hashset_add(&pods->by_name, name_hash(id->namespace, id->name), pod);
    return pod;
}

static struct pod *find(const struct pods *pods, const char *namespace, const char *name)
{
    const uint64_t hash = name_hash(namespace, name);
    struct pod *pod;

    for (size_t at = 0; (pod = hashset_find(&pods->by_name, hash, &at));)
        if (strcmp(pod->name, name) == 0 && strcmp(pod->namespace, namespace) == 0)
            break;
    return pod;
}

const struct pod *pods_find(const struct pods *pods, const char *namespace, const char *name)
{
    return find(pods, namespace, name);
}

struct pod *pods_update(struct pods *pods, const struct identity *id, const cJSON *json)
{
    struct pod *before = find(pods, id->namespace, id->name);

    if (before) {
        hashset_remove(&pods->by_name, name_hash(id->namespace, id->name), before);
        before->replaced = true;
    }
    pod_notify_subscribers(pods, before, json ? add_pod(pods, id, json) : NULL);
    return before;
}

void pods_discard(struct pods *pods, struct pod *pod)
{
    if (!pod)
        return;
    pod_unlink(pods, pod);
    if (--pod->ports->users == 0) {
        struct pod_ports *unused = pod->ports;

        HASH_DEL(pods->port_sets, unused);
        free(unused);
    }
    free(pod);
}

void pods_free(struct pods *pods)
{
    struct pod *pod;

    for (size_t at = 0; (pod = hashset_next(&pods->by_name, &at));)
        pods_discard(pods, pod);
    hashset_clear(&pods->by_name);
}
