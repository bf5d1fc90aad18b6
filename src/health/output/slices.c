#include "health/output/slices.h"

#include <inttypes.h>

#include "health/output/names.h"
#include "health/state/backends.h"

enum { MAX_NOTE_BYTES = 32 << 10 };

struct endpoint backend_endpoint(const struct backend *backend)
{
    const struct candidate *candidate = &backend->candidate;
    const struct origin *origin = backend->origin;
    const struct checked_service *service = backend->service;
    struct endpoint endpoint = { .hostname = backend->hostname, .terminating = TRI_FALSE };
    bool serving = candidate->ready;

    if (origin) {
        /* One that a policy kept out must not come in as kube-proxy's last resort. */
        const bool was_kept_out =
            !backend->served && (service->check.max_ready > 0 || candidate->backup);

        endpoint = endpoint_read(json_tree(span_of(origin->endpoint)));
        serving =
            origin->serving && (candidate->ready || (origin->terminating && candidate->health.up &&
                                                     !was_kept_out && !backend->drained));
    }
    if (candidate->ready && service->hints != HINTS_NONE)
        endpoint.hint_zone = endpoint.zone;
    if (candidate->ready && service->hints == HINTS_NODE)
        endpoint.hint_node = endpoint.node;
    endpoint.address = scratch_printf("%s", ip_format(&backend->addr).text);
    endpoint.ready = tristate_of(candidate->ready);
    endpoint.serving = tristate_of(serving);
    return endpoint;
}

/* As with the answers of names, once there has been a note there is always one. */
static void note_drained(cJSON *annotations, struct checked_service *service)
{
    struct buf addresses = { 0 };

    backends_sort(service);
    for (const struct backend *backend = service->backends;
         backend && addresses.len < MAX_NOTE_BYTES; backend = backend->hh.next)
        if (backend->drained && backend->candidate.health.up)
            buf_printf(&addresses, "%s%s", addresses.len ? "," : "",
                       ip_format(&backend->addr).text);
    service->notes_drained |= addresses.len > 0;
    if (service->notes_drained)
        json_set(annotations, ANNOTATION_DRAINED, cJSON_CreateString(buf_to_scratch(&addresses)));
}

static cJSON *annotations_of(struct checked_service *service)
{
    cJSON *annotations = names_annotations(service);

    note_drained(annotations, service);
    if (service->check.role == ROLE_PRIMARY && service->timeline.number > 0)
        json_set(annotations, ANNOTATION_PRIMARY,
                 cJSON_CreateString(
                     scratch_printf("{\"cluster\":\"%" PRIu64 "\",\"timeline\":%" PRIu32 "}",
                                    service->timeline.cluster_id, service->timeline.number)));
    return annotations;
}

void slices_set_template(struct checked_service *service)
{
    if (!service->slice_set)
        return;
    slice_set_want(service->slice_set, &(struct slice_template){
                                           .owner_uid = service->uid,
                                           .labels = json_tree(span_of(service->labels)),
                                           .annotations = annotations_of(service),
                                           .placeholders = service->families,
                                           .terminating = service->terminating,
                                           .demote_first = service->check.max_ready > 0,
                                       });
}

void slices_put(struct backend *backend)
{
    struct slice_set *slices = backend->service->slice_set;

    if (slices && backend_is_listed(backend)) {
        const struct endpoint endpoint = backend_endpoint(backend);

        slice_set_put(slices, backend->id, &endpoint, backend_ports(backend));
        backend->slice_id = backend->id;
    } else if (slices) {
        slice_set_drop(slices, backend->id);
    }
}

void slices_drop_if_stale(struct backend *backend)
{
    if (!backend->slice_id || (!backend->gone && backend->slice_id == backend->id))
        return;
    slice_set_drop(backend->service->slice_set, backend->slice_id);
    backend->slice_id = 0;
}
