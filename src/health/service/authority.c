#include "health/service/authority.h"

/* An address may be the cluster IP of a Service for one pod. */
static void add_address(struct ballot *ballot, struct target address, const cJSON *pod_services)
{
    const char *pod = json_filled(pod_services, ip_format(&address.addr).text);

    ballot->aliases[ballot->alias_count++] =
        target_format(pod ? &(struct target){ pod, .port = address.port } : &address);
}

static void add_aliases(struct ballot *ballot, struct target named, const struct host *host,
                        const struct service_spec *spec)
{
    const cJSON *pod_services = json_tree(span_of(spec->pod_services));

    ballot->aliases = scratch_array(host ? host->answer.count + 1 : 1, sizeof *ballot->aliases);
    if (!host)
        add_address(ballot, named, pod_services);
    for (size_t i = 0; host && i < host->answer.count; i++)
        add_address(ballot, (struct target){ NULL, host->answer.addresses[i], named.port },
                    pod_services);
    ballot->awaits_lookup = host && !host->known;
    ballot->is_unresolved = host && host->answer.count == 0 && host->nxdomain_count == 0;
}

struct ballot authority_count(const struct monitored_service *service)
{
    struct seats seats;

    if (!service_wants_primary(service))
        return (struct ballot){ 0 };
    seats = remembered_present(&service->remembered).seats;
    return service->sentinels ? group_count_sentinel_votes(service->sentinels, seats)
                              : group_count_member_votes(&service->targets, seats);
}

/* The members of a replication group report their own names, so only a name that the Sentinels
 * announce is looked up. */
struct ballot authority_count_and_resolve(struct monitored_service *service, int64_t now_ms)
{
    struct ballot ballot = authority_count(service);
    struct group *announced = service->announced;
    struct target master = { 0 };

    if (!announced || !ballot.master || target_parse(ballot.master, &master) ||
        name_is_srv(master.name))
        return ballot;
    names_follow(&announced->names,
                 &(struct group_spec){ .items = &(struct list_item){ .name = (char *)master.name },
                                       .item_count = 1,
                                       .families = ALL_FAMILIES },
                 &announced->requester, NULL, now_ms);
    announced->names.has_news = false;
    add_aliases(&ballot, master, announced->names.hosts, service->spec);
    return ballot;
}
