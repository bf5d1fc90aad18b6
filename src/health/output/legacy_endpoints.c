#include "health/output/legacy_endpoints.h"

#include "health/output/names.h"
#include "health/output/slices.h"
#include "health/output/verdicts.h"
#include "health/state/backends.h"
#include "health/state/published.h"
#include "k8s/subsets.h"

static bool is_included(const struct backend *backend)
{
    return backend->candidate.ready ||
           (!backend->service->all->rules.endpoints_only && backend_is_listed(backend) &&
            !(backend->origin && backend->origin->terminating));
}

/* The subset for this set of ports. Subsets keep the order in which their first backends come. */
static struct subset *subset_for(struct subsets *subsets, struct port_set *ports)
{
    for (size_t i = subsets->count; i-- > 0;)
        if (subsets->items[i].ports == ports->items)
            return &subsets->items[i];
    subsets->items[subsets->count] =
        (struct subset){ addresses_with_room(ports->users), addresses_with_room(ports->users),
                         ports->items, ports->count };
    return &subsets->items[subsets->count++];
}

static struct subsets subsets_of(struct checked_service *service, size_t *ready)
{
    struct subsets subsets = { scratch_array(HASH_COUNT(service->port_sets), sizeof *subsets.items),
                               0 };

    backends_sort(service);
    for (const struct backend *backend = service->backends; backend; backend = backend->hh.next) {
        struct endpoint *endpoint;
        struct addresses *list;
        struct subset *subset;

        if (!is_included(backend))
            continue;
        subset = subset_for(&subsets, backend->ports);
        list = backend->candidate.ready ? &subset->ready : &subset->not_ready;
        endpoint = scratch_alloc(sizeof *endpoint);
        *endpoint = backend_endpoint(backend);
        list->items[list->count++] = endpoint;
        *ready += backend->candidate.ready;
    }
    subsets_truncate(subsets);
    return subsets;
}

static void put_ownership(struct buf *out, const struct checked_service *service)
{
    cJSON *labels = json_tree(span_of(service->labels));

    if (!cJSON_IsObject(labels))
        labels = cJSON_CreateObject();
    json_set(labels, LABEL_SKIP_MIRROR, cJSON_CreateString("true"));
    json_set(labels, LABEL_ENDPOINTS_MANAGER, cJSON_CreateString(service->all->rules.manager));
    json_set(labels, LABEL_JOB, cJSON_CreateString("targets"));
    json_put_tree(out, "labels", labels);
    if (!*service->uid)
        return;
    buf_add(out, ",\"ownerReferences\":[{\"apiVersion\":\"v1\",\"kind\":\"Service\"");
    json_put_string(out, "name", service->name);
    json_put_string(out, "uid", service->uid);
    buf_add(out, ",\"controller\":true}]");
}

/* Under the preset, labels and owners are left out, and so stay as they are. */
static void put_object(struct buf *out, struct checked_service *service, struct subsets subsets)
{
    const struct published_legacy live = published_legacy(service);
    cJSON *annotations = service->all->rules.endpoints_only ? names_annotations(service) : NULL;

    if (annotations && (!live.exists || live.enabled))
        json_set(annotations, OUR_PREFIX "enable", cJSON_CreateString("true"));
    buf_add(out, "{\"apiVersion\":\"v1\",\"kind\":\"Endpoints\",\"metadata\":{");
    json_put_string(out, "name", service->name);
    json_put_string(out, "namespace", service->namespace);
    json_put_tree(out, "annotations", json_is_empty(annotations) ? NULL : annotations);
    if (!service->all->rules.endpoints_only)
        put_ownership(out, service);
    json_close(out, '}');
    json_put_raw(out, "subsets", span_of(subsets_text(subsets)));
    json_close(out, '}');
}

static void apply(struct checked_service *service, struct subsets subsets)
{
    struct buf object = { 0 };
    uint64_t hash;

    put_object(&object, service, subsets);
    hash = hash_bytes(service->terminating, object.p, object.len);
    if (service->legacy != LEGACY_APPLIED || hash != service->legacy_hash) {
        struct buf *out = emit_begin(&service->all->emitter, RECORD_APPLY);

        if (service->terminating)
            json_put_bool(out, "updateOnly", true);
        json_put_raw(out, "object", buf_span(&object));
        emit_end(&service->all->emitter);
    }
    service->legacy = LEGACY_APPLIED;
    service->legacy_hash = hash;
    buf_free(&object);
}

static void release(struct checked_service *service)
{
    const struct identity id =
        object_named(KIND_ENDPOINTS, service->namespace, service->name, NULL);

    if (service->legacy != LEGACY_NONE)
        emit_release(&service->all->emitter, &id);
    service->legacy = LEGACY_NONE;
}

/* Only Endpoints that are seen to carry our labels are removed. One whose creation is still under
 * way comes back here when it is seen. */
void legacy_endpoints_withdraw(struct checked_service *service)
{
    const struct published_legacy live = published_legacy(service);
    const struct identity id =
        object_named(KIND_ENDPOINTS, service->namespace, service->name, live.uid);
    const uint64_t hash = hash_text(0, live.uid);

    if (service->mode == SERVICE_LEFT || service->all->rules.endpoints_only || !live.ours) {
        release(service);
    } else if (service->legacy != LEGACY_REMOVED || hash != service->legacy_hash) {
        emit_remove(&service->all->emitter, &id);
        service->legacy = LEGACY_REMOVED;
        service->legacy_hash = hash;
    }
}

static bool sole_object_may_be_written(struct checked_service *service, size_t ready)
{
    const bool taken = published_legacy(service).has_job;

    if (taken && !service->legacy_is_taken)
        service_event(service, (struct event_text){
                                   true, "Conflict",
                                   "its Endpoints belong to another endpipe pipeline, and "
                                   "are left alone; stop that one, and delete its objects" });
    service->legacy_is_taken = taken;
    return !taken && (ready > 0 || service->check.all_down == ALL_DOWN_EMPTY);
}

/* Taking over someone's Endpoints ends their mirroring, so our slices must be serving by then. */
static bool copy_may_be_written(const struct checked_service *service, size_t ready)
{
    const struct published_legacy live = published_legacy(service);

    if (!live.exists || live.ours || service->legacy == LEGACY_APPLIED)
        return true;
    return ready > 0 &&
           (published_has_slices(service) || service->all->first_write == WRITE_WHEN_SETTLED);
}

void legacy_endpoints_emit(struct checked_service *service)
{
    struct subsets subsets;
    size_t ready = 0;

    if (!service->wants_legacy) {
        legacy_endpoints_withdraw(service);
    } else if (service->legacy_stale) {
        subsets = subsets_of(service, &ready);
        if (service->all->rules.endpoints_only ? sole_object_may_be_written(service, ready)
                                               : copy_may_be_written(service, ready))
            apply(service, subsets);
        else
            release(service);
    }
    service->legacy_stale = false;
}
