/* The mirror job: what Kubernetes' EndpointSlice mirroring controller does. */
#include "bounds.h"
#include "job.h"
#include "names.h"
#include "packing.h"
#include "subsets.h"
#include "worklist.h"

struct mirror {
    struct job job;
    struct packing *packing;
    struct worklist names;
};

/* One Endpoints object. */
struct tracked {
    struct work work;
    struct mirror *job;
    char *text;             /* its JSON; NULL if it is gone, or is never to be mirrored */
    struct packer *packer;  /* open while it is mirrored */
    size_t invalid, excess; /* the skipped addresses that were last reported */
};

struct tally {
    size_t taken, invalid, excess;
};

static void put_addresses(struct packer *packer, struct addresses list, struct subset *subset,
                          bool ready, struct tally *tally)
{
    const struct ports ports = { subset->ports, subset->port_count };

    for (size_t i = 0; i < list.count; i++) {
        struct endpoint endpoint = *list.items[i];
        struct addr_text canonical;
        struct addr addr;

        if (tally->taken == SUBSETS_CAPACITY) {
            tally->excess++;
        } else if (!addr_parse(endpoint.address, &addr) || addr_unpublishable(&addr)) {
            tally->invalid++;
        } else {
            canonical = addr_format(&addr);
            endpoint.address = canonical.text;
            endpoint.ready = tristate_of(ready);
            packer_put(packer, hash_number(endpoint_identity(&endpoint), ports_hash(ports)),
                       &endpoint, ports);
            tally->taken++;
        }
    }
}

static void warn(const struct tracked *tracked, const char *uid, const char *reason,
                 const char *message)
{
    const struct identity id =
        object_named(KIND_ENDPOINTS, tracked->work.namespace, tracked->work.name, uid);

    sink_event(tracked->job->job.context.sink, &id, &(struct notice){ true, reason, message });
}

static void report(struct tracked *tracked, const char *uid, struct tally tally)
{
    if (tally.invalid && tally.invalid != tracked->invalid)
        warn(tracked, uid, "InvalidIPAddress",
             scratch_printf("addresses not mirrored, since no slice can list them: %zu",
                            tally.invalid));
    if (tally.excess && tally.excess != tracked->excess)
        warn(tracked, uid, "TooManyAddressesToMirror",
             scratch_printf("addresses not mirrored, since a subset is limited to %d: %zu",
                            SUBSETS_CAPACITY, tally.excess));
    tracked->invalid = tally.invalid;
    tracked->excess = tally.excess;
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

static struct tally put_subsets(struct packer *packer, struct subsets subsets)
{
    struct tally tally = { 0 };

    packer_mark(packer);
    for (struct subset *subset = subsets.items; subset < subsets.items + subsets.count; subset++) {
        tally.taken = 0;
        put_addresses(packer, subset->ready, subset, true, &tally);
        put_addresses(packer, subset->not_ready, subset, false, &tally);
    }
    packer_sweep(packer);
    return tally;
}

static void reflect(struct tracked *tracked)
{
    const cJSON *json = json_tree(span_of(tracked->text)), *metadata = json_get(json, "metadata");
    const char *uid = json_text(metadata, "uid");
    struct subsets subsets = subsets_read(json_array(json, "subsets"));
    cJSON *annotations = json_object(metadata, "annotations");
    struct error err;

    if (!repack_within_limits(&subsets, &err)) {
        warn(tracked, uid, "LimitExceeded",
             scratch_printf("its slices are left as they are: it has more than the limit of %s",
                            err.text));
        packer_leave(tracked->packer);
        return;
    }
    json_set(annotations, ANNOTATION_TRIGGER_TIME, NULL);
    json_set(annotations, ANNOTATION_LAST_APPLIED, NULL);
    packer_want(tracked->packer, &(struct slice_template){
                                     .owner_uid = uid,
                                     .labels = json_object(metadata, "labels"),
                                     .annotations = annotations,
                                     .terminating = json_get(metadata, "deletionTimestamp") != NULL,
                                 });
    report(tracked, uid, put_subsets(tracked->packer, subsets));
}

static void stop_mirroring(struct tracked *tracked)
{
    if (tracked->packer)
        packer_close(tracked->packer);
    tracked->packer = NULL;
}

static void forget(struct tracked *tracked)
{
    stop_mirroring(tracked);
    worklist_remove(&tracked->job->names, &tracked->work);
    free(tracked->text);
    free(tracked);
}

static void sync_name(struct work *work)
{
    struct tracked *tracked = OWNER_OF(work, struct tracked, work);
    const struct service *service =
        cluster_service(tracked->job->job.context.cluster, work->namespace, work->name);

    if (!tracked->text) {
        forget(tracked);
    } else if (!service || service->selector.count > 0) {
        stop_mirroring(tracked);
    } else {
        if (!tracked->packer)
            tracked->packer = packer_open(tracked->job->packing, work->namespace, work->name);
        reflect(tracked);
    }
}

static bool may_be_mirrored(const cJSON *metadata)
{
    const cJSON *labels = json_object(metadata, "labels");

    return metadata && !text_equal(json_string(labels, LABEL_SKIP_MIRROR), "true") &&
           !is_leader_record(metadata);
}

static void take_endpoints(struct mirror *mirror, struct work *work, const struct change *change)
{
    struct tracked *tracked =
        work ? OWNER_OF(work, struct tracked, work) : xcalloc(1, sizeof *tracked);

    if (!work) {
        tracked->job = mirror;
        worklist_add(&mirror->names, &tracked->work, &change->id);
    }
    free(tracked->text);
    tracked->text =
        may_be_mirrored(json_get(change->json, "metadata")) ? span_dup(change->text) : NULL;
    worklist_enqueue(&mirror->names, &tracked->work);
}

static void seen(struct job *job, const struct change *change)
{
    struct mirror *mirror = OWNER_OF(job, struct mirror, job);
    struct work *work = worklist_find(&mirror->names, change->id.namespace, change->id.name);

    if (change->id.kind == KIND_SLICE)
        packing_seen(mirror->packing, &change->id, change->json);
    else if (change->id.kind == KIND_ENDPOINTS)
        take_endpoints(mirror, work, change);
    else if (work)
        worklist_enqueue(&mirror->names, work);
}

static void flush(struct job *job)
{
    struct mirror *mirror = OWNER_OF(job, struct mirror, job);

    worklist_run(&mirror->names, sync_name);
    packing_flush(mirror->packing);
}

static struct job *create(const struct job_context *context, struct error *err)
{
    const struct packing_rules rules = { .manager = context->manager,
                                         .owner_kind = KIND_ENDPOINTS,
                                         .max_endpoints = SUBSETS_CAPACITY,
                                         .sweeps = true,
                                         .owns_annotations = true };
    struct mirror *mirror = xcalloc(1, sizeof *mirror);

    (void)err;
    mirror->packing = packing_new(&rules, context->sink);
    return &mirror->job;
}

static void destroy(struct job *job)
{
    struct mirror *mirror = OWNER_OF(job, struct mirror, job);
    struct work *work, *next;

    HASH_ITER(hh, mirror->names.by_key, work, next)
        forget(OWNER_OF(work, struct tracked, work));
    packing_free(mirror->packing);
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
