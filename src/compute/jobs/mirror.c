/* The mirror job: what Kubernetes' EndpointSlice mirroring controller does. */
#include "base/limits.h"
#include "compute/job.h"
#include "compute/object_table.h"
#include "k8s/labels.h"
#include "k8s/subsets.h"
#include "slices/reconciler.h"

struct mirror {
    struct job job;
    struct reconciler *reconciler;
    struct object_table names;
};

/* One Endpoints object. */
struct mirrored {
    struct object_entry work;
    struct mirror *job;
    char *text;                  /* its JSON; NULL if it is gone, or is never to be mirrored */
    struct slice_set *slice_set; /* open while it is mirrored */
    size_t invalid, excess;      /* the skipped addresses that were last reported */
};

struct mirror_tally {
    size_t taken, invalid, excess;
};

static void put_addresses(struct slice_set *slice_set, struct addresses list, struct subset *subset,
                          bool ready, struct mirror_tally *tally)
{
    const struct ports ports = { subset->ports, subset->port_count };

    for (size_t i = 0; i < list.count; i++) {
        struct endpoint endpoint = *list.items[i];
        struct ip_text canonical;
        struct ip addr;

        if (tally->taken == SUBSETS_CAPACITY) {
            tally->excess++;
        } else if (!ip_parse(endpoint.address, &addr) || ip_unpublishable(&addr)) {
            tally->invalid++;
        } else {
            canonical = ip_format(&addr);
            endpoint.address = canonical.text;
            endpoint.ready = tristate_of(ready);
            slice_set_put(slice_set, hash_number(endpoint_identity(&endpoint), ports_hash(ports)),
                          &endpoint, ports);
            tally->taken++;
        }
    }
}

static void warn(const struct mirrored *entry, const char *uid, const char *reason,
                 const char *message)
{
    const struct identity id =
        object_named(KIND_ENDPOINTS, entry->work.namespace, entry->work.name, uid);

    emit_event(entry->job->job.context.emitter, &id, &(struct event_text){ true, reason, message });
}

static void report(struct mirrored *entry, const char *uid, struct mirror_tally tally)
{
    if (tally.invalid && tally.invalid != entry->invalid)
        warn(entry, uid, "InvalidIPAddress",
             scratch_printf("addresses not mirrored, since no slice can list them: %zu",
                            tally.invalid));
    if (tally.excess && tally.excess != entry->excess)
        warn(entry, uid, "TooManyAddressesToMirror",
             scratch_printf("addresses not mirrored, since a subset is limited to %d: %zu",
                            SUBSETS_CAPACITY, tally.excess));
    entry->invalid = tally.invalid;
    entry->excess = tally.excess;
}

static size_t address_count(const struct subset *subset)
{
    return subset->ready.count + subset->not_ready.count;
}

/* A megabyte of Endpoints can stand for millions of endpoints, and hold up every other Service. */
static bool repack_within_limits(struct subsets *subsets, struct error *err)
{
    size_t pairs = 0, addresses = 0;

    for (size_t i = 0; i < subsets->count; i++)
        pairs += address_count(&subsets->items[i]) * subsets->items[i].port_count;
    if (pairs > MAX_MIRRORED_PAIRS)
        return error_set(err, "%d pairs of an address and a port", MAX_MIRRORED_PAIRS);
    *subsets = subsets_repack(*subsets);
    for (size_t i = 0; i < subsets->count; i++)
        addresses += address_count(&subsets->items[i]);
    if (subsets->count > MAX_MIRRORED_SUBSETS)
        return error_set(err, "%d subsets", MAX_MIRRORED_SUBSETS);
    if (addresses > MAX_MIRRORED_ADDRESSES)
        return error_set(err, "%d addresses in its subsets", MAX_MIRRORED_ADDRESSES);
    return true;
}

static struct mirror_tally put_subsets(struct slice_set *slice_set, struct subsets subsets)
{
    struct mirror_tally tally = { 0 };

    slice_set_mark(slice_set);
    for (struct subset *subset = subsets.items; subset < subsets.items + subsets.count; subset++) {
        tally.taken = 0;
        put_addresses(slice_set, subset->ready, subset, true, &tally);
        put_addresses(slice_set, subset->not_ready, subset, false, &tally);
    }
    slice_set_sweep(slice_set);
    return tally;
}

static void reflect(struct mirrored *entry)
{
    const cJSON *json = json_tree(span_of(entry->text)), *metadata = json_get(json, "metadata");
    const char *uid = json_text(metadata, "uid");
    struct subsets subsets = subsets_read(json_array(json, "subsets"));
    cJSON *annotations = json_object(metadata, "annotations");
    struct error err;

    if (!repack_within_limits(&subsets, &err)) {
        warn(entry, uid, "LimitExceeded",
             scratch_printf("its slices are left as they are: it has more than the limit of %s",
                            err.text));
        slice_set_leave(entry->slice_set);
        return;
    }
    json_set(annotations, ANNOTATION_TRIGGER_TIME, NULL);
    json_set(annotations, ANNOTATION_LAST_APPLIED, NULL);
    slice_set_want(entry->slice_set,
                   &(struct slice_template){
                       .owner_uid = uid,
                       .labels = json_object(metadata, "labels"),
                       .annotations = annotations,
                       .terminating = json_get(metadata, "deletionTimestamp") != NULL,
                   });
    report(entry, uid, put_subsets(entry->slice_set, subsets));
}

static void stop_mirroring(struct mirrored *entry)
{
    if (entry->slice_set)
        slice_set_close(entry->slice_set);
    entry->slice_set = NULL;
}

static void forget(struct mirrored *entry)
{
    stop_mirroring(entry);
    object_table_remove(&entry->job->names, &entry->work);
    free(entry->text);
    free(entry);
}

static void sync_name(struct object_entry *work)
{
    struct mirrored *entry = OWNER_OF(work, struct mirrored, work);
    const struct service *service =
        cluster_service(entry->job->job.context.cluster, work->namespace, work->name);

    if (!entry->text) {
        forget(entry);
    } else if (!service || service->selector.count > 0) {
        stop_mirroring(entry);
    } else {
        if (!entry->slice_set)
            entry->slice_set = slice_set_open(entry->job->reconciler, work->namespace, work->name);
        reflect(entry);
    }
}

static bool may_be_mirrored(const cJSON *metadata)
{
    const cJSON *labels = json_object(metadata, "labels");

    return metadata && !text_equal(json_string(labels, LABEL_SKIP_MIRROR), "true") &&
           !is_leader_record(metadata);
}

static void update_endpoints(struct mirror *mirror, struct object_entry *work,
                             const struct change *change)
{
    struct mirrored *entry =
        work ? OWNER_OF(work, struct mirrored, work) : xcalloc(1, sizeof *entry);

    if (!work) {
        entry->job = mirror;
        object_table_add(&mirror->names, &entry->work, &change->id);
    }
    free(entry->text);
    entry->text =
        may_be_mirrored(json_get(change->json, "metadata")) ? span_dup(change->text) : NULL;
    object_table_enqueue(&mirror->names, &entry->work);
}

static void seen(struct job *job, const struct change *change)
{
    struct mirror *mirror = OWNER_OF(job, struct mirror, job);
    struct object_entry *work =
        object_table_find(&mirror->names, change->id.namespace, change->id.name);

    if (change->id.kind == KIND_SLICE)
        reconciler_seen(mirror->reconciler, &change->id, change->json);
    else if (change->id.kind == KIND_ENDPOINTS)
        update_endpoints(mirror, work, change);
    else if (work)
        object_table_enqueue(&mirror->names, work);
}

static void flush(struct job *job)
{
    struct mirror *mirror = OWNER_OF(job, struct mirror, job);

    object_table_run(&mirror->names, sync_name);
    reconciler_flush(mirror->reconciler);
}

static struct job *create(const struct job_context *context, struct error *err)
{
    const struct reconciler_rules rules = { .manager = context->manager,
                                            .owner_kind = KIND_ENDPOINTS,
                                            .max_endpoints = SUBSETS_CAPACITY,
                                            .sweeps = true,
                                            .owns_annotations = true };
    struct mirror *mirror = xcalloc(1, sizeof *mirror);

    (void)err;
    mirror->reconciler = reconciler_new(&rules, context->emitter);
    return &mirror->job;
}

static void destroy(struct job *job)
{
    struct mirror *mirror = OWNER_OF(job, struct mirror, job);
    struct object_entry *work, *next;

    HASH_ITER(hh, mirror->names.by_key, work, next)
        forget(OWNER_OF(work, struct mirrored, work));
    reconciler_free(mirror->reconciler);
    free(mirror);
}

const struct job_type mirror_job = {
    .name = "mirror",
    .summary = "EndpointSlices for hand-made Endpoints",
    .upstream_manager = "endpointslicemirroring-controller.k8s.io",
    .needs = KIND_BIT(KIND_SERVICE) | KIND_BIT(KIND_ENDPOINTS),
    .reads = KIND_BIT(KIND_SLICE),
    .create = create,
    .seen = seen,
    .flush = flush,
    .destroy = destroy,
};
