/* From the client of --from to the Service that it means. A name is resolved as that pod would
 * resolve it. */
#include "why/path/cluster_dns.h"
#include "why/path/dns_records.h"
#include "why/path/policy_hop.h"
#include "why/path/resolver.h"
#include "why/path/routing.h"

/* What cluster DNS would make of the names that a resolver tries. */
struct name_lookup {
    struct service_name name; /* the first with a record, or else the first that exists */
    const char *full_name;    /* NULL if there is no such name */
    const char *unseen;       /* a Service that could have answered, and could not be seen */
    bool names_namespace;     /* the host ends in the name of a namespace */
    bool may_leave_cluster;   /* a domain of the search path is not the cluster's */
};

static void send_to(struct walk *walk, struct service_name name)
{
    walk_to(walk, (struct path_step){ API_SERVICE, name.namespace, name.service,
                                      walk->step->connection->port, 1, .hostname = name.hostname,
                                      .protocol = walk->step->protocol });
}

/* Only the client's own policies can be judged, and only if the port is known. */
static void leave_services(struct walk *walk, struct connection_end server, const char *verdict)
{
    struct path_step *step = walk->step;
    const int32_t port = step->connection->port ? port_parse(step->connection->port) : 0;

    policies_check_beyond(
        walk, &server,
        (struct policy_flow){
            .family = server.party.families == FAMILY_BIT(FAMILY_IPV6) ? FAMILY_IPV6 : FAMILY_IPV4,
            "TCP",
            port },
        "");
    walk_mark_unchecked(walk, scratch_printf("whatever answers at %s", server.title));
    step->doubt = verdict;
}

static void send_to_address(struct walk *walk, const char *address)
{
    const struct item *service = model_service_at(walk->model, address);
    struct connection_end server = { .title = address };
    struct ip ip;

    if (service) {
        send_to(walk, (struct service_name){ NULL, service->name, service->namespace });
        return;
    }
    if (!walk_has_all(walk, (struct query){ API_SERVICE }))
        walk_has_all(walk, (struct query){ API_SERVICE, walk->step->namespace });
    if (ip_parse(address, &ip)) {
        server.party.ips[ip.family] = ip;
        server.party.families = FAMILY_BIT(ip.family);
    }
    if (text_begins_with(address, "127.") || strcmp(address, "::1") == 0)
        walk->step->doubt = "the connection does not leave the pod";
    else
        leave_services(walk, server,
                       scratch_printf("no Service is known to have the address %s", address));
}

static bool has_record(struct walk *walk, const struct item *service, const char *hostname)
{
    struct subject *subject = subject_gather(walk, service);
    const enum tristate exists = dns_has_record(subject, hostname);

    subject_free(subject);
    return exists != TRI_FALSE;
}

static bool namespace_exists(struct walk *walk, const char *name)
{
    if (!model_has_namespace(walk->model, name))
        walk_has_all(walk, (struct query){ API_NAMESPACE, .name = name });
    return model_has_namespace(walk->model, name);
}

static struct name_lookup look_up(struct walk *walk, const struct pod_resolver *resolver)
{
    const char *host = walk->step->connection->host;
    const cJSON *candidates = resolver_candidates(resolver, host), *candidate, *search;
    struct name_lookup lookup = { 0 };
    struct service_name name;

    cJSON_ArrayForEach(search, resolver->searches)
        lookup.may_leave_cluster |=
            !name_is_under(scratch_printf("x.%s", search->valuestring), CLUSTER_DOMAIN);
    cJSON_ArrayForEach(candidate, candidates) {
        const struct item *service;

        if (!service_name_parse(candidate->valuestring, &name))
            continue;
        service = model_find(walk->model, API_SERVICE, name.namespace, name.service);
        if (service && has_record(walk, service, name.hostname))
            return (struct name_lookup){ name, candidate->valuestring };
        if (service && !lookup.full_name) {
            lookup.name = name;
            lookup.full_name = candidate->valuestring;
        }
        if (name_is_under(host, "svc") && strcmp(name.namespace, "svc") == 0)
            continue;
        if (!service && !walk_sees_object(walk, API_SERVICE, name.namespace, name.service))
            lookup.unseen = table_key(name.namespace, name.service);
        lookup.names_namespace |=
            name_is_under(host, name.namespace) && namespace_exists(walk, name.namespace);
    }
    return lookup;
}

/* The Service that the host's first label was probably meant for: one of that name in another
 * namespace, or else one in the client's namespace whose name differs by a typo. */
static const struct item *likely_service(struct walk *walk, const char *host)
{
    const char *label = scratch_copy(host, strcspn(host, "."));
    const struct item *similar = NULL;

    walk_has_all(walk, (struct query){ API_SERVICE, .name = label });
    walk_has_all(walk, (struct query){ API_SERVICE, walk->step->namespace });
    for (const struct item_link *l = model_list(walk->model, API_SERVICE, NULL); l; l = l->next) {
        if (strcmp(l->item->name, label) == 0)
            return l->item;
        if (!similar && is_typo_of(l->item->name, label) &&
            (strcmp(l->item->namespace, walk->step->namespace) == 0 ||
             name_is_under(host, l->item->namespace)))
            similar = l->item;
    }
    return similar;
}

static bool misspells_namespace(struct walk *walk, const char *host)
{
    const struct item *meant = likely_service(walk, host);
    const char *rest = strchr(host, '.');

    return meant && rest &&
           is_typo_of(scratch_copy(rest + 1, strcspn(rest + 1, ".")), meant->namespace);
}

static void blame_name(struct walk *walk, const struct pod_resolver *resolver, enum harm harm)
{
    const char *host = walk->step->connection->host;
    const struct item *meant = likely_service(walk, host);

    walk_blame(
        walk, (struct cause){
                  CAUSE_NO_NAME, NULL,
                  scratch_printf("no Service%s has a name that it tries for %s (%s)%s",
                                 walk->model->has_deployed ? "" : " in the manifests", host,
                                 names_in_full(resolver_candidates(resolver, host)),
                                 meant ? scratch_printf("; there is a %s", full_title(meant)) : ""),
                  harm,
                  meant ? scratch_printf("use the name %s.%s.svc." CLUSTER_DOMAIN, meant->name,
                                         meant->namespace)
                        : NULL });
}

static void fail_to_resolve(struct path_step *step)
{
    step->outcome = OUTCOME_FAILS;
    step->verdict = "the name does not resolve";
}

/* A name such as db.shop may also be one of the Internet's, so it is only taken for the cluster's
 * if that namespace exists. The manifests may not have every Service. */
static void explain_unknown_name(struct walk *walk, const struct pod_resolver *resolver,
                                 const struct name_lookup *lookup)
{
    const char *host = walk->step->connection->host, *dot = strchr(host, '.');
    const bool has_two_labels = dot && strcspn(dot + 1, ".") + 1 >= strlen(dot + 1);
    const bool is_full =
        name_is_under(host, CLUSTER_DOMAIN) && !name_is_under(host, "pod." CLUSTER_DOMAIN);
    const bool is_short = !dot || name_is_under(host, "svc") || lookup->names_namespace;
    const bool is_certain =
        !lookup->unseen && (is_full || (is_short && !lookup->may_leave_cluster));

    if (is_certain) {
        blame_name(walk, resolver, walk->model->has_deployed ? HARM_FAULT : HARM_SUSPECT);
        fail_to_resolve(walk->step);
    } else if (lookup->unseen && (is_full || is_short || has_two_labels)) {
        if (misspells_namespace(walk, host))
            blame_name(walk, resolver, HARM_SUSPECT);
        walk_mark_unchecked(
            walk, scratch_printf("the Service %s, which could not be seen", lookup->unseen));
        walk->step->doubt = "no Service that could be seen has that name";
    } else {
        if (is_short || (has_two_labels && likely_service(walk, host)))
            blame_name(walk, resolver, HARM_SUSPECT);
        leave_services(walk, (struct connection_end){ .title = host },
                       "no Service is known to have that name");
    }
}

static bool asks_cluster_dns(struct walk *walk, const struct pod_resolver *resolver)
{
    const struct item *dns;

    if (resolver->nameserver != NAMESERVER_LISTED)
        return resolver->nameserver == NAMESERVER_CLUSTER;
    dns = cluster_dns_service(walk);
    return dns && dns == model_service_at(walk->model, resolver->address);
}

/* True if the name is one that a pod with the usual settings would resolve. A search domain outside
 * the cluster may still complete a name that is not already one of the cluster's. */
static bool blame_settings(struct walk *walk, const struct pod_resolver *resolver,
                           bool may_leave_cluster)
{
    const char *host = walk->step->connection->host;
    const bool is_certain =
        !may_leave_cluster || name_is_under(host, CLUSTER_DOMAIN) || name_is_under(host, "svc");
    const struct pod_resolver usual = resolver_of(NULL, walk->step->namespace);
    const struct name_lookup lookup = look_up(walk, &usual);

    if (!lookup.full_name)
        return false;
    walk_blame(walk,
               (struct cause){ CAUSE_DNS_POLICY, NULL,
                               scratch_printf("%s, so %s, and does not find the Service %s/%s",
                                              resolver->setting,
                                              resolver->nameserver == NAMESERVER_NODE
                                                  ? "it asks its node's nameserver, not cluster DNS"
                                                  : "it has only the search path of its dnsConfig",
                                              lookup.name.namespace, lookup.name.service),
                               is_certain ? HARM_USUAL : HARM_SUSPECT });
    if (is_certain)
        fail_to_resolve(walk->step);
    else
        walk->step->doubt = "a search domain outside the cluster may have that name";
    return true;
}

static void follow_name(struct walk *walk, const cJSON *spec)
{
    const char *host = walk->step->connection->host;
    const struct pod_resolver resolver = resolver_of(spec, walk->step->namespace);
    const struct name_lookup lookup = resolver.nameserver == NAMESERVER_NODE
                                          ? (struct name_lookup){ 0 }
                                          : look_up(walk, &resolver);

    if (walk->model->input == INPUT_RECORDING && !json_get(spec, "dnsPolicy"))
        walk_mark_unchecked(walk, "the client's DNS settings, which are not recorded");
    if (asks_cluster_dns(walk, &resolver))
        cluster_dns_visit(walk, resolver.uses_tcp ? "TCP" : "UDP");
    else if (lookup.full_name)
        walk_doubts(
            walk, NULL,
            scratch_printf("it asks the nameserver %s, which is not known to be cluster DNS",
                           resolver.address));
    walk_mark_unchecked(
        walk, "the configuration of cluster DNS, whose domain is taken to be " CLUSTER_DOMAIN);
    if (lookup.full_name) {
        if (resolver_tries_bare_first(&resolver, host) && !name_is_under(host, CLUSTER_DOMAIN))
            walk_note(walk, scratch_printf("With ndots:%d, an image that uses musl does not try "
                                           "the search path for %s, and fails.",
                                           (int)resolver.ndots, host));
        send_to(walk, lookup.name);
    } else if (!resolver.setting || !blame_settings(walk, &resolver, lookup.may_leave_cluster)) {
        explain_unknown_name(walk, &resolver, &lookup);
    }
}

bool hop_client(struct walk *walk, struct path_step *step)
{
    const struct connection *to = step->connection;
    const cJSON *spec;
    const char *address;
    struct ip ip;

    step->client = step->item;
    if (to->needs_tcp)
        step->protocol = "TCP";
    if (!to->host) {
        send_to(walk, (struct service_name){ NULL, to->service,
                                             to->namespace ? to->namespace : step->namespace });
        return true;
    }
    spec = json_get(pod_json_of(client_pods(walk, step->item).items[0]), "spec");
    address = ip_parse(to->host, &ip) ? to->host : hosts_file_address(spec, to->host);
    if (address && address != to->host)
        walk_note(walk, scratch_printf("The pod's /etc/hosts gives %s the address %s, so DNS is "
                                       "not asked.",
                                       to->host, address));
    if (address)
        send_to_address(walk, address);
    else
        follow_name(walk, spec);
    return true;
}
