#include "why/path/gateway.h"

static const struct item *class_of(struct walk *walk, const struct parsed *gateway)
{
    walk_has_all(walk, (struct query){ API_GATEWAY_CLASS });
    return model_find(walk->model, API_GATEWAY_CLASS, "",
                      json_text(gateway->spec, "gatewayClassName"));
}

const struct vendor *gateway_vendor(struct walk *walk, const struct parsed *gateway)
{
    return vendor_of(class_of(walk, gateway), json_text(gateway->spec, "gatewayClassName"));
}

bool listener_reads_http(const cJSON *listener)
{
    const char *protocol = json_text(listener, "protocol");

    return strcmp(protocol, "HTTP") == 0 || strcmp(protocol, "HTTPS") == 0;
}

static bool takes_scheme(const cJSON *listener, const struct http_request *request)
{
    const char *protocol = json_text(listener, "protocol");

    return strcmp(protocol, request->is_https ? "HTTPS" : "HTTP") == 0 ||
           (request->is_https && strcmp(protocol, "TLS") == 0) || strcmp(protocol, "TCP") == 0 ||
           strchr(protocol, '/');
}

/* A request belongs to the listener with the most specific hostname, and to no other. */
static const cJSON *listener_on(const struct parsed *gateway, int32_t port,
                                const struct http_request *request)
{
    const cJSON *listeners = json_array(gateway->spec, "listeners"), *listener, *best = NULL;
    const char *host = request->is_https ? request->server_name : request->host;
    int best_rank = HOST_MISSED;

    cJSON_ArrayForEach(listener, listeners) {
        const int rank = host_rank(json_text(listener, "hostname"), host, WILDCARD_MANY_LABELS);

        if (json_int(listener, "port", 0) == port && takes_scheme(listener, request) &&
            rank > best_rank) {
            best = listener;
            best_rank = rank;
        }
    }
    return best;
}

/* For some controllers a listener's port is the port of their pods, so the URL's port is also tried
 * after their Service has translated it. */
const cJSON *gateway_listener(struct walk *walk, const struct parsed *gateway,
                              const struct http_request *request)
{
    const cJSON *listener = listener_on(gateway, request->port, request);
    const struct item *service =
        listener ? NULL : controller_service(walk, gateway, gateway_vendor(walk, gateway));

    return service
               ? listener_on(gateway, controller_pod_port(walk, service, request->port), request)
               : listener;
}

static void blame_condition(struct walk *walk, const struct item *item, const char *subject,
                            const cJSON *condition, enum harm harm)
{
    const struct cause cause = { CAUSE_REJECTED, item,
                                 scratch_printf("%s%s", subject, condition_quoted(condition)),
                                 harm };

    (harm == HARM_FAULT ? walk_fails : walk_blame)(walk, cause);
}

/* A controller may refuse a Gateway for one bad listener and still serve the others, as Traefik
 * does. The conditions of each listener then say more than the Gateway's. */
static bool is_refused_in_part(const struct parsed *gateway, const cJSON *accepted)
{
    const cJSON *statuses = json_at(gateway->json, "status.listeners"), *status;

    cJSON_ArrayForEach(status, statuses)
        if (condition_is_true(current_condition(gateway, status, "Programmed")))
            return strcmp(json_text(accepted, "reason"), "ListenersNotValid") == 0;
    return false;
}

/* A Gateway that is not programmed may only lack an address, and still work through node ports. */
bool gateway_check(struct walk *walk, const struct parsed *gateway)
{
    const char *class_name = json_text(gateway->spec, "gatewayClassName");
    const struct parsed class = parsed_of(class_of(walk, gateway));
    const cJSON *status = json_get(gateway->json, "status");
    const cJSON *accepted = current_condition(gateway, status, "Accepted");
    const cJSON *programmed = current_condition(gateway, status, "Programmed");
    const cJSON *class_accepted =
        current_condition(&class, json_get(class.json, "status"), "Accepted");

    if (!condition_is_true(programmed) &&
        cluster_lacks(walk, API_GATEWAY_CLASS, NULL, class_name)) {
        walk_fails(walk, (struct cause){ CAUSE_NO_CLASS, gateway->item,
                                         scratch_printf("its GatewayClass %s does not exist, so no "
                                                        "controller serves it",
                                                        class_name) });
        return false;
    }
    if (condition_is_false(accepted)) {
        const bool serves = is_refused_in_part(gateway, accepted);

        blame_condition(walk, gateway->item, "", accepted, serves ? HARM_DEGRADED : HARM_FAULT);
        return serves;
    }
    if (condition_is_false(class_accepted))
        blame_condition(walk, class.item, "", class_accepted, HARM_SUSPECT);
    else if (programmed && !condition_is_true(programmed))
        blame_condition(walk, gateway->item, "", programmed, HARM_SUSPECT);
    else
        return true;
    walk->step->doubt = scratch_printf("the %s is not programmed", full_title(gateway->item));
    return true;
}

/* The type is CAUSE_NONE if nothing is known to be wrong. */
static struct cause check_certificate(struct walk *walk, const struct parsed *gateway,
                                      const cJSON *reference, const cJSON *resolved)
{
    const struct query secret = { API_SECRET,
                                  text_or(reference, "namespace", gateway->item->namespace),
                                  .name = json_text(reference, "name") };
    const char *title = scratch_printf("the Secret %s/%s", secret.namespace, secret.name);

    if (json_filled(reference, "group") ||
        strcmp(text_or(reference, "kind", "Secret"), "Secret") != 0)
        return (struct cause){ CAUSE_NONE };
    if (reference_is_granted(walk, gateway->item, secret, resolved) == FIT_NO)
        return (struct cause){ CAUSE_NOT_GRANTED, gateway->item,
                               scratch_printf("no ReferenceGrant lets it use %s", title) };
    if (cluster_lacks(walk, API_SECRET, secret.namespace, secret.name))
        return (struct cause){ CAUSE_NO_CERTIFICATE, gateway->item,
                               scratch_printf("%s does not exist", title) };
    /* A recording has no Secrets, and the role "view" may not read them. */
    if (condition_is_false(resolved) &&
        strcmp(json_text(resolved, "reason"), "InvalidCertificateRef") == 0)
        return (struct cause){ CAUSE_NO_CERTIFICATE, gateway->item,
                               scratch_printf("%s is missing or malformed; %s", title,
                                              condition_quoted(resolved)) };
    return (struct cause){ CAUSE_NONE };
}

/* A listener with several certificates may get by on the rest. If its controller has found them
 * all, the input may have only some of the Secrets. */
static bool check_certificates(struct walk *walk, const struct parsed *gateway,
                               const cJSON *listener, const cJSON *resolved)
{
    const cJSON *references = json_array(json_get(listener, "tls"), "certificateRefs"), *reference;
    const bool is_certain = cJSON_GetArraySize(references) == 1 && !condition_is_true(resolved);

    cJSON_ArrayForEach(reference, references) {
        struct cause cause = check_certificate(walk, gateway, reference, resolved);

        if (!cause.type)
            continue;
        cause.message = scratch_printf("its listener %s lacks a certificate: %s",
                                       json_text(listener, "name"), cause.message);
        cause.harm = is_certain ? HARM_FAULT : HARM_SUSPECT;
        (is_certain ? walk_fails : walk_blame)(walk, cause);
        if (is_certain)
            return false;
    }
    return true;
}

static bool uses_tls(const char *protocol)
{
    return strcmp(protocol, "HTTPS") == 0 || strcmp(protocol, "TLS") == 0;
}

/* Two listeners can share a TCP port only if their hostnames tell their requests apart. */
static bool listeners_conflict(const cJSON *a, const cJSON *b)
{
    const char *own = json_text(a, "protocol"), *other = json_text(b, "protocol");

    if (a == b || json_int(a, "port", 0) != json_int(b, "port", 0) || !listener_reads_http(a) ||
        strcmp(other, "UDP") == 0 || strchr(other, '/'))
        return false;
    return strcmp(other, "TCP") == 0 || uses_tls(own) != uses_tls(other) ||
           strcmp(json_text(a, "hostname"), json_text(b, "hostname")) == 0;
}

/* A conflict is only a Suspect: a controller that lacks the other listener's protocol ignores
 * it. */
static void check_conflicts(struct walk *walk, const struct parsed *gateway, const cJSON *listener)
{
    const cJSON *listeners = json_array(gateway->spec, "listeners"), *other;

    cJSON_ArrayForEach(other, listeners) {
        if (!listeners_conflict(listener, other))
            continue;
        walk->step->doubt =
            scratch_printf("the listener %s conflicts with the listener %s on port %d",
                           json_text(listener, "name"), json_text(other, "name"),
                           (int)json_int(listener, "port", 0));
        walk_blame(walk, (struct cause){ CAUSE_NO_LISTENER, gateway->item, walk->step->doubt,
                                         HARM_SUSPECT, "give one of them another port" });
    }
}

bool gateway_check_listener(struct walk *walk, const struct parsed *gateway, const cJSON *listener)
{
    const char *name = json_text(listener, "name");
    const cJSON *status = element_named(json_at(gateway->json, "status.listeners"), name);
    const cJSON *accepted = current_condition(gateway, status, "Accepted");
    const cJSON *conflicted = current_condition(gateway, status, "Conflicted");
    const cJSON *programmed = current_condition(gateway, status, "Programmed");
    const cJSON *resolved = current_condition(gateway, status, "ResolvedRefs");
    const char *subject = scratch_printf("of the listener %s, ", name);
    const cJSON *refusal = NULL;

    if (strcmp(text_or(json_get(listener, "tls"), "mode", "Terminate"), "Terminate") == 0 &&
        !check_certificates(walk, gateway, listener, resolved))
        return false;
    if (condition_is_false(accepted))
        refusal = accepted;
    else if (condition_is_true(conflicted))
        refusal = conflicted;
    else if (condition_is_false(resolved) && condition_is_false(programmed))
        refusal = resolved;
    if (refusal)
        blame_condition(walk, gateway->item, subject, refusal, HARM_FAULT);
    else if (condition_is_false(resolved))
        blame_condition(walk, gateway->item, subject, resolved, HARM_SUSPECT);
    else if (condition_is_false(programmed))
        blame_condition(walk, gateway->item, subject, programmed, HARM_SUSPECT);
    else if (!condition_is_true(programmed))
        check_conflicts(walk, gateway, listener);
    if (!refusal && condition_is_false(programmed))
        walk->step->doubt = scratch_printf("the listener %s is not programmed", name);
    return !refusal;
}

void gateway_visit_controller(struct walk *walk, const struct parsed *gateway, double share)
{
    controller_visit(walk, controller_service(walk, gateway, gateway_vendor(walk, gateway)), share);
}
