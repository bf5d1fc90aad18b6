#include "compute/jobs/targets/memory_leases.h"

#include "compute/jobs/targets/check_record.h"
#include "k8s/labels.h"
#include "k8s/memory_lease.h"

struct primary_lease {
    struct object_entry entry;
    struct memory_leases *leases;
    char *text; /* NULL once it has gone */
};

void memory_leases_start(struct memory_leases *leases, const struct start *start)
{
    const cJSON *resource;

    cJSON_ArrayForEach(resource, start->resources)
        if (text_equal(json_string(resource, "kind"), kinds[KIND_LEASE].name) &&
            text_equal(json_string(resource, "selector"), LABEL_REMEMBERS))
            text_replace(&leases->namespace, json_filled(resource, "namespace"));
}

struct coverage memory_leases_coverage(const struct memory_leases *leases)
{
    return leases->namespace ? view_of(leases->context->view, KIND_LEASE, leases->namespace)
                             : (struct coverage){ VIEW_UNWATCHED };
}

bool memory_leases_identify(const struct memory_leases *leases, const struct identity *id,
                            const char *sort, struct identity *service)
{
    return text_equal(id->namespace, leases->namespace) &&
           memory_lease_service(id->name, sort, service) &&
           view_of_object(leases->context->view, service).state != VIEW_UNWATCHED;
}

bool memory_leases_own(const struct memory_leases *leases, const cJSON *lease, const char *sort)
{
    const cJSON *labels = json_at(lease, "metadata.labels");

    return text_equal(json_string(labels, LABEL_REMEMBERS), sort) &&
           text_equal(json_string(labels, LABEL_MANAGER), leases->context->manager);
}

void memory_leases_update_primary(struct memory_leases *leases, const struct change *change)
{
    struct object_entry *entry =
        object_table_find(&leases->primaries, change->id.namespace, change->id.name);
    struct primary_lease *lease = entry ? OWNER_OF(entry, struct primary_lease, entry) : NULL;
    struct identity service;
    const bool ours = memory_leases_identify(leases, &change->id, "primary", &service) &&
                      memory_leases_own(leases, change->json, "primary");

    if (!lease && !ours)
        return;
    if (!lease) {
        lease = xcalloc(1, sizeof *lease);
        lease->leases = leases;
        object_table_add(&leases->primaries, &lease->entry, &change->id);
    }
    free(lease->text);
    lease->text = ours ? span_dup(change->text) : NULL;
    object_table_enqueue(&leases->primaries, &lease->entry);
}

static void forget(struct primary_lease *lease)
{
    object_table_remove(&lease->leases->primaries, &lease->entry);
    free(lease->text);
    free(lease);
}

static void hand_on(struct object_entry *entry)
{
    struct primary_lease *lease = OWNER_OF(entry, struct primary_lease, entry);
    const struct identity id = object_named(KIND_LEASE, entry->namespace, entry->name, NULL);

    check_put_live(lease->leases->context->emitter, &id, lease->text);
    if (!lease->text)
        forget(lease);
}

void memory_leases_flush(struct memory_leases *leases)
{
    object_table_run(&leases->primaries, hand_on);
}

void memory_leases_free(struct memory_leases *leases)
{
    while (leases->primaries.by_key)
        forget(OWNER_OF(leases->primaries.by_key, struct primary_lease, entry));
    free(leases->namespace);
}
