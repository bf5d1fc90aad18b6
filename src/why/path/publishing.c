/* Whether anybody publishes the Service's endpoints, and whether what is published keeps up. */
#include "why/model/published.h"
#include "why/path/command.h"
#include "why/path/subject.h"

#define UPSTREAM_MANAGER "endpointslice-controller.k8s.io"

enum { PUBLISHING_GRACE_MS = 10000 };

/* A slice that is meant for the Service db is called db or db-SUFFIX, or has a label near to db. */
static bool may_be_meant_for(const struct item *slice, const char *label, const char *service)
{
    const char *suffix =
        span_starts_with(span_of(slice->name), service) ? slice->name + strlen(service) : NULL;

    if (object_controller(item_metadata(slice)))
        return false;
    if (label)
        return is_typo_of(label, service);
    return suffix && (!*suffix || (*suffix == '-' && !strchr(suffix + 1, '-')));
}

static bool blame_stray_slice(struct subject *s)
{
    const struct model *model = s->walk->model;
    const char *namespace = s->item->namespace;
    size_t left = s->walk->search_limit;

    for (const struct item_link *l = model_list(model, API_SLICE, namespace); l && left--;
         l = l->next) {
        const char *label =
            json_string(json_get(item_metadata(l->item), "labels"), LABEL_SERVICE_NAME);
        const struct item *named =
            model_find(model, API_SERVICE, namespace, label ? label : l->item->name);

        if ((named && (label || named != s->item)) ||
            !may_be_meant_for(l->item, label, s->item->name))
            continue;
        walk_blame(s->walk,
                   (struct cause){
                       CAUSE_SLICE_LABEL, l->item,
                       label
                           ? scratch_printf("its label " LABEL_SERVICE_NAME " says %s, so no proxy "
                                            "pairs it with this Service",
                                            label)
                           : "it lacks the label " LABEL_SERVICE_NAME ", so no proxy pairs it with "
                             "this Service",
                       .command = command_if_live(
                           s->walk,
                           COMMAND_ON(s->walk, l->item, "label --overwrite",
                                      scratch_printf(LABEL_SERVICE_NAME "=%s", s->item->name))) });
        return true;
    }
    return false;
}

static bool blame_unmirrored(struct subject *s)
{
    const struct item *legacy = subject_legacy_endpoints(s);
    const cJSON *json = legacy ? item_json(legacy) : NULL;
    const bool skipped =
        text_equal(json_string(json_at(json, "metadata.labels"), LABEL_SKIP_MIRROR), "true");

    if (!offers_read(json).count)
        return false;
    if (skipped)
        walk_blame(s->walk,
                   (struct cause){ CAUSE_NOT_MIRRORED, legacy,
                                   "the label " LABEL_SKIP_MIRROR
                                   " keeps its addresses out of slices, "
                                   "and proxies read only slices",
                                   .advice = "remove the label, or write an EndpointSlice" });
    else if (s->item->is_deployed)
        walk_blame(s->walk, (struct cause){
                                CAUSE_NOT_MIRRORED, legacy,
                                "no slice mirrors its addresses, and proxies read only slices" });
    return true;
}

/* A controller that makes a Service with no selector may serve it with no endpoints at all. */
static void explain_no_selector(struct subject *s, struct path_step *step)
{
    const char *owner = subject_owner(s);

    if (blame_stray_slice(s) || blame_unmirrored(s))
        return;
    if (owner) {
        walk_blame(s->walk,
                   (struct cause){
                       CAUSE_NO_SELECTOR, NULL,
                       scratch_printf("it has no selector and no endpoints; the controller of %s "
                                      "fills it, or serves it in its own way",
                                      owner),
                       HARM_NOTE });
        step->serves = TRI_UNSET;
    } else if (s->basis == BASIS_PUBLISHED) {
        walk_blame(s->walk,
                   (struct cause){ CAUSE_NO_SELECTOR, NULL,
                                   "it has no selector, and nobody publishes an endpoint for it" });
    } else if (s->basis == BASIS_TEMPLATES) {
        walk_blame(s->walk,
                   (struct cause){ CAUSE_NO_SELECTOR, NULL,
                                   "it has no selector, and the input has no endpoints for it",
                                   subject_loses_workload(s) ? HARM_FAULT : HARM_USUAL });
    }
}

static bool is_upstream_slice(const struct subject_slice *slice)
{
    return text_equal(json_string(json_at(slice->json, "metadata.labels"), LABEL_SLICE_MANAGER),
                      UPSTREAM_MANAGER);
}

static bool has_ready(const struct subject_slice *slice)
{
    for (size_t i = 0; i < slice->offers.count; i++)
        if (endpoint_is_ready(&slice->offers.items[i].endpoint))
            return true;
    return false;
}

static void blame_leftover(struct subject *s, const struct subject_slice *slice)
{
    walk_blame(s->walk,
               (struct cause){
                   CAUSE_LEFTOVER_SLICE, slice->item,
                   "it is left from when the Service had a selector; nobody updates it, and its "
                   "addresses still get traffic",
                   .command = command_if_live(s->walk,
                                              COMMAND_ON(s->walk, slice->item, "delete", NULL)) });
}

static void blame_stale(struct subject *s, const struct subject_slice *slice, const char *pod,
                        const char *message)
{
    walk_blame(s->walk,
               (struct cause){ CAUSE_STALE_SLICE,
                               .message = scratch_printf("%s %s", item_title(slice->item), message),
                               .kind = "Pod", .name = pod });
}

static void compare_ports(struct subject *s, const struct subject_slice *slice,
                          const struct offer *offer, const struct member *member)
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

static void compare_with_pods(struct subject *s, const struct subject_slice *slice)
{
    for (size_t i = 0; i < slice->offers.count; i++) {
        const struct offer *offer = &slice->offers.items[i];
        const struct destination *d = subject_destination(s, slice, offer);

        if (!endpoint_is_ready(&offer->endpoint) || !text_equal(offer->endpoint.target.kind, "Pod"))
            continue;
        if (!d->pod)
            blame_stale(s, slice, d->name,
                        "still lists it as ready, though it is gone or no longer selected");
        else if (!d->pod->ready && !s->service->publish_not_ready)
            blame_stale(s, slice, d->name, "still lists it as ready, though it is not");
        else
            compare_ports(s, slice, offer, &(struct member){ s->service, d->pod });
    }
}

static bool should_be_ready(const struct subject *s, const struct pod *pod)
{
    for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++)
        if (subject_membership(s, pod, family) == MEMBER_READY)
            return member_ports(&(struct member){ s->service, pod }).count ||
                   !s->service->port_count;
    return false;
}

/* The controller may be only a moment behind. Files do not tell how long ago that moment was. */
static void find_unpublished(struct subject *s)
{
    for (const struct destination *d = s->destinations; d; d = d->hh.next) {
        if (!d->pod || d->is_ready || !should_be_ready(s, d->pod))
            continue;
        walk_blame(
            s->walk,
            (struct cause){
                CAUSE_NOT_PUBLISHED,
                model_find(s->walk->model, API_POD, d->pod->namespace, d->name),
                s->slices
                    ? "it is ready, but no slice lists it as ready"
                    : "it is ready, but the Service has no EndpointSlice: nobody is publishing",
                s->walk->model->input != INPUT_FILES &&
                        walk_is_recent(s->walk, d->pod->ready_since_ms, PUBLISHING_GRACE_MS)
                    ? HARM_SUSPECT
                    : HARM_USUAL,
                .root = "nobody publishes" });
    }
}

/* A slice that somebody adds by hand, or through one of our other jobs, follows no selector. */
static bool follows_selector(const struct subject_slice *slice)
{
    const cJSON *metadata = json_get(slice->json, "metadata");

    return !json_get(json_get(metadata, "labels"), LABEL_JOB) &&
           (is_upstream_slice(slice) || object_controller(metadata));
}

static void find_failed_writes(struct subject *s, enum api_kind kind)
{
    for (const struct item_link *l =
             model_children(s->walk->model, kind, "Service", s->item->namespace, s->item->name);
         l; l = l->next)
        if (l->item->publication->failure)
            walk_blame(s->walk,
                       (struct cause){
                           CAUSE_WRITE_FAILED, l->item,
                           scratch_printf("its last write failed%s",
                                          message_after_colon(l->item->publication->failure)) });
}

bool hop_publishing(struct walk *walk, struct path_step *step)
{
    struct subject *s = step->subject;
    const bool selects = service_selects_pods(s->service);

    if (s->basis == BASIS_ALIAS)
        return false;
    if (!selects && s->request.mode == REQUEST_OFF && !s->destinations &&
        !walk_has_cause(walk, cause_word(CAUSE_NOT_ENABLED)))
        explain_no_selector(s, step);
    find_failed_writes(s, API_SLICE);
    find_failed_writes(s, API_ENDPOINTS);
    if (s->basis != BASIS_PUBLISHED)
        return true;
    for (const struct subject_slice *slice = s->slices; slice; slice = slice->next) {
        if (!selects && is_upstream_slice(slice) && has_ready(slice))
            blame_leftover(s, slice);
        else if (selects && s->sees_pods && follows_selector(slice))
            compare_with_pods(s, slice);
    }
    if (selects)
        find_unpublished(s);
    return true;
}
