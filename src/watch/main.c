#include <stdio.h>

#include "base/mem.h"
#include "base/version.h"
#include "client/client.h"
#include "stage/loop.h"
#include "stage/stage.h"
#include "watch/lookup.h"
#include "watch/reflector.h"

enum { HEARTBEAT_MS = 5000 };

/* What the targets job reads, so that the bare pipeline works as typed. */
static const char *const default_resources[] = { "services", "pods", "endpointslices",
                                                 "endpoints" };

static struct watch_settings settings;
static struct scope scope;
static bool all_namespaces, print_namespace;
static const char *detail_name;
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
             "The default is: services pods endpointslices endpoints.",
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

static void put_start(struct buf *out)
{
    record_open_now(out, RECORD_START);
    json_put_int(out, "version", FORMAT_VERSION);
    if (settings.once)
        json_put_bool(out, "once", true);
    /* These options reach us in every pipeline, whose jobs must not take part for whole. */
    if (is_given(scope.selector) || is_given(scope.field_selector))
        json_put_bool(out, "filtered", true);
    json_open(out, "resources", '[');
    for (size_t i = 0; i < resources.count; i++) {
        json_open(out, NULL, '{');
        resource_put(&resources.items[i], out);
        if (resources.items[i].on_demand)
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
    bool on_demand = false, services = false;

    for (size_t i = 0; i < resources.count; i++) {
        on_demand |= resources.items[i].on_demand;
        services |= resources.items[i].kind == KIND_SERVICE;
    }
    if (on_demand && !services)
        diag_die(EXIT_CONFIG, "the demand for a watch comes from Services: watch services too");
}

static void begin(void)
{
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
    client_init();
    if (print_namespace) {
        puts(client_namespace());
        return EXIT_DONE;
    }
    lookup_start(&resources, settings.once, begin);
    loop_run(&(struct loop_handlers){ 0 });
}
