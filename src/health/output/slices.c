#include "health/output/slices.h"

#include "health/output/names.h"
#include "health/state/backends.h"

struct endpoint backend_endpoint(const struct backend *backend)
{
    const struct candidate *candidate = &backend->candidate;
    const struct pod_facts *pod = backend->pod;
    struct endpoint endpoint = { .terminating = TRI_FALSE };
    bool serving = candidate->ready;

    if (pod) {
        endpoint = endpoint_read(json_tree(span_of(pod->endpoint)));
        serving = pod->serving && (candidate->ready || (pod->terminating && candidate->health.up));
    }
    endpoint.address = scratch_printf("%s", ip_format(&backend->addr).text);
    endpoint.ready = tristate_of(candidate->ready);
    endpoint.serving = tristate_of(serving);
    return endpoint;
}

void slices_set_template(struct checked_service *service)
{
    if (!service->slice_set)
        return;
    slice_set_want(service->slice_set, &(struct slice_template){
                                           .owner_uid = service->uid,
                                           .labels = json_tree(span_of(service->labels)),
                                           .annotations = names_annotations(service),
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
