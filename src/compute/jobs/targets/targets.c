/* The targets job: finds the Services that ask for health checks, and tells ep-health about them.
 * This file only takes each change to the modules beside it, and orders their output. */
#include "compute/jobs/targets/annotated_service.h"
#include "compute/jobs/targets/check_record.h"
#include "compute/jobs/targets/pod_services.h"

struct targets {
    struct job job;
    struct service_commons commons;
    struct memory_leases leases;
    struct last_good last_good;
    bool has_begun;
};

static const char *preset_name;
static struct preset cosmos;
static int64_t budget_mib = 256; /* for callers that parse no options, such as tests */

static const struct opt options[] = {
    { "memory-budget", "MIB", "the memory that checked Services may take in all stages", "256",
      .number = &budget_mib, .min = 1, .max = 1 << 20 },
    { "preset", "NAME", "\"cosmos\" stands in for Archway's controller", .text = &preset_name },
    { "sync-period", "SECONDS", "the preset's time between probes", "30",
      .number = &cosmos.sync_period_s, .min = 1, .max = 86400 },
    { "block-miss", "N", "the preset's largest lag, in blocks", "6", .number = &cosmos.block_miss,
      .min = -1000000000, .max = 1000000000 },
    { 0 }
};

static void outdate(struct service_commons *commons, const char *key)
{
    struct annotated_service *annotated = key ? annotated_find(commons, key) : NULL;

    if (annotated)
        annotated_outdate(annotated);
}

static void dependency_changed(struct directory *directory, const char *key)
{
    outdate(OWNER_OF(directory, struct service_commons, directory), key);
}

static bool has_opted_in(struct live_objects *published, const char *key)
{
    const struct annotated_service *annotated =
        annotated_find(OWNER_OF(published, struct service_commons, published), key);

    return annotated && annotated->mode != REQUEST_OFF;
}

static void outdate_those_with_sentinels(struct service_commons *commons, const char *namespace)
{
    for (struct object_entry *entry = commons->services.by_key; entry; entry = entry->hh.next)
        if (OWNER_OF(entry, struct annotated_service, entry)->has_sentinels &&
            strcmp(entry->namespace, namespace) == 0)
            annotated_outdate(OWNER_OF(entry, struct annotated_service, entry));
}

static void service_changed(struct targets *targets, const struct change *change)
{
    struct annotated_service *annotated = annotated_find(&targets->commons, change->service->key);

    if (!annotated && change->json && service_is_annotated(change->service))
        annotated = annotated_add(&targets->commons, change->service);
    if (!change->json)
        last_good_forget(&targets->last_good, change->service);
    if (annotated) {
        annotated->service = change->json ? change->service : NULL;
        annotated_outdate(annotated);
    }
    if (pod_service_pod(change->service))
        outdate_those_with_sentinels(&targets->commons, change->service->namespace);
    directory_update_service(&targets->commons.directory, change);
}

static void published_changed(struct service_commons *commons, const struct change *change)
{
    struct annotated_service *annotated =
        annotated_find(commons, service_key_of(&change->id, json_get(change->json, "metadata")));

    live_objects_update(&commons->published, change);
    if (annotated && admission_follows_slices(&annotated->admission))
        annotated_enqueue(annotated);
}

static void review_closing(struct service_commons *commons)
{
    if (!closing_nodes_review(&commons->closing_nodes))
        return;
    for (struct object_entry *entry = commons->services.by_key; entry; entry = entry->hh.next)
        if (OWNER_OF(entry, struct annotated_service, entry)->asks_to_close)
            annotated_outdate(OWNER_OF(entry, struct annotated_service, entry));
}

static void time_passed(struct job *job, int64_t unix_ms)
{
    struct service_commons *commons = &OWNER_OF(job, struct targets, job)->commons;

    closing_nodes_set_time(&commons->closing_nodes, unix_ms);
    review_closing(commons);
    for (struct object_entry *entry = commons->services.by_key; entry; entry = entry->hh.next)
        if (OWNER_OF(entry, struct annotated_service, entry)->owes_status)
            annotated_outdate(OWNER_OF(entry, struct annotated_service, entry));
}

static void seen(struct job *job, const struct change *change)
{
    struct targets *targets = OWNER_OF(job, struct targets, job);
    struct service_commons *commons = &targets->commons;
    const enum kind kind = change->id.kind;

    if (change->service)
        service_changed(targets, change);
    if (kind == KIND_SLICE) {
        directory_update_slice(&commons->directory, change);
        lenders_update(&commons->selectable.lenders, change);
    }
    if (kind == KIND_SLICE || kind == KIND_ENDPOINTS)
        published_changed(commons, change);
    if (kind == KIND_NODE)
        node_index_update(&commons->selectable.nodes, change);
    if (kind == KIND_LEASE) {
        memory_leases_update_primary(&targets->leases, change);
        outdate(commons, last_good_update_lease(&targets->last_good, change));
        closing_nodes_update(&commons->closing_nodes, change);
        review_closing(commons);
    }
}

static void view_changed(struct job *job, enum kind kind, const char *namespace)
{
    struct targets *targets = OWNER_OF(job, struct targets, job);

    if (kind == KIND_LEASE) {
        last_good_review(&targets->last_good);
        review_closing(&targets->commons);
    }
    for (struct object_entry *entry = targets->commons.services.by_key; entry;
         entry = entry->hh.next) {
        struct annotated_service *annotated = OWNER_OF(entry, struct annotated_service, entry);

        if (annotated->watches & KIND_BIT(kind) &&
            (kind == KIND_LEASE || !namespace || strcmp(entry->namespace, namespace) == 0))
            annotated_outdate(annotated);
    }
}

static bool is_unused(const struct job *job, const struct identity *id)
{
    const struct service_commons *commons = &OWNER_OF(job, const struct targets, job)->commons;
    const cJSON *metadata;

    if (id->kind != KIND_SLICE && id->kind != KIND_ENDPOINTS)
        return false;
    metadata = json_tree(id->metadata);
    return live_objects_can_omit(&commons->published, id, metadata) &&
           !annotated_find(commons, service_key_of(id, metadata));
}

static void begin(struct targets *targets)
{
    const struct scratch_mark mark = scratch_mark();

    check_put_rules(&targets->job.context, targets->commons.settings.preset,
                    targets->leases.namespace);
    for (struct object_entry *entry = targets->commons.services.by_key; entry;
         entry = entry->hh.next, scratch_release(mark))
        annotated_reserve(OWNER_OF(entry, struct annotated_service, entry));
    targets->has_begun = true;
}

static void flush_service(struct object_entry *entry)
{
    annotated_flush(OWNER_OF(entry, struct annotated_service, entry));
}

static void wake(struct account *account)
{
    annotated_enqueue(OWNER_OF(account, struct annotated_service, admission.account));
}

static void flush(struct job *job)
{
    struct targets *targets = OWNER_OF(job, struct targets, job);
    struct service_commons *commons = &targets->commons;

    if (!targets->has_begun)
        begin(targets);
    while (commons->services.queue.first) {
        object_table_run(&commons->services, flush_service);
        budget_wake(&commons->budget, wake);
    }
    live_objects_flush(&commons->published);
    memory_leases_flush(&targets->leases);
    last_good_flush(&targets->last_good);
}

/* The cosmos preset keeps to Archway's RBAC rules, which grant nothing on Leases. */
static void start(struct job *job, const struct start *start)
{
    struct targets *targets = OWNER_OF(job, struct targets, job);

    if (!targets->commons.settings.preset)
        memory_leases_start(&targets->leases, start);
}

static struct job *create(const struct job_context *context, struct error *err)
{
    struct targets *targets;

    if (preset_name && strcmp(preset_name, "cosmos") != 0) {
        error_format(err, "--preset: \"%s\" is unknown; the one preset is cosmos", preset_name);
        return NULL;
    }
    targets = xcalloc(1, sizeof *targets);
    targets->leases.context = &targets->job.context;
    targets->last_good.leases = &targets->leases;
    targets->commons = (struct service_commons){
        .settings = { &targets->job.context, preset_name ? &cosmos : NULL,
                      &targets->commons.selectable, &targets->last_good },
        .selectable.pods = &context->cluster->pods,
        .directory.changed = dependency_changed,
        .published = { &targets->job.context, preset_name != NULL, has_opted_in },
        .closing_nodes.leases = &targets->leases,
        .budget.total = (size_t)budget_mib << 20,
    };
    return &targets->job;
}

static void destroy(struct job *job)
{
    struct targets *targets = OWNER_OF(job, struct targets, job);
    struct service_commons *commons = &targets->commons;

    while (commons->services.by_key)
        annotated_free(OWNER_OF(commons->services.by_key, struct annotated_service, entry));
    live_objects_free(&commons->published);
    directory_free(&commons->directory);
    node_index_free(&commons->selectable.nodes);
    closing_nodes_free(&commons->closing_nodes);
    last_good_free(&targets->last_good);
    memory_leases_free(&targets->leases);
    free(targets);
}

const struct job_type targets_job = {
    .name = "targets",
    .summary = "health-checked Services, from their annotations",
    .needs = KIND_BIT(KIND_SERVICE),
    .reads = KIND_BIT(KIND_POD) | KIND_BIT(KIND_NODE) | KIND_BIT(KIND_SLICE) |
             KIND_BIT(KIND_ENDPOINTS) | KIND_BIT(KIND_LEASE),
    .options = options,
    .skips_lists = true,
    .create = create,
    .start = start,
    .is_unused = is_unused,
    .seen = seen,
    .view_changed = view_changed,
    .time_passed = time_passed,
    .flush = flush,
    .destroy = destroy,
};
