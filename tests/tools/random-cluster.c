/* Prints the life of a random cluster of awkward Services, pods and Nodes as watch events. The same
 * options give the same bytes. Every object is one that an API server accepts. */
#include <stdio.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/opts.h"
#include "json/json.h"

enum { NODES = 6, APPS = 3, MOST_SERVICES = 200, MOST_PODS = 5000 };
enum sort { NODE, SERVICE, POD, ENDPOINTS };

/* An object is a pure function of its slot: each trait is drawn from one of the genes. Those of
 * gene 0 are what the server lets nobody change. */
enum { GENES = 6 };

struct slot {
    enum sort sort;
    unsigned index;
    bool exists, terminating;
    uint64_t genes[GENES];
    int64_t born_ms, ready_ms;
};

static int64_t seed, changes, skip, service_count, pod_count;
static const char *namespace;
static bool with_endpoints, with_auto;

static const struct opt options[] = {
    { "seed", "N", "picks the cluster", "1", .number = &seed, .max = INT32_MAX },
    { "changes", "N", "after the first objects", "0", .number = &changes, .max = INT32_MAX },
    { "from", "N", "print only change N and later ones", "0", .number = &skip, .max = INT32_MAX },
    { "services", "N", "at most", "12", .number = &service_count, .min = 1, .max = MOST_SERVICES },
    { "pods", "N", "at most", "60", .number = &pod_count, .min = 1, .max = MOST_PODS },
    { "namespace", "NAME", "also the start of the Nodes' names", "default", .text = &namespace },
    { "endpoints", NULL, "add hand-made Endpoints", .flag = &with_endpoints },
    { "auto-hints", NULL, "most Services ask for Auto hints", .flag = &with_auto },
    { 0 }
};

static struct slot nodes[NODES], services[MOST_SERVICES], endpoints[MOST_SERVICES], pods[MOST_PODS];
static int64_t step, now_ms = 1700000000000;

static uint64_t next_random(void)
{
    static uint64_t drawn;

    return hash_number(hash_number(0, (uint64_t)seed), ++drawn);
}

static unsigned draw(uint64_t gene, const char *trait, unsigned choices)
{
    return (unsigned)(hash_text(gene, trait) % choices);
}

static bool one_in(uint64_t gene, const char *trait, unsigned odds)
{
    return draw(gene, trait, odds) == 0;
}

#define PICK(gene, trait, ...)                                                                     \
    ((const char *[]){                                                                             \
        __VA_ARGS__ })[draw(gene, trait, (unsigned)COUNT_OF(((const char *[]){ __VA_ARGS__ })))]

static const char *node_name(unsigned index)
{
    return scratch_printf("%s-node-%u", namespace, index);
}

static const char *service_name(unsigned index)
{
    return scratch_printf(index == 3 ? "s%u-%060d" : "s%u", index, 0);
}

/* Leaves the metadata open. */
static void put_head(struct buf *b, const struct slot *slot, const char *kind, const char *name)
{
    json_put_string(b, "apiVersion", "v1");
    json_put_string(b, "kind", kind);
    json_open(b, "metadata", '{');
    json_put_string(b, "name", name);
    json_put_string(b, "namespace", slot->sort == NODE ? NULL : namespace);
    json_put_string(b, "uid", scratch_printf("uid-%08x", (unsigned)slot->genes[0]));
    json_put_string(b, "creationTimestamp", time_format(slot->born_ms));
    json_put_string(b, "deletionTimestamp", slot->terminating ? time_format(slot->born_ms) : NULL);
}

static void put_node(struct buf *b, const struct slot *slot)
{
    const uint64_t *g = slot->genes;

    put_head(b, slot, "Node", node_name(slot->index));
    json_open(b, "labels", '{');
    if (!one_in(g[1], "zoneless", with_auto ? 30 : 5))
        json_put_string(b, "topology.kubernetes.io/zone",
                        PICK(g[1], "zone", "zone-a", "zone-b", "zone-c"));
    json_put_string(b, "failure-domain.beta.kubernetes.io/zone", "old");
    json_put_string(b, "node-role.kubernetes.io/control-plane", one_in(g[2], "cp", 9) ? "" : NULL);
    buf_printf(b, "}},\"status\":{\"allocatable\":{\"cpu\":\"%s\"}",
               PICK(g[3], "cpu", "4", "4", "3920m", "2", "7500m"));
    buf_printf(b, ",\"conditions\":[{\"type\":\"Ready\",\"status\":\"%s\"}]}",
               one_in(g[4], "down", 7) ? "Unknown" : "True");
}

static void put_service_ports(struct buf *b, uint64_t gene, bool may_have_none)
{
    static const char *const ports[] = {
        "{\"name\":\"http\",\"port\":80,\"targetPort\":\"web\"}",
        "{\"name\":\"https\",\"port\":443,\"targetPort\":\"https\",\"appProtocol\":\"https\"}",
        "{\"name\":\"dns\",\"port\":53,\"protocol\":\"UDP\",\"targetPort\":\"dns\"}",
        "{\"name\":\"a-name-longer-than-fifteen\",\"port\":9090}",
        "{\"name\":\"sctp\",\"port\":9090,\"protocol\":\"SCTP\",\"targetPort\":7000}",
    };
    const unsigned first = draw(gene, "first", COUNT_OF(ports));
    const unsigned count = draw(gene, "count", 4);

    json_open(b, "ports", '[');
    for (unsigned i = 0; i < count; i++)
        json_add_raw(b, span_of(ports[(first + 2 * i) % COUNT_OF(ports)]));
    if (count == 0 && !may_have_none)
        buf_printf(b, "{\"port\":80,\"targetPort\":%s}", PICK(gene, "to", "8080", "\"web\""));
    json_close(b, ']');
}

static bool has_selector(const struct slot *service)
{
    return !one_in(service->genes[1], "selectorless", with_endpoints ? 3 : 8);
}

static void put_addressing(struct buf *b, const struct slot *slot, bool headless)
{
    const bool v6 = one_in(slot->genes[0], "v6", 4), dual = one_in(slot->genes[3], "dual", 3);

    if (one_in(slot->genes[3], "external", 10)) {
        buf_add(b, ",\"type\":\"ExternalName\",\"externalName\":\"example.org\"");
        return;
    }
    json_put_string(b, "clusterIP", headless ? "None" : v6 ? "fd00:96::9" : "10.96.0.9");
    json_put_string(b, "ipFamilyPolicy", dual ? "RequireDualStack" : "SingleStack");
    json_open(b, "ipFamilies", '[');
    json_add_string(b, v6 ? "IPv6" : "IPv4");
    if (dual)
        json_add_string(b, v6 ? "IPv4" : "IPv6");
    json_close(b, ']');
}

static void put_service(struct buf *b, const struct slot *slot)
{
    const uint64_t *g = slot->genes;
    const bool headless = one_in(g[0], "headless", 4);

    put_head(b, slot, "Service", service_name(slot->index));
    json_open(b, "labels", '{');
    json_put_string(b, "team", PICK(g[4], "team", NULL, "red", ""));
    json_put_string(b,
                    PICK(g[4], "key", "tier", "tier", "service.kubernetes.io/service-proxy-name",
                         "kubernetes.io/service-name", "service.kubernetes.io/headless"),
                    PICK(g[4], "value", NULL, "other"));
    buf_add(b, "},\"annotations\":{");
    json_put_string(b, "service.kubernetes.io/topology-mode",
                    with_auto ? PICK(g[5], "mode", "Auto", "Auto", "auto", NULL)
                              : PICK(g[5], "mode", NULL, "Disabled", "AUTO"));
    buf_add(b, "}},\"spec\":{");
    if (has_selector(slot))
        buf_printf(b, "\"selector\":{\"app\":\"app-%u\"%s}", draw(g[1], "app", APPS + 1),
                   one_in(g[1], "narrow", 4) ? ",\"track\":\"stable\"" : "");
    put_service_ports(b, g[2], headless);
    put_addressing(b, slot, headless);
    json_put_bool(b, "publishNotReadyAddresses", one_in(g[5], "publish", 4));
    json_put_string(
        b, "trafficDistribution",
        PICK(g[5], "traffic", NULL, NULL, NULL, "PreferClose", "PreferSameZone", "PreferSameNode"));
    json_close(b, '}');
}

/* Few enough that some pods share one. */
static const char *address(uint64_t gene, bool v6)
{
    const unsigned n = 1 + draw(gene, "host", 4 * (unsigned)pod_count);

    if (v6)
        return scratch_printf(one_in(gene, "odd", 8) ? "2001:0DB8:0::%X" : "2001:db8::%x", n);
    if (one_in(gene, "mapped", 20))
        return scratch_printf("::ffff:198.19.%u.%u", n / 250, n % 250 + 1);
    return scratch_printf(one_in(gene, "odd", 10) ? "198.019.%03u.%03u" : "198.19.%u.%u", n / 250,
                          n % 250 + 1);
}

static const char *phase_of(const struct slot *pod)
{
    return one_in(pod->genes[4], "odd", 6)
               ? PICK(pod->genes[4], "phase", "Pending", "Succeeded", "Failed", "Unknown")
               : "Running";
}

static void put_pod_status(struct buf *b, const struct slot *slot)
{
    const uint64_t *g = slot->genes;
    const char *families = PICK(g[3], "families", "4", "4", "46", "46", "46", "64", "6", "");
    const char *ready = PICK(g[2], "ready", "True", "True", "True", "True", "False", "Unknown", 0);

    json_open(b, "status", '{');
    json_put_string(b, "phase", phase_of(slot));
    json_put_string(b, "podIP", *families ? address(g[3], *families == '6') : NULL);
    json_open(b, "podIPs", '[');
    for (; *families; families++)
        json_add_raw(b,
                     span_of(scratch_printf("{\"ip\":\"%s\"}", address(g[3], *families == '6'))));
    buf_add(b, "],\"conditions\":[{\"type\":\"ContainersReady\",\"status\":\"True\"}");
    if (ready)
        buf_printf(b, ",{\"type\":\"Ready\",\"status\":\"%s\",\"lastTransitionTime\":\"%s\"}",
                   ready, time_format(slot->ready_ms));
    buf_add(b, "]}");
}

static bool is_scheduled(const struct slot *pod)
{
    /* An address with no Node makes the server refuse upstream's whole Endpoints object. */
    return with_endpoints || !one_in(pod->genes[0], "unscheduled", with_auto ? 100 : 20);
}

static void put_pod_spec(struct buf *b, const struct slot *slot)
{
    const uint64_t gene = slot->genes[0];

    json_open(b, "spec", '{');
    json_put_string(b, "nodeName", is_scheduled(slot) ? node_name(draw(gene, "node", NODES)) : 0);
    json_put_string(b, "hostname", PICK(gene, "hostname", NULL, "alpha", "beta"));
    json_put_string(b, "subdomain", service_name(draw(gene, "subdomain", (unsigned)service_count)));
    buf_printf(b, ",\"containers\":[{\"name\":\"main\",\"image\":\"example\",\"ports\":[%s]}]",
               PICK(gene, "ports", "", "{\"name\":\"web\",\"containerPort\":8080}",
                    "{\"name\":\"web\",\"containerPort\":8080},{\"name\":\"dns\","
                    "\"containerPort\":5353,\"protocol\":\"UDP\"}",
                    "{\"name\":\"web\",\"containerPort\":8081},{\"name\":\"dns\","
                    "\"containerPort\":5353},{\"name\":\"https\",\"containerPort\":8443}"));
    if (one_in(gene, "init", 2))
        buf_printf(b,
                   ",\"initContainers\":[{\"name\":\"proxy\",\"image\":\"example\",\"ports\":[{"
                   "\"name\":\"https\",\"containerPort\":9443}]%s}]",
                   one_in(gene, "plain", 3) ? "" : ",\"restartPolicy\":\"Always\"");
    json_close(b, '}');
}

static void put_pod(struct buf *b, const struct slot *slot)
{
    const uint64_t *g = slot->genes;

    put_head(b, slot, "Pod", scratch_printf("p%u", slot->index));
    buf_printf(b, ",\"labels\":{\"app\":\"app-%u\"", draw(g[1], "app", APPS));
    json_put_string(b, "track", PICK(g[1], "track", "stable", "stable", "canary", NULL));
    json_put_string(b, "unused", PICK(g[5], "unused", "x", "y", NULL));
    buf_add(b, "}}");
    put_pod_spec(b, slot);
    put_pod_status(b, slot);
}

static void put_addresses(struct buf *b, const char *key, uint64_t gene, unsigned count)
{
    json_open(b, key, '[');
    for (unsigned i = 0; i < count; i++) {
        const uint64_t host = hash_number(0, draw(hash_number(gene, i), key, 8));

        json_open(b, NULL, '{');
        json_put_string(b, "ip", address(host, one_in(host, "v6", 3)));
        json_put_string(b, "hostname", PICK(host, "hostname", NULL, "alpha"));
        json_put_string(b, "nodeName", PICK(host, "node", NULL, "elsewhere"));
        if (one_in(host, "target", 2))
            buf_printf(b, ",\"targetRef\":{\"kind\":\"Pod\",\"name\":\"m%u\",\"uid\":\"u%u\"}",
                       draw(host, "name", 99), draw(host, "name", 99));
        json_close(b, '}');
    }
    json_close(b, ']');
}

static void put_endpoints(struct buf *b, const struct slot *slot)
{
    const uint64_t *g = slot->genes;

    put_head(b, slot, "Endpoints", service_name(slot->index));
    json_open(b, "labels", '{');
    json_put_string(b, "team", PICK(g[4], "team", NULL, "blue"));
    json_put_string(b, "endpointslice.kubernetes.io/skip-mirror",
                    PICK(g[4], "skip", NULL, NULL, NULL, NULL, "True", "true"));
    buf_add(b, "},\"annotations\":{");
    json_put_string(b, "note", PICK(g[5], "note", NULL, "one", "two"));
    buf_add(b, "}},\"subsets\":[");
    for (unsigned i = 1; i <= draw(g[1], "subsets", 4); i++) {
        json_open(b, NULL, '{');
        put_addresses(b, "addresses", g[i], 1 + draw(g[i], "ready", 4));
        put_addresses(b, "notReadyAddresses", g[i], draw(g[i], "unready", 3));
        buf_printf(b, ",\"ports\":[{\"name\":\"p%u\",\"port\":%u}%s]}", i, 80 + i,
                   PICK(g[i], "more", "", ",{\"name\":\"dns\",\"port\":53,\"protocol\":\"UDP\"}"));
    }
    json_close(b, ']');
}

static void print(const char *type, const struct slot *slot)
{
    static void (*const put[])(struct buf *, const struct slot *) = {
        [NODE] = put_node, [SERVICE] = put_service, [POD] = put_pod, [ENDPOINTS] = put_endpoints
    };
    const struct scratch_mark mark = scratch_mark();
    struct buf b = { 0 };

    buf_printf(&b, "{\"type\":\"%s\",\"object\":{", type);
    put[slot->sort](&b, slot);
    if (step >= skip)
        printf("%s}}\n", b.p);
    buf_free(&b);
    scratch_release(mark);
}

static void create(struct slot *slot)
{
    /* The Endpoints of a Service with a selector are a controller's to write. */
    if (slot->sort == ENDPOINTS && services[slot->index].exists &&
        has_selector(&services[slot->index]))
        return;
    for (size_t i = 0; i < GENES; i++)
        slot->genes[i] = next_random();
    slot->exists = true;
    slot->terminating = false;
    slot->born_ms = slot->ready_ms = now_ms;
    print("ADDED", slot);
}

static void destroy(struct slot *slot)
{
    if (slot->exists)
        print("DELETED", slot);
    slot->exists = false;
}

/* The server gives no grace to a pod that has finished or has no Node. */
static bool can_terminate(const struct slot *slot)
{
    return slot->sort == POD && is_scheduled(slot) && strcmp(phase_of(slot), "Running") == 0;
}

static void mutate(struct slot *slot, uint64_t dice)
{
    const unsigned gene = 1 + draw(dice, "gene", GENES - 1);

    if (one_in(dice, "terminate", 8) && can_terminate(slot) && !slot->terminating)
        slot->terminating = true;
    else
        slot->genes[gene] = next_random();
    if (gene == 2)
        slot->ready_ms = now_ms;
    print("MODIFIED", slot);
}

static struct slot *any_slot(uint64_t dice)
{
    const unsigned share = draw(dice, "sort", 100);

    if (share < 8)
        return &nodes[draw(dice, "index", NODES)];
    if (share < 33)
        return &services[draw(dice, "index", (unsigned)service_count)];
    if (share < 55 && with_endpoints)
        return &endpoints[draw(dice, "index", (unsigned)service_count)];
    return &pods[draw(dice, "index", (unsigned)pod_count)];
}

static void change(uint64_t dice)
{
    struct slot *slot = any_slot(dice);

    if (!slot->exists) {
        create(slot);
    } else if (one_in(dice, "delete", slot->terminating ? 2 : 6)) {
        destroy(slot);
        if (one_in(dice, "again", 2))
            create(slot);
    } else {
        mutate(slot, dice);
    }
    if (slot->sort == SERVICE && slot->exists && has_selector(slot))
        destroy(&endpoints[slot->index]);
}

static void populate(struct slot *slots, int64_t count, enum sort sort)
{
    for (unsigned i = 0; i < count; i++) {
        slots[i] = (struct slot){ .sort = sort, .index = i };
        create(&slots[i]);
    }
}

int main(int argc, char **argv)
{
    opts_parse(
        &(struct program){ "random-cluster", "[OPTION]...",
                           "Prints a random cluster and its changes, as watch events.",
                           "random-cluster --seed 7 --changes 300 | play-events",
                           .groups = (const struct opt_group[]){ { "Options", options }, { 0 } } },
        argc, argv);
    populate(nodes, NODES, NODE);
    populate(services, service_count, SERVICE);
    populate(pods, pod_count, POD);
    populate(endpoints, with_endpoints ? service_count : 0, ENDPOINTS);
    for (step = 1; step <= changes; step++) {
        now_ms += 1000;
        change(next_random());
    }
    return fflush(stdout) == 0 ? EXIT_DONE : EXIT_TEMPORARY;
}
