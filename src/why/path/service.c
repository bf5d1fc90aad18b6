/* The Service itself: its ports, its alias and its load balancer. */
#include "why/model/events.h"
#include "why/path/command.h"
#include "why/path/policy_hop.h"
#include "why/path/reliance.h"
#include "why/path/resolver.h"
#include "why/path/routing.h"
#include "why/path/subject.h"

enum { LOWEST_USUAL_PORT = 50 };

static const struct service_port *port_named(const struct service *service, const char *text)
{
    for (size_t i = 0; i < service->port_count; i++)
        if (port_goes_by(&service->ports[i], text))
            return &service->ports[i];
    return NULL;
}

/* "no port 8080, only 80/TCP" */
static const char *lacking_text(const struct service *service, const char *wanted)
{
    cJSON *titles = cJSON_CreateArray();
    const char *hint = "";

    for (const struct service_port *p = service->ports; p < service->ports + service->port_count;
         p++) {
        names_add(titles, service_port_title(p));
        if (!port_goes_by(p, wanted) &&
            text_equal(wanted,
                       p->target_name ? p->target_name : scratch_printf("%d", p->target_number)))
            hint =
                scratch_printf("; %s is the pods' port, behind the Service's %d", wanted, p->port);
    }
    return scratch_printf("no %sport %s, only %s%s", port_named(service, wanted) ? "TCP " : "",
                          wanted, names_in_brief(titles), hint);
}

/* The clients of a headless Service or an alias get addresses from DNS, and choose any port. */
static bool has_own_ports(const struct service *service)
{
    return !service->headless && !service->external_name;
}

/* A TCP port and a UDP port may share a number. A question about that number means both, but a
 * client, a route or a webhook uses only one. */
static void keep_ports_named(struct subject *s, const struct path_step *step)
{
    const struct service *service = s->service;
    const char *protocol = step->protocol ? step->protocol
                           : step->client || (step->from && step->from->kind != API_SERVICE) ? "TCP"
                                                                                             : NULL;
    struct service_port *kept = scratch_array(service->port_count, sizeof *kept);

    s->ports = kept;
    s->port_count = 0;
    for (const struct service_port *p = service->ports; p < service->ports + service->port_count;
         p++) {
        if (!port_goes_by(p, step->port))
            continue;
        if (text_equal(p->protocol, protocol)) {
            s->ports = p;
            s->port_count = 1;
            return;
        }
        kept[s->port_count++] = *p;
    }
}

/* A route or a webhook must name a TCP port, even of a headless Service. So must a client that is
 * known to use TCP. */
static void choose_port(struct walk *walk, struct path_step *step)
{
    struct subject *s = step->subject;
    const bool needs_tcp = is_called_by_route(step) || text_equal(step->protocol, "TCP");
    const bool has_tcp = service_has_tcp_port(s->service, step->port);
    const struct service_port *named = port_named(s->service, step->port);

    if (has_tcp || (named && !needs_tcp)) {
        keep_ports_named(s, step);
        if (!has_tcp && step->client && !step->protocol && has_own_ports(s->service))
            walk_note(walk, scratch_printf("Port %s of the %s is only %s, so that protocol was "
                                           "followed. A TCP connection to it fails.",
                                           step->port, full_title(s->item), named->protocol));
    } else if ((has_own_ports(s->service) && !step->hostname) ||
               (!s->service->external_name && is_called_by_route(step))) {
        walk_blame(walk, (struct cause){
                             CAUSE_NO_SERVICE_PORT, NULL,
                             scratch_printf("it has %s", lacking_text(s->service, step->port)) });
        step->outcome = OUTCOME_FAILS;
        step->verdict = scratch_printf("it has no %sport %s", named ? "TCP " : "", step->port);
    }
}

/* A number after a colon that is below any usual port is more likely a version, as in redis:7. */
static void find_clients_of_other_ports(struct walk *walk, const struct subject *s)
{
    for (const struct service_mention *m =
             mentions_of(&walk->survey->mentions, walk->model, s->item);
         m; m = m->next)
        if (!m->is_route && port_parse(m->port) >= LOWEST_USUAL_PORT &&
            !port_named(s->service, m->port))
            walk_blame(
                walk, (struct cause){
                          CAUSE_NO_SERVICE_PORT, m->by,
                          scratch_printf("it is set to use %s:%s, but that Service has %s",
                                         s->item->name, m->port, lacking_text(s->service, m->port)),
                          HARM_SUSPECT });
}

bool hop_service(struct walk *walk, struct path_step *step)
{
    step->subject = subject_gather(walk, step->item);
    if (step->port)
        choose_port(walk, step);
    else if (has_own_ports(step->subject->service))
        find_clients_of_other_ports(walk, step->subject);
    if (step->subject->service->terminating)
        walk_blame(walk,
                   (struct cause){ CAUSE_SERVICE_TERMINATING, .message = "it is being deleted" });
    return true;
}

/* Whether the name is db.shop or db.shop.svc, for a Service that exists. */
static bool is_short_name(struct walk *walk, const char *alias)
{
    struct service_name name;

    if (name_is_under(alias, "svc"))
        return true;
    return service_name_parse(scratch_printf("%s.svc." CLUSTER_DOMAIN, alias), &name) &&
           walk_sees_object(walk, API_SERVICE, name.namespace, name.service) &&
           model_find(walk->model, API_SERVICE, name.namespace, name.service);
}

/* "shop/a -> shop/b -> shop/a" if the alias names a Service that the walk has come from, or
 * NULL. */
static const char *alias_loop(const struct path_step *step, struct service_name target)
{
    const char *loop = table_key(target.namespace, target.service);

    for (; step && step->kind == API_SERVICE; step = step->from) {
        loop = scratch_printf("%s/%s -> %s", step->namespace, step->name, loop);
        if (strcmp(step->name, target.service) == 0 &&
            strcmp(step->namespace, target.namespace) == 0)
            return loop;
    }
    return NULL;
}

static void follow_alias(struct walk *walk, struct path_step *step, struct service_name target)
{
    const char *loop = alias_loop(step, target);

    if (!loop) {
        walk_to(walk, (struct path_step){ API_SERVICE, target.namespace, target.service, step->port,
                                          1, CAUSE_EXTERNAL_NAME, .hostname = target.hostname,
                                          .protocol = step->protocol });
        return;
    }
    walk_blame(
        walk,
        (struct cause){
            CAUSE_EXTERNAL_NAME,
            .message = scratch_printf(
                "externalName closes a loop of aliases, so the name never resolves: %s", loop) });
    step->outcome = OUTCOME_FAILS;
    step->verdict = "its DNS alias leads back to itself";
}

/* Only the usual domain is known to be this cluster's: svc.clusterset.local, for one, is not. */
bool hop_alias(struct walk *walk, struct path_step *step)
{
    const char *alias = json_text(step->subject->spec, "externalName");
    struct service_name name;
    struct ip address;

    if (step->subject->basis != BASIS_ALIAS)
        return false;
    step->verdict = scratch_printf("a DNS alias of %s", alias);
    if (ip_parse(alias, &address)) {
        walk_blame(walk,
                   (struct cause){ CAUSE_EXTERNAL_NAME,
                                   .message = scratch_printf("externalName is the address %s, "
                                                             "which DNS serves as a name",
                                                             alias),
                                   .harm = HARM_LEAVES_EMPTY,
                                   .advice = "give a host name, or list the address in a slice" });
        step->serves = TRI_FALSE;
        step->outcome = OUTCOME_FAILS;
    } else if (service_name_parse(alias, &name)) {
        follow_alias(walk, step, name);
    } else if (step->client && is_short_name(walk, alias)) {
        walk_blame(walk, (struct cause){
                             CAUSE_EXTERNAL_NAME,
                             .message = scratch_printf(
                                 "externalName is the short name %s, "
                                 "and no search path completes the target of an alias",
                                 alias),
                             .advice = "give the whole name, which ends in .svc." CLUSTER_DOMAIN });
        step->outcome = OUTCOME_FAILS;
    } else {
        if (step->client)
            policies_check_beyond(
                walk, &(struct connection_end){ .title = alias },
                (struct policy_flow){ .protocol = "TCP", step->port ? port_parse(step->port) : 0 },
                "");
        walk_mark_unchecked(walk, "whether an alias outside the cluster resolves");
    }
    return true;
}

/* The newest Warning from a load-balancer controller. Other controllers' Warnings about the Service
 * do not count. */
static struct warning balancer_warning(const struct walk *walk, const struct item *service)
{
    static const char *const reasons[] = { /* The cloud controller manager */
                                           "SyncLoadBalancerFailed", "CreatingLoadBalancerFailed",
                                           "UpdateLoadBalancerFailed",
                                           /* The AWS Load Balancer Controller */
                                           "FailedBuildModel", "FailedDeployModel",
                                           /* GKE */
                                           "SyncExternalLoadBalancerFailed",
                                           /* MetalLB */
                                           "AllocationFailed"
    };
    struct warning newest = { 0 };

    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        const struct warning warning =
            warning_about(walk->model, service, (struct warning_filter){ reasons[i] });

        if (warning.reason && (!newest.reason || warning.last_ms > newest.last_ms))
            newest = warning;
    }
    return newest;
}

/* A load balancer that the change of --diff asks for cannot have an address yet. */
static bool has_new_balancer(const struct walk *walk, const struct item *service)
{
    const struct parsed before = parsed_of(model_version_before(walk->model, service));

    return before.item && strcmp(json_text(before.spec, "type"), "LoadBalancer") != 0;
}

bool hop_balancer(struct walk *walk, struct path_step *step)
{
    const struct subject *s = step->subject;
    struct warning warning;

    if (strcmp(json_text(s->spec, "type"), "LoadBalancer") != 0 || !s->item->is_deployed ||
        has_new_balancer(walk, s->item) || step->client ||
        (is_called_by_route(step) && !step->is_side_trip) ||
        !json_is_empty(json_at(s->json, "status.loadBalancer.ingress")))
        return false;
    walk_needs_all(walk, (struct query){ API_EVENT, step->namespace });
    warning = balancer_warning(walk, s->item);
    if (warning.reason)
        walk_blame(walk, (struct cause){ CAUSE_LOAD_BALANCER_PENDING, NULL,
                                         scratch_printf("its load balancer cannot be made (%s)%s",
                                                        warning.reason,
                                                        message_after_colon(warning.message)),
                                         HARM_FAULT, "supply what the controller asks for" });
    else
        walk_blame(walk, (struct cause){
                             CAUSE_LOAD_BALANCER_PENDING, NULL,
                             "its load balancer has no address yet, so only the cluster IP and "
                             "the node ports work",

                             .command = COMMAND_ON(walk, s->item, "describe", NULL) });
    return true;
}
