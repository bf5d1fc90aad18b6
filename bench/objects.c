/* Prints a cluster of ordinary bulk: as manifests to load into a server, or as the stream that
 * k8s-watch would print of it. */
#include <stdio.h>

#include "base/mem.h"
#include "base/opts.h"
#include "k8s/fields.h"
#include "stream/record.h"
#include "json/filter.h"

static int64_t pods, services, nodes, namespaces, changes;
static bool as_stream, workloads, checked;

static const struct opt options[] = {
    { "pods", "N", "pods", "2000", .number = &pods, .max = 1000000 },
    { "services", "N", "Services, which share the pods", "100", .number = &services, .min = 1,
      .max = 100000 },
    { "nodes", "N", "Nodes", "100", .number = &nodes, .min = 1, .max = 50000 },
    { "namespaces", "N", "namespaces, which share the Services", "2", .number = &namespaces,
      .min = 1, .max = 10000 },
    { "workloads", NULL, "a Deployment for each Service, and NodePorts", .flag = &workloads },
    { "checked", NULL, "Services that are checked, with a set-based selector", .flag = &checked },
    { "stream", NULL, "print records, not manifests", .flag = &as_stream },
    { "changes", "N", "changes of readiness after the stream's listing", "0", .number = &changes,
      .max = 10000000 },
    { 0 }
};

#define STAMP "\"2026-01-01T00:00:00Z\""

static struct buf object;
static int version;

static void open_object(enum kind kind, int namespace, const char *name)
{
    buf_printf(&object, "{\"apiVersion\":\"%s\",\"kind\":\"%s\",\"metadata\":{\"name\":\"%s\"",
               kinds[kind].api_version, kinds[kind].name, name);
    if (kinds[kind].namespaced)
        buf_printf(&object, ",\"namespace\":\"bench-%d\"", namespace);
    if (as_stream)
        buf_printf(
            &object, ",\"uid\":\"%036d\",\"resourceVersion\":\"%d\",\"creationTimestamp\":" STAMP,
            (int)strtol(strrchr(name, '-') + 1, NULL, 10) * KIND_COUNT + (int)kind, ++version);
}

static void print_object(enum record_type type, enum kind kind)
{
    static struct buf line;
    struct scan s = scan_on(buf_span(&object));

    buf_cut(&line, 0);
    if (as_stream) {
        record_open(&line, type);
        buf_add(&line, ",\"time\":" STAMP ",\"trimmed\":true,\"object\":");
        filter_object(
            &s, &(struct filter){ kinds[kind].api_version, kinds[kind].name, fields_of(kind) },
            &line);
        record_close(&line);
    } else {
        buf_printf(&line, "%s\n", object.p);
    }
    fputs(line.p, stdout);
    buf_cut(&object, 0);
}

static const char *address_of(int second_byte, int index)
{
    return scratch_printf("10.%d.%d.%d", second_byte + index / 62500, index / 250 % 250,
                          index % 250 + 1);
}

static void print_node(int i)
{
    open_object(KIND_NODE, 0, scratch_printf("node-%d", i));
    buf_printf(&object,
               ",\"labels\":{\"kubernetes.io/hostname\":\"node-%d\",\"kubernetes.io/os\":\"linux\","
               "\"topology.kubernetes.io/zone\":\"zone-%d\"}},\"status\":{\"allocatable\":{\"cpu\":"
               "\"8\",\"memory\":\"32Gi\"},\"addresses\":[{\"type\":\"InternalIP\",\"address\":"
               "\"%s\"}],\"conditions\":[{\"type\":\"Ready\",\"status\":\"True\"}]}}",
               i, i % 3, address_of(0, i));
    print_object(RECORD_ADDED, KIND_NODE);
}

static void print_service(int i)
{
    open_object(KIND_SERVICE, (int)(i % namespaces), scratch_printf("app-%d", i));
    buf_printf(&object, ",\"labels\":{\"app\":\"app-%d\"}", i);
    if (checked)
        buf_printf(
            &object,
            ",\"annotations\":{\"endpoint-controller/enable\":\"true\","
            "\"endpoint-controller/selector\":\"tier,app in (app-%d,canary-%d)\"}},\"spec\":{",
            i, i);
    else
        buf_printf(&object, "},\"spec\":{\"selector\":{\"app\":\"app-%d\"},", i);
    buf_add(&object, "\"ipFamilies\":[\"IPv4\"],\"ports\":[{\"name\":\"http\",\"protocol\":\"TCP\","
                     "\"port\":80,\"targetPort\":\"http\"");
    if (workloads)
        buf_printf(&object, ",\"nodePort\":%d}],\"type\":\"NodePort\"}}", 30000 + i);
    else
        buf_add(&object, "}]}}");
    print_object(RECORD_ADDED, KIND_SERVICE);
}

static void print_deployment(int i)
{
    open_object(KIND_DEPLOYMENT, (int)(i % namespaces), scratch_printf("app-%d", i));
    buf_printf(&object,
               "},\"spec\":{\"selector\":{\"matchLabels\":{\"app\":\"app-%d\"}},\"template\":{"
               "\"metadata\":{\"labels\":{\"app\":\"app-%d\"}}}}}",
               i, i);
    print_object(RECORD_ADDED, KIND_DEPLOYMENT);
}

static void add_container(int app)
{
    buf_printf(&object,
               "{\"name\":\"main\",\"image\":\"registry.example/shop/app-%d:1.24.3\",\"args\":["
               "\"--listen=:8080\",\"--log-format=json\"],\"ports\":[{\"name\":\"http\","
               "\"containerPort\":8080,\"protocol\":\"TCP\"}],\"env\":[",
               app);
    for (int i = 0; i < 10; i++)
        buf_printf(&object, "%s{\"name\":\"APP_SETTING_%d\",\"value\":\"value-%d-of-app-%d\"}",
                   i ? "," : "", i, i, app);
    buf_add(&object, "],\"resources\":{\"requests\":{\"cpu\":\"100m\",\"memory\":\"128Mi\"},"
                     "\"limits\":{\"memory\":\"256Mi\"}},"
                     "\"readinessProbe\":{\"httpGet\":{\"path\":\"/ready\",\"port\":8080}},"
                     "\"livenessProbe\":{\"httpGet\":{\"path\":\"/live\",\"port\":8080}}}");
}

static void add_status(int i, bool ready)
{
    static const char *const conditions[] = { "Initialized", "Ready", "ContainersReady",
                                              "PodScheduled" };
    const char *address = address_of(128, i);

    buf_printf(&object,
               "\"status\":{\"phase\":\"Running\",\"podIP\":\"%s\",\"podIPs\":[{\"ip\":\"%s\"}],"
               "\"hostIP\":\"%s\",\"startTime\":" STAMP ",\"conditions\":[",
               address, address, address_of(0, (int)(i % nodes)));
    for (size_t c = 0; c < COUNT_OF(conditions); c++)
        buf_printf(&object,
                   "%s{\"type\":\"%s\",\"status\":\"%s\",\"lastTransitionTime\":" STAMP "}",
                   c ? "," : "", conditions[c], ready || c != 1 ? "True" : "False");
    buf_printf(&object,
               "],\"containerStatuses\":[{\"name\":\"main\",\"ready\":true,\"started\":true,"
               "\"restartCount\":0,\"image\":\"registry.example/shop/app:1.24.3\",\"imageID\":"
               "\"registry.example/shop/app@sha256:%064d\",\"containerID\":\"containerd://%064d\","
               "\"state\":{\"running\":{\"startedAt\":" STAMP "}}}]}",
               i, i);
}

static void print_pod(enum record_type type, int i, bool ready)
{
    const int app = (int)(i % services);

    open_object(KIND_POD, (int)(app % namespaces), scratch_printf("pod-%d", i));
    buf_printf(&object,
               ",\"labels\":{\"app\":\"app-%d\",\"pod-template-hash\":\"7d9f%06d\",\"tier\":"
               "\"backend\"},\"annotations\":{\"prometheus.io/scrape\":\"true\"}},\"spec\":{"
               "\"nodeName\":\"node-%d\",\"containers\":[",
               app, app, (int)(i % nodes));
    add_container(app);
    buf_add(&object, "]},");
    add_status(i, ready);
    buf_add(&object, "}");
    print_object(type, KIND_POD);
}

static void print_each(int64_t count, void (*print)(int index))
{
    for (int i = 0; i < count; i++) {
        const struct scratch_mark mark = scratch_mark();

        print(i);
        scratch_release(mark);
    }
}

static void print_new_pod(int i)
{
    print_pod(RECORD_ADDED, i, true);
}

/* Strides over the pods; each goes unready, and then ready again. */
static void print_change(int i)
{
    print_pod(RECORD_MODIFIED, (int)((int64_t)(i / 2) * 7919 % pods), i % 2);
}

int main(int argc, char **argv)
{
    opts_parse(
        &(struct program){ "bench-objects", "[OPTION]...", "Prints a cluster.",
                           "bench-objects --stream | ep-compute slices",
                           .groups = (const struct opt_group[]){ { "Options", options }, { 0 } } },
        argc, argv);
    if (as_stream)
        puts("{\"type\":\"START\",\"time\":" STAMP ",\"version\":1}");
    print_each(nodes, print_node);
    print_each(services, print_service);
    print_each(workloads ? services : 0, print_deployment);
    print_each(pods, print_new_pod);
    if (as_stream) {
        puts("{\"type\":\"SYNCED\",\"time\":" STAMP "}");
        print_each(changes, print_change);
        puts("{\"type\":\"END\",\"status\":0}");
    }
    return fflush(stdout) == 0 ? EXIT_DONE : EXIT_TEMPORARY;
}
