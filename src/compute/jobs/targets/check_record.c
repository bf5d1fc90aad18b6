#include "compute/jobs/targets/check_record.h"

#include "check/spec.h"
#include "cluster/membership.h"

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
                     const struct request *request)
{
    put_problems(open_check(emitter, "leave", service->namespace, service->name), request);
    emit_end(emitter);
}

/* Nodes are not consulted, so that the result is the same whether or not they are watched. */
static void put_pod(struct buf *out, const struct service *service, const char *name,
                    const struct pod *pod)
{
    const struct scratch_mark mark = scratch_mark();
    const struct member member = { .service = service, .pod = pod };

    json_put_string(out, "name", name);
    json_open(out, "endpoints", '[');
    for (enum family family = FAMILY_IPV4; pod && family < FAMILY_COUNT; family++) {
        if (membership_is_listed(member_status_ignoring_nodes(&member, family))) {
            struct endpoint endpoint = member_endpoint(&member, family);

            endpoint.hint_zone = endpoint.hint_node = NULL;
            endpoint_add(out, &endpoint);
        }
    }
    json_close(out, ']');
    if (pod) {
        json_add_key(out, "ports");
        ports_add(out, member_ports(&member));
    }
    scratch_release(mark);
}

void check_put_pod(struct emitter *emitter, const struct service *service, const char *name,
                   const struct pod *pod)
{
    put_pod(open_check(emitter, "pod", service->namespace, service->name), service, name, pod);
    emit_end(emitter);
}

uint64_t check_pod_hash(const struct service *service, const struct pod *pod)
{
    struct buf text = { 0 };
    uint64_t hash;

    put_pod(&text, service, "", pod);
    hash = hash_bytes(0, text.p, text.len);
    buf_free(&text);
    return hash;
}

static void put_pods(struct buf *out, const struct service *service, struct pod_list pods)
{
    json_open(out, "pods", '[');
    for (size_t i = 0; i < pods.count; i++) {
        json_open(out, NULL, '{');
        put_pod(out, service, pods.items[i]->name, pods.items[i]);
        json_close(out, '}');
    }
    json_close(out, ']');
}

/* A listed target has no names for its ports, so a named targetPort falls back to the port. */
static void put_ports(struct buf *out, const struct service *service, bool as_archway)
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
    json_add_key(out, "ports");
    ports_add(out, (struct ports){ items, service->port_count });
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

void check_put_want(const struct job_context *context, const struct service *service,
                    const struct request *request, const struct preset *preset,
                    struct check_sources sources)
{
    struct buf *out = open_check(context->emitter, "want", service->namespace, service->name);

    json_put_string(out, "uid", service->uid);
    json_put_tree(out, "labels", service_endpoint_labels(service));
    json_put_bool(out, "terminating", service->terminating);
    json_put_bool(out, "twin", service->selector.count == 0);
    families_put(out, "families", service->families);
    if (service->first_family != FAMILY_COUNT)
        json_put_string(out, "firstFamily", family_name(service->first_family));
    put_ports(out, service, preset != NULL);
    put_settings(out, request->settings);
    put_targets(out, "targets", &request->targets);
    put_targets(out, "backups", &request->backups);
    if (request->sentinels.count > 0)
        put_targets(out, "sentinels", &request->sentinels);
    json_put_string(out, "drain", request->drain[1] ? request->drain : NULL);
    if (service->traffic != TRAFFIC_ANYWHERE)
        json_put_string(out, "hints", service->traffic == TRAFFIC_SAME_NODE ? "node" : "zone");
    json_put_raw(out, "nodes", span_of(sources.nodes));
    json_put_raw(out, "borrowed", span_of(sources.borrowed));
    put_problems(out, request);
    if (request->has_pods)
        put_pods(out, service,
                 pods_matching(&context->cluster->pods, service->namespace, &request->selector));
    emit_end(context->emitter);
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
