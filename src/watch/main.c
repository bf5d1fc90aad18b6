#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/mem.h"
#include "base/version.h"
#include "client/client.h"
#include "k8s/validate.h"
#include "stage/loop.h"
#include "stage/stage.h"
#include "watch/lookup.h"
#include "watch/reflector.h"

enum { HEARTBEAT_MS = 5000, OTHER_DESCRIPTORS = 24 };

/* What the targets job reads, so that the pipeline works with no arguments. */
static const char *const default_resources[] = { "services", "pods", "endpointslices", "endpoints",
                                                 "memory" };

static struct watch_settings settings;
static struct watch_scope scope;
static bool all_namespaces, print_namespace;
static const char *detail_name, *memory_namespace;
static struct resources resources;
static struct timer heartbeat;

static const struct opt options[] = {
    { "namespace", "NAME,...", "watch only these namespaces, not all", .letter = 'n',
      .common = true, .text = &scope.namespaces },
    { "all-namespaces", NULL, "watch all namespaces, whatever --namespace says", .letter = 'A',
      .flag = &all_namespaces },
    { "once", NULL, "list, and stop", .common = true, .flag = &settings.once },
    { "page-size", "N", "objects to ask for at a time", "500", .number = &settings.page_size,
      .min = 1, .max = 100000 },
    { "relist-every", "DURATION", "list again this often; 0 for never", "1h",
      .duration_ms = &settings.relist_ms, .max = 30LL * 86400000 },
    { "detail", "LEVEL", "\"reasons\" adds what kubectl why reads in a recording", "plain",
      .text = &detail_name },
    { 0 }
};

static const struct opt targets_options[] = {
    { "memory-namespace", "NAME", "where the Leases that hold endpipe's memory are",
      .text = &memory_namespace },
    { "max-watches", "N", "start no watch on demand while this many are running", "1500",
      .number = &settings.max_watches, .min = 1, .max = 1000000 },
    { 0 }
};

static const struct opt standalone_options[] = {
    { "selector", "SELECTOR", "watch only objects with these labels", .letter = 'l',
      .text = &scope.selector },
    { "field-selector", "SELECTOR", "watch only objects with these fields",
      .text = &scope.field_selector },
    { "raw", NULL, "print every field, secrets included", .flag = &settings.raw },
    { "print-namespace", NULL, "print the namespace that kubectl would use, and stop",
      .flag = &print_namespace },
    { 0 }
};

static const struct opt_group groups[] = { { "Watching", options },
                                           { "Watching", targets_options, "targets" },
                                           { "Outside a pipeline", standalone_options,
                                             "standalone" },
                                           { "The cluster", client_options },
                                           { 0 } };

static const struct program program = {
    .name = "k8s-watch",
    .usage = "[OPTION]... [RESOURCE]...",
    .about = "Lists and watches Kubernetes objects, and prints one JSON record a line.\n\n"
             "A RESOURCE is named as for kubectl (pods, svc, widgets.example.com), or as\n"
             "GROUP/VERSION/RESOURCE. To limit it alone, end it with\n"
             "?namespace=NAME&selector=SELECTOR&field-selector=SELECTOR.\n"
             "pods?on-demand and nodes?on-demand are watched only where a Service needs them.\n"
             "memory stands for the Leases in which endpipe remembers primaries and settings.\n"
             "The default is: services pods endpointslices endpoints memory.",
    .example = "k8s-watch services pods nodes endpointslices | ep-compute slices",
    .groups = groups,
};

static void add_resource(const char *argument)
{
    struct error err;

    if (!resources_add(&resources, argument, scope, &err))
        diag_die(EXIT_CONFIG, "%s", err.text);
}

static enum detail read_detail(void)
{
    if (strcmp(detail_name, "plain") == 0)
        return DETAIL_PLAIN;
    if (strcmp(detail_name, "reasons") != 0)
        diag_die(EXIT_CONFIG, "--detail: \"%s\" is neither plain nor reasons", detail_name);
    return DETAIL_REASONS;
}

static bool is_given(const char *text)
{
    return text && *text;
}

/* Replicas that share a Lease must share their memory too, wherever each of them runs. */
static const char *own_namespace(void)
{
    const char *lease = getenv("ENDPIPE_LEASE");

    if (is_given(memory_namespace))
        return memory_namespace;
    if (lease && *lease != '/' && strchr(lease, '/'))
        return scratch_copy(lease, strcspn(lease, "/"));
    return client_namespace();
}

static void put_start(struct buf *out)
{
    record_open_now(out, RECORD_START);
    json_put_int(out, "version", FORMAT_VERSION);
    if (settings.once)
        json_put_bool(out, "once", true);
    /* In a pipeline these options can arrive as ENDPIPE_* variables. ep-compute must know, or it
     * would treat the hidden objects as deleted. */
    if (is_given(scope.selector) || is_given(scope.field_selector))
        json_put_bool(out, "filtered", true);
    json_open(out, "resources", '[');
    for (size_t i = 0; i < resources.count; i++) {
        json_open(out, NULL, '{');
        resource_put(&resources.items[i], out);
        if (resources.items[i].need == NEED_ON_DEMAND)
            json_put_bool(out, "onDemand", true);
        json_close(out, '}');
    }
    json_close(out, ']');
    record_close(out);
}

static void beat(struct timer *timer)
{
    record_open_now(stage_out(), RECORD_HEARTBEAT);
    json_put_string(stage_out(), "stage", program.name);
    json_put_int(stage_out(), "silentMs", reflectors_silent_ms());
    record_close(stage_out());
    timer_start(timer, HEARTBEAT_MS);
}

static void check_demand_can_arise(void)
{
    bool services = false;

    for (size_t i = 0; i < resources.count; i++)
        services |= resources.items[i].kind == KIND_SERVICE;
    if (resources_have_demand(&resources) && !services)
        diag_die(EXIT_CONFIG, "the demand for a watch comes from Services: watch services too");
}

/* Each watch takes a connection. An eighth of the descriptors is left for listings beside them. */
static void limit_watches(void)
{
    static char shortage[128];
    struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
    rlim_t usable;

    getrlimit(RLIMIT_NOFILE, &limit);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }) == 0)
        limit.rlim_cur = limit.rlim_max;
    usable = limit.rlim_cur - limit.rlim_cur / 8;
    usable = usable > OTHER_DESCRIPTORS ? usable - OTHER_DESCRIPTORS : 0;
    if (usable < (rlim_t)settings.max_watches) {
        settings.max_watches = (int64_t)usable;
        snprintf(shortage, sizeof shortage, "its limit of %ju open files allows no more watches",
                 (uintmax_t)limit.rlim_cur);
    } else {
        snprintf(shortage, sizeof shortage, "it runs as many as --max-watches allows, %" PRId64,
                 settings.max_watches);
    }
    settings.shortage = shortage;
}

static void begin(void)
{
    limit_watches();
    check_demand_can_arise();
    resources_drop_repeats(&resources);
    put_start(stage_out());
    reflectors_start(&resources, &settings);
    timer_init(&heartbeat, beat);
    timer_start(&heartbeat, HEARTBEAT_MS);
}

int main(int argc, char **argv)
{
    struct operands operands;

    stage_init(STAGE_FEEDS_ANOTHER);
    operands = opts_parse(&program, argc, argv);
    if (all_namespaces)
        scope.namespaces = NULL;
    for (size_t i = 0; i < operands.count; i++)
        add_resource(operands.items[i]);
    for (size_t i = 0; operands.count == 0 && i < COUNT_OF(default_resources); i++)
        add_resource(default_resources[i]);
    settings.detail = read_detail();
    if (is_given(memory_namespace) && !dns_label_valid(memory_namespace))
        diag_die(EXIT_CONFIG, "--memory-namespace: \"%s\" cannot be the name of a namespace",
                 memory_namespace);
    client_init();
    resources_place_memory(&resources, own_namespace());
    if (print_namespace) {
        puts(client_namespace());
        return EXIT_DONE;
    }
    lookup_start(&resources, settings.once, begin);
    loop_run(&(struct loop_handlers){ 0 });
}
