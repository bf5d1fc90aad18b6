#include "history/diagnosis/subject.h"

static void diagnose_alias(struct subject *s)
{
    const char *alias = json_text(s->spec, "externalName");
    char *rest = scratch_printf("%s", alias);
    const char *name = strsep(&rest, "."), *namespace = strsep(&rest, ".");
    struct ip address;

    if (ip_parse(alias, &address))
        subject_add_cause(
            s,
            (struct cause){ CERTAIN, "external-name",
                            .message = scratch_printf("externalName is the address %s, which DNS "
                                                      "serves as a name that does not resolve",
                                                      alias),
                            .advice = "give a host name, or list the address in a slice" });
    if (!rest || !span_starts_with(span_of(rest), "svc.") || !*s->service->uid)
        return;
    subject_need(s, scratch_printf("services?namespace=%s", namespace));
    if (inventory_covers(s->inventory, KIND_SERVICE, namespace) &&
        !inventory_find(s->inventory, "Service", namespace, name))
        subject_add_cause(s, (struct cause){ CERTAIN, "external-name",
                                             .message = scratch_printf(
                                                 "externalName points to the Service %s/%s, "
                                                 "which does not exist",
                                                 namespace, name),
                                             .advice = "correct spec.externalName" });
}

static void diagnose_service(struct subject *s)
{
    if (s->service->terminating)
        subject_add_cause(s, (struct cause){ SUSPECTED, "service-terminating",
                                             .message = "it is being deleted",
                                             .advice = "make it anew once its finalizers let go" });
    if (strcmp(json_text(s->spec, "type"), "LoadBalancer") == 0 && *s->service->uid &&
        json_is_empty(json_at(s->json, "status.loadBalancer.ingress")))
        subject_add_cause(
            s,
            (struct cause){ SUSPECTED, "load-balancer-pending",
                            .message = "its load balancer has no address yet, so only the cluster "
                                       "IP and the node ports work",
                            .advice = scratch_printf("check that a load-balancer controller runs: "
                                                     "kubectl -n %s describe service %s",
                                                     s->item->namespace, s->item->name) });
}

static const char *verdict_of(const struct subject *s)
{
    const struct diagnosis *d = s->diagnosis;

    switch (d->basis) {
    case BASIS_ALIAS:
        return scratch_printf("a DNS alias of %s", json_text(s->spec, "externalName"));
    case BASIS_TEMPLATES:
        if (!s->selector)
            return "not deployed yet";
        return scratch_printf("not deployed yet; it selects %zu pod template%s", s->templates.count,
                              s->templates.count == 1 ? "" : "s");
    case BASIS_NONE:
        return "the input does not show its endpoints";
    case BASIS_PUBLISHED:
    case BASIS_PODS:
        break;
    }
    if (!d->total)
        return "0 endpoints can take traffic";
    return scratch_printf("%zu of %zu endpoint%s can take traffic", d->ready, d->total,
                          d->total == 1 ? "" : "s");
}

static int compare_causes(const struct cause *a, const struct cause *b)
{
    return (int)a->certainty - (int)b->certainty;
}

static int compare_unreached(const void *left, const void *right)
{
    return strcmp(((const struct unreached *)left)->address,
                  ((const struct unreached *)right)->address);
}

static void conclude(struct subject *s)
{
    struct diagnosis *d = s->diagnosis;

    if (d->basis == BASIS_PUBLISHED && !d->ready && !d->causes)
        subject_add_cause(s, (struct cause){ CERTAIN, "none-ready",
                                             .message = "no endpoint is published as ready",
                                             .advice = "check whatever writes its slices" });
    DL_SORT(d->causes, compare_causes);
    for (const struct cause *cause = d->causes; cause; cause = cause->next)
        *(cause->certainty == CERTAIN ? &d->faults : &d->suspicions) += 1;
    if (d->unreached_count)
        qsort(d->unreached, d->unreached_count, sizeof *d->unreached, compare_unreached);
    d->verdict = verdict_of(s);
}

struct diagnosis diagnose(const struct inventory *inventory, const struct item *service,
                          struct target_reports reports)
{
    struct diagnosis diagnosis = { service->namespace, service->name, .notes = cJSON_CreateArray(),
                                   .needs = cJSON_CreateArray() };
    struct subject subject = { .inventory = inventory, .item = service, .diagnosis = &diagnosis };

    subject_gather(&subject);
    if (diagnosis.basis == BASIS_ALIAS) {
        diagnose_alias(&subject);
    } else {
        diagnose_proxies(&subject); /* first, since the others ask how many endpoints work */
        diagnose_workloads(&subject);
        diagnose_pods(&subject);
        diagnose_ports(&subject);
    }
    diagnose_checks(&subject, reports);
    if (diagnosis.basis != BASIS_ALIAS)
        diagnose_publishing(&subject);
    diagnose_service(&subject);
    conclude(&subject);
    subject_free(&subject);
    return diagnosis;
}

const struct unreached *diagnosis_unreached(const struct diagnosis *diagnosis, const char *address)
{
    if (!diagnosis->unreached_count)
        return NULL;
    return bsearch(&(struct unreached){ address }, diagnosis->unreached, diagnosis->unreached_count,
                   sizeof *diagnosis->unreached, compare_unreached);
}
