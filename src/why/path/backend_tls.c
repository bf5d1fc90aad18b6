/* A backend that speaks TLS, while the controller in front of it is not told so. The evidence is a
 * probe that uses HTTPS on the same port. */
#include "why/path/gateway.h"
#include "why/path/ingress.h"
#include "why/path/subject.h"
#include "json/filter.h"

/* A port in a container is given by its number or its name. 0 if the name is not declared. */
static int64_t number_in(const cJSON *container, const char *name, int64_t number)
{
    return name ? json_int(element_named(json_array(container, "ports"), name), "containerPort", 0)
                : number;
}

/* The probe's name, or NULL. A server that also answers a plain probe on that port speaks both. */
static const char *tls_probe_of(const struct item *server, const struct service_port *port)
{
    static const char *const names[] = { "startupProbe", "livenessProbe", "readinessProbe" };
    const cJSON *containers = json_at(template_of(item_json(server)), "spec.containers"), *c;
    const char *found = NULL;

    cJSON_ArrayForEach(c, containers) {
        const int64_t target = number_in(c, port->target_name, port->target_number);

        for (size_t i = 0; i < COUNT_OF(names) && target; i++) {
            const cJSON *get = json_get(json_get(c, names[i]), "httpGet");

            if (number_in(c, json_string(get, "port"), json_int(get, "port", 0)) != target)
                continue;
            if (strcmp(json_text(get, "scheme"), "HTTPS") != 0)
                return NULL;
            found = names[i];
        }
    }
    return found;
}

/* Every vendor has its own annotation, so any that looks like one counts. */
static bool announces_tls(const struct item *item)
{
    const cJSON *annotations = json_object(item_metadata(item), "annotations"), *a;

    cJSON_ArrayForEach(a, annotations) {
        const char *value = cJSON_IsString(a) ? a->valuestring : "";

        if (strcmp(value, "false") != 0 &&
            (HAS_ANY_PART(a->string, "passthrough", "ssl-services", "server-ssl", "secure-backends",
                          "protocol.tls", "snippet") ||
             (HAS_ANY_PART(a->string, "protocol", "serversscheme") &&
              HAS_ANY_PART(value, "https", "grpcs", "http2", "tls", "ssl", "auto", MASKED_VALUE))))
            return true;
    }
    return false;
}

static bool has_tls_policy(struct walk *walk, const struct item *service)
{
    struct item_index *index = &walk->survey->index;

    if (item_index_begin(index, "backend TLS policies")) {
        for (const struct item_link *l = model_list(walk->model, API_BACKEND_TLS_POLICY, NULL); l;
             l = l->next) {
            const cJSON *targets = json_array(parsed_of(l->item).spec, "targetRefs"), *target;

            cJSON_ArrayForEach(target, targets)
                item_index_add(
                    index,
                    scratch_printf("TLS to %s/%s", l->item->namespace, json_text(target, "name")),
                    (struct indexed_item){ .item = l->item });
        }
    }
    return item_index_find(
               index, scratch_printf("TLS to %s/%s", service->namespace, service->name)) != NULL;
}

static bool may_be_guessed(const struct service_port *port)
{
    return port->port == 443 || span_starts_with(span_of(port->name), "https") ||
           (port->app_protocol && HAS_ANY_PART(port->app_protocol, "https", "tls", "wss"));
}

/* The failure is certain only if the controller is known to send plain HTTP by default. */
static enum harm harm_for_ingress(struct walk *walk, const struct item *item,
                                  const struct service_port *port)
{
    const struct parsed ingress = parsed_of(item);
    const struct vendor *vendor =
        ingress_class_named(walk, ingress_class_name(walk, &ingress)).vendor;

    if (may_be_guessed(port) && (!vendor->name || vendor->guesses_tls))
        return HARM_USUAL;
    return vendor->app && !port->app_protocol ? HARM_FAULT : HARM_SUSPECT;
}

static enum harm harm_for_route(struct walk *walk, const struct item *service,
                                const struct service_port *port)
{
    const struct query policies = { API_BACKEND_TLS_POLICY, service->namespace };

    if (may_be_guessed(port) || has_tls_policy(walk, service) ||
        (!walk_needs_all(walk, policies) && walk->model->input == INPUT_CLUSTER))
        return HARM_USUAL;
    return HARM_SUSPECT;
}

bool hop_backend_tls(struct walk *walk, struct path_step *step)
{
    const struct subject *s = step->subject;
    const struct item_array *servers = subject_servers(s);
    const struct item *route = step->from && !step->is_side_trip ? step->from->item : NULL;
    const char *probe = NULL;
    enum harm harm;

    if (!route || step->outcome || s->port_count != 1 ||
        (route->kind != API_INGRESS && route->kind != API_HTTP_ROUTE &&
         route->kind != API_GRPC_ROUTE))
        return false;
    for (size_t i = 0; i < servers->count && (probe || i == 0); i++)
        probe = tls_probe_of(servers->items[i], s->ports);
    if (!probe || announces_tls(route) || announces_tls(step->item))
        return false;
    harm = route->kind == API_INGRESS ? harm_for_ingress(walk, route, s->ports)
                                      : harm_for_route(walk, step->item, s->ports);
    if (harm == HARM_USUAL)
        return false;
    walk_blame(walk,
               (struct cause){
                   CAUSE_BACKEND_TLS, route,
                   scratch_printf("the pods behind the Service %s speak TLS on port %s, as "
                                  "their %s shows, and nothing tells the controller to use "
                                  "HTTPS",
                                  step->name, step->port, probe),
                   harm,
                   route->kind == API_INGRESS ? NULL : "add a BackendTLSPolicy for the Service" });
    step->doubt = "its pods speak TLS, and the controller may send plain HTTP";
    if (harm == HARM_FAULT) {
        step->outcome = OUTCOME_FAILS;
        step->verdict = "its pods speak TLS, and the controller sends plain HTTP";
    }
    return true;
}
