/* Whether anybody publishes the Service's endpoints, and whether what is published keeps up. */
#include "base/typo.h"
#include "history/diagnosis/subject.h"
#include "k8s/labels.h"

#define UPSTREAM_MANAGER "endpointslice-controller.k8s.io"

static const char check_controller[] =
    "check that kube-controller-manager, or whatever replaces its slice controller, runs and may "
    "write slices";

static bool blame_stray_slice(struct subject *s)
{
    const struct namespace_items *here = inventory_namespace(s->inventory, s->item->namespace);
    const char *name = s->item->name;
    size_t left = s->inventory->search_limit;

    for (const struct item *item = here ? here->stray_slices : NULL; item && left--;
         item = item->next) {
        const char *label =
            json_string(json_at(item_json(item), "metadata.labels"), LABEL_SERVICE_NAME);

        if (!span_starts_with(span_of(item->name), name) &&
            !(label && edit_distance(label, name) <= 2))
            continue;
        subject_add_cause(
            s,
            (struct cause){ CERTAIN, "slice-label", "EndpointSlice", item->name,
                            label ? scratch_printf("its label " LABEL_SERVICE_NAME " says %s, so "
                                                   "no proxy pairs it with this Service",
                                                   label)
                                  : "it lacks the label " LABEL_SERVICE_NAME ", so no proxy "
                                    "pairs it with this Service",
                            scratch_printf("kubectl -n %s label --overwrite endpointslice "
                                           "%s " LABEL_SERVICE_NAME "=%s",
                                           item->namespace, item->name, name) });
        return true;
    }
    return false;
}

static bool blame_unmirrored(struct subject *s)
{
    const cJSON *json = subject_legacy_endpoints(s);
    const bool skipped =
        text_equal(json_string(json_at(json, "metadata.labels"), LABEL_SKIP_MIRROR), "true");

    if (!offers_read(json).count)
        return false;
    if (*s->service->uid || skipped)
        subject_add_cause(
            s, (struct cause){ CERTAIN, "not-mirrored", "Endpoints", s->item->name,
                               skipped ? "the label " LABEL_SKIP_MIRROR " keeps its addresses out "
                                         "of slices, and proxies read only slices"
                                       : "no slice mirrors its addresses, and proxies read only "
                                         "slices",
                               skipped ? "remove the label, or write an EndpointSlice"
                                       : "check that the mirroring controller runs, or write an "
                                         "EndpointSlice" });
    return true;
}

static void explain_no_selector(struct subject *s)
{
    const bool certain = s->diagnosis->basis == BASIS_PUBLISHED;

    if (blame_stray_slice(s) || blame_unmirrored(s))
        return;
    /* The API servers publish themselves. */
    if (!certain && strcmp(s->item->key, "default/kubernetes/Service") == 0)
        return;
    if (certain || s->diagnosis->basis == BASIS_TEMPLATES)
        subject_add_cause(
            s, (struct cause){ certain ? CERTAIN : SUSPECTED, "no-selector",
                               .message = certain ? "it has no selector, and nobody publishes an "
                                                    "endpoint for it"
                                                  : "it has no selector, and the input has no "
                                                    "endpoints for it",
                               .advice = "add spec.selector, or write an EndpointSlice" });
}

static bool is_upstream_slice(const struct slice *slice)
{
    return text_equal(json_string(json_at(slice->json, "metadata.labels"), LABEL_SLICE_MANAGER),
                      UPSTREAM_MANAGER);
}

static bool has_ready(const struct slice *slice)
{
    for (size_t i = 0; i < slice->offers.count; i++)
        if (endpoint_is_ready(&slice->offers.items[i].endpoint))
            return true;
    return false;
}

static void blame_leftover(struct subject *s, const struct slice *slice)
{
    subject_add_cause(
        s,
        (struct cause){ CERTAIN, "leftover-slice", "EndpointSlice", slice->item->name,
                        "it is left from when the Service had a selector; nobody updates it, and "
                        "its addresses still get traffic",
                        scratch_printf("kubectl -n %s delete endpointslice %s",
                                       slice->item->namespace, slice->item->name) });
}

static void blame_stale(struct subject *s, const struct slice *slice, const char *pod,
                        const char *message)
{
    /* The controller may be only a moment behind, which a listing cannot tell. */
    subject_add_cause(s, (struct cause){ SUSPECTED, "stale-slice", "Pod", pod,
                                         scratch_printf("%s %s", item_title(slice->item), message),
                                         check_controller });
}

static void compare_ports(struct subject *s, const struct slice *slice, const struct offer *offer,
                          const struct member *member)
{
    const struct ports wanted = member_ports(member);

    for (const struct port *want = wanted.items; want < wanted.items + wanted.count; want++)
        for (const struct port *have = offer->ports.items;
             have < offer->ports.items + offer->ports.count; have++)
            if (strcmp(have->name, want->name) == 0 && have->number != want->number)
                blame_stale(s, slice, member->pod->name,
                            scratch_printf("lists it on port %d, where targetPort gives %d",
                                           have->number, want->number));
}

static void compare_with_pods(struct subject *s, const struct slice *slice)
{
    for (size_t i = 0; i < slice->offers.count; i++) {
        const struct offer *offer = &slice->offers.items[i];
        const struct backend *backend = subject_backend(s, slice, offer);

        if (!endpoint_is_ready(&offer->endpoint) || !text_equal(offer->endpoint.target.kind, "Pod"))
            continue;
        if (!backend->pod)
            blame_stale(s, slice, backend->name,
                        "still lists it as ready, though it is gone or no longer selected");
        else if (!backend->pod->ready && !s->service->publish_not_ready)
            blame_stale(s, slice, backend->name, "still lists it as ready, though it is not");
        else
            compare_ports(s, slice, offer, &(struct member){ s->service, backend->pod });
    }
}

static bool should_be_ready(const struct subject *s, const struct pod *pod)
{
    const struct member member = member_of(&s->inventory->cluster, s->service, pod);

    for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++)
        if ((s->inventory->nodes ? member_status : member_status_ignoring_nodes)(&member, family) ==
            MEMBER_READY)
            return member_ports(&member).count || !s->service->port_count;
    return false;
}

static void find_unpublished(struct subject *s)
{
    for (const struct backend *backend = s->backends; backend; backend = backend->hh.next)
        if (backend->pod && !backend->is_ready && should_be_ready(s, backend->pod))
            subject_add_cause(
                s, (struct cause){ s->diagnosis->ready ? SUSPECTED : CERTAIN, "not-published",
                                   "Pod", backend->name,
                                   s->slices ? "it is ready, but no slice lists it as ready"
                                             : "it is ready, but the Service has no EndpointSlice: "
                                               "nobody is publishing",
                                   check_controller });
}

/* A slice that somebody adds by hand, or through one of our other jobs, follows no selector. */
static bool follows_selector(const struct slice *slice)
{
    const cJSON *metadata = json_get(slice->json, "metadata");

    return !json_get(json_get(metadata, "labels"), LABEL_JOB) &&
           (is_upstream_slice(slice) || object_controller(metadata));
}

void diagnose_publishing(struct subject *s)
{
    const bool selects = service_selects_pods(s->service);

    if (!selects && s->request.mode == REQUEST_OFF && !s->backends &&
        !subject_has_cause(s, "not-enabled"))
        explain_no_selector(s);
    if (s->diagnosis->basis != BASIS_PUBLISHED)
        return;
    for (const struct slice *slice = s->slices; slice; slice = slice->next) {
        if (!selects && is_upstream_slice(slice) && has_ready(slice))
            blame_leftover(s, slice);
        else if (selects && s->sees_pods && follows_selector(slice))
            compare_with_pods(s, slice);
    }
    if (selects)
        find_unpublished(s);
}
