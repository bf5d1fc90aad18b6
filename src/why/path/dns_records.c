#include "why/path/dns_records.h"

#include "why/path/resolver.h"
#include "why/path/routing.h"

/* A StatefulSet gives its pods their own names as hostnames, under its serviceName. */
static bool would_have_hostname(const struct item *workload, const char *service,
                                const char *hostname)
{
    const struct parsed parsed = parsed_of(workload);
    const int64_t first = json_int(json_get(parsed.spec, "ordinals"), "start", 0);
    const char *dash = strrchr(hostname, '-');
    const int64_t ordinal = dash ? strtoll(dash + 1, NULL, 10) : -1;

    if (workload->kind != API_STATEFUL_SET)
        return strcmp(workload->pod->hostname, hostname) == 0 &&
               strcmp(workload->pod->subdomain, service) == 0;
    return strcmp(json_text(parsed.spec, "serviceName"), service) == 0 && ordinal >= first &&
           ordinal - first < json_int(parsed.spec, "replicas", 1) &&
           strcmp(hostname, scratch_printf("%s-%lld", workload->name, (long long)ordinal)) == 0;
}

static bool is_published(const struct subject *s, const char *hostname, bool must_be_ready)
{
    for (const struct subject_slice *slice = s->slices; slice; slice = slice->next) {
        for (size_t i = 0; i < slice->offers.count; i++) {
            const struct endpoint *endpoint = &slice->offers.items[i].endpoint;

            if ((endpoint_is_ready(endpoint) || !must_be_ready) &&
                (!hostname || endpoint_goes_by(endpoint, hostname)))
                return true;
        }
    }
    return false;
}

enum tristate dns_has_record(const struct subject *s, const char *hostname)
{
    if (s->basis == BASIS_ALIAS)
        return hostname ? TRI_UNSET : TRI_TRUE;
    if (!hostname && !s->service->headless)
        return TRI_TRUE;
    if (s->basis == BASIS_PUBLISHED || s->basis == BASIS_PODS)
        return tristate_of(is_published(s, hostname, true));
    for (size_t i = 0; i < s->workloads.count; i++)
        if (!hostname || would_have_hostname(s->workloads.items[i], s->item->name, hostname))
            return TRI_TRUE;
    return s->basis == BASIS_TEMPLATES && s->workloads.count ? TRI_FALSE : TRI_UNSET;
}

int32_t untranslated_port(const struct path_step *step)
{
    return step->client && step->port && (step->subject->service->headless || step->hostname)
               ? port_parse(step->port)
               : 0;
}

static void check_hostname(struct walk *walk, struct path_step *step)
{
    const struct subject *s = step->subject;
    const enum tristate exists = dns_has_record(s, step->hostname);

    if (exists == TRI_UNSET)
        step->doubt = scratch_printf("the input does not show whether it has an endpoint named %s",
                                     step->hostname);
    if (exists != TRI_FALSE)
        return;
    step->outcome = OUTCOME_FAILS;
    step->verdict = scratch_printf("DNS has no record for its endpoint %s", step->hostname);
    if (is_published(s, step->hostname, false))
        walk_blame(walk, (struct cause){ CAUSE_NO_NAME, NULL,
                                         scratch_printf("its endpoint %s is not ready, so DNS has "
                                                        "no record for it",
                                                        step->hostname),
                                         .advice = "make that pod ready, or set "
                                                   "publishNotReadyAddresses" });
    else
        walk_blame(walk, (struct cause){ CAUSE_NO_NAME, NULL,
                                         scratch_printf("none of its endpoints has the hostname "
                                                        "%s, so DNS has no record for it",
                                                        step->hostname),
                                         .advice = "correct the name, or name this Service in the "
                                                   "StatefulSet's serviceName or the pod's "
                                                   "subdomain" });
}

/* The server may listen on both ports, so a port that is not translated is only suspect. */
static void check_port(struct walk *walk, struct path_step *step)
{
    const struct subject *s = step->subject;
    const struct item_array *servers = subject_servers(s);
    const int32_t dialled = untranslated_port(step);
    int32_t target;

    if (!dialled || s->port_count != 1 || s->ports->port != dialled || !servers->count)
        return;
    target = member_port(&(struct member){ s->service, servers->items[0]->pod }, s->ports);
    if (!target || target == dialled)
        return;
    step->doubt = scratch_printf("the pods may not listen on port %d", dialled);
    walk_blame(walk, (struct cause){ CAUSE_UNTRANSLATED_PORT, NULL,
                                     scratch_printf("DNS gives the client a pod's own address, so "
                                                    "nothing turns port %d into the targetPort %d",
                                                    dialled, target) });
}

bool hop_dns_records(struct walk *walk, struct path_step *step)
{
    if (!step->client)
        return false;
    if (step->hostname)
        check_hostname(walk, step);
    else if (step->subject->basis != BASIS_ALIAS &&
             dns_has_record(step->subject, NULL) == TRI_FALSE)
        walk_note(walk, scratch_printf("The %s is headless, so its name does not resolve while no "
                                       "endpoint is ready.",
                                       full_title(step->item)));
    check_port(walk, step);
    return true;
}
