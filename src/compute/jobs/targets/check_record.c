#include "compute/jobs/targets/check_record.h"

#include "check/spec.h"
#include "compute/jobs/targets/pod_services.h"

static struct buf *open_check(struct emitter *emitter, const char *action, const char *namespace,
                              const char *service)
{
    struct buf *out = emit_begin(emitter, RECORD_CHECK);

    json_put_string(out, "action", action);
    json_put_string(out, "namespace", namespace);
    json_put_string(out, "service", service);
    return out;
}

void check_put_rules(const struct job_context *context, const struct preset *preset,
                     const char *memory_namespace)
{
    struct buf *out = open_check(context->emitter, "rules", NULL, NULL);

    json_put_string(out, "manager", context->manager);
    json_put_int(out, "maxEndpoints", (int64_t)context->max_endpoints);
    json_put_string(out, "memoryNamespace", memory_namespace);
    if (preset) {
        json_put_string(out, "preset", "cosmos");
        json_put_int(out, "blockMiss", preset->block_miss);
    }
    emit_end(context->emitter);
}

void check_put_remove(struct emitter *emitter, const char *namespace, const char *service)
{
    open_check(emitter, "remove", namespace, service);
    emit_end(emitter);
}

static void put_problems(struct buf *out, const struct request *request)
{
    json_open(out, "problems", '[');
    for (size_t i = 0; i < request->problem_count; i++)
        if (problem_level(request->problems[i].type) != LEVEL_NOTE)
            problem_add(out, request->problems[i]);
    json_close(out, ']');
}

void check_put_leave(struct emitter *emitter, const struct service *service,
                     const struct request *request, const char *shared_by)
{
    struct buf *out = open_check(emitter, "leave", service->namespace, service->name);

    put_problems(out, request);
    json_put_raw(out, "sharedBy", span_of(shared_by));
    emit_end(emitter);
}

/* How each source is named in a want, and in the record of one change. */
static const struct {
    const char *list, *action;
} source_names[SOURCES] = {
    [SOURCE_PODS] = { "pods", "pod" },
    [SOURCE_NODES] = { "nodes", "node" },
    [SOURCE_BORROWED] = { "borrowed", "borrowed" },
};

void check_put_element(struct emitter *emitter, const struct service *service,
                       const struct element *element)
{
    const char *action = source_names[element->source].action;

    element_put(open_check(emitter, action, service->namespace, service->name), element);
    emit_end(emitter);
}

static void put_elements(struct buf *out, const struct want *want, enum element_source source)
{
    const struct scratch_mark mark = scratch_mark();
    const struct selection_candidate *candidate;

    json_open(out, source_names[source].list, '[');
    DL_FOREACH(want->candidates, candidate) {
        struct element element;

        if (candidate->source != source || !candidate->is_chosen)
            continue;
        element = selection_element(want->selection, candidate);
        json_open(out, NULL, '{');
        element_put(out, &element);
        json_close(out, '}');
        scratch_release(mark);
    }
    json_close(out, ']');
}

/* A listed target has no names for its ports, so a named targetPort falls back to the port. */
struct ports check_ports(const struct service *service, bool as_archway)
{
    struct port *items = scratch_array(service->port_count, sizeof *items);

    for (size_t i = 0; i < service->port_count; i++) {
        const struct service_port *port = &service->ports[i];

        items[i] = (struct port){
            .name = port->name,
            .protocol = port->protocol,
            .app_protocol = as_archway ? NULL : port->app_protocol,
            .number = as_archway || port->target_name ? port->port : port->target_number,
        };
    }
    return (struct ports){ items, service->port_count };
}

static void put_targets(struct buf *out, const char *key, const struct target_list *list)
{
    json_open(out, key, '[');
    for (size_t i = 0; i < list->count; i++)
        json_add_string(out, target_format(&list->items[i]));
    json_close(out, ']');
}

static void put_settings(struct buf *out, const cJSON *settings)
{
    json_open(out, "settings", '{');
    for (size_t i = 0; check_setting_name(i); i++)
        json_put_string(out, check_setting_name(i), json_filled(settings, check_setting_name(i)));
    json_close(out, '}');
}

void check_put_want(struct emitter *emitter, const struct service *service, struct want want)
{
    struct buf *out = open_check(emitter, "want", service->namespace, service->name);
    const struct request *request = want.request;

    json_put_string(out, "uid", service->uid);
    json_put_tree(out, "labels", service_endpoint_labels(service));
    json_put_bool(out, "terminating", service->terminating);
    json_put_bool(out, "twin", service->selector.count == 0);
    families_put(out, "families", service->families);
    if (service->first_family != FAMILY_COUNT)
        json_put_string(out, "firstFamily", family_name(service->first_family));
    json_add_key(out, "ports");
    ports_add(out, check_ports(service, want.preset != NULL));
    put_settings(out, request->settings);
    put_targets(out, "targets", &request->targets);
    put_targets(out, "backups", &request->backups);
    if (request->sentinels.count > 0)
        put_targets(out, "sentinels", &request->sentinels);
    if (request->check.sentinel_master)
        pod_services_put(out, want.cluster, service->namespace);
    json_put_string(out, "drain", request->drain[1] ? request->drain : NULL);
    if (service->traffic != TRAFFIC_ANYWHERE)
        json_put_string(out, "hints", service->traffic == TRAFFIC_SAME_NODE ? "node" : "zone");
    if (want.address_limit >= 0)
        json_put_int(out, "addressLimit", want.address_limit);
    put_problems(out, request);
    for (enum element_source source = 0; source < SOURCES; source++)
        if (want.selection->asks_for[source])
            put_elements(out, &want, source);
    emit_end(emitter);
}

void check_put_unchecked_status(struct emitter *emitter, const struct service *service,
                                const struct problem *problem)
{
    struct buf *out = emit_begin(emitter, RECORD_STATUS);

    json_put_string(out, "namespace", service->namespace);
    json_put_string(out, "service", service->name);
    json_put_string(out, "state", problem ? "off" : "gone");
    if (problem) {
        json_open(out, "problems", '[');
        problem_add(out, *problem);
        json_close(out, ']');
    }
    emit_end(emitter);
}

void check_put_live(struct emitter *emitter, const struct identity *id, const char *text)
{
    struct buf *out = open_check(emitter, text ? "live" : "gone", NULL, NULL);

    if (text)
        json_put_raw(out, "object", span_of(text));
    else
        object_put_reference(out, "object", id);
    emit_end(emitter);
}
