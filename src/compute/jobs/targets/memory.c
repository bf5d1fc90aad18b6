#include "compute/jobs/targets/memory.h"

#include "compute/jobs/targets/check_record.h"
#include "k8s/labels.h"

struct primary_lease {
    struct object_entry entry;
    struct memory *memory;
    char *text; /* NULL once it has gone */
};

void memory_start(struct memory *memory, const struct start *start)
{
    const cJSON *resource;

    cJSON_ArrayForEach(resource, start->resources)
        if (text_equal(json_string(resource, "kind"), kinds[KIND_LEASE].name) &&
            text_equal(json_string(resource, "selector"), LABEL_REMEMBERS))
            text_replace(&memory->namespace, json_filled(resource, "namespace"));
}

/* Reads a name of the form SORT.NAMESPACE.SERVICE. */
static bool read_name(const char *name, const char *sort, struct identity *service)
{
    char *rest = scratch_printf("%s", name);
    const char *first = strsep(&rest, "."), *namespace = strsep(&rest, ".");

    *service = object_named(KIND_SERVICE, namespace, rest, NULL);
    return rest && strcmp(first, sort) == 0;
}

static bool has_our_labels(const struct memory *memory, const cJSON *lease, const char *sort)
{
    const cJSON *labels = json_at(lease, "metadata.labels");

    return text_equal(json_string(labels, LABEL_REMEMBERS), sort) &&
           text_equal(json_string(labels, LABEL_MANAGER), memory->context->manager);
}

static void update_primary(struct memory *memory, const struct change *change)
{
    struct object_entry *entry =
        object_table_find(&memory->primaries, change->id.namespace, change->id.name);
    struct primary_lease *lease = entry ? OWNER_OF(entry, struct primary_lease, entry) : NULL;
    const bool ours = has_our_labels(memory, change->json, "primary");

    if (!lease && !ours)
        return;
    if (!lease) {
        lease = xcalloc(1, sizeof *lease);
        lease->memory = memory;
        object_table_add(&memory->primaries, &lease->entry, &change->id);
    }
    free(lease->text);
    lease->text = ours ? span_dup(change->text) : NULL;
    object_table_enqueue(&memory->primaries, &lease->entry);
}

void memory_update(struct memory *memory, const struct change *change)
{
    struct identity service;

    if (text_equal(change->id.namespace, memory->namespace) &&
        read_name(change->id.name, "primary", &service) &&
        view_of_object(memory->context->view, &service).state != VIEW_UNWATCHED)
        update_primary(memory, change);
}

static void forget_primary(struct primary_lease *lease)
{
    object_table_remove(&lease->memory->primaries, &lease->entry);
    free(lease->text);
    free(lease);
}

static void hand_on_primary(struct object_entry *entry)
{
    struct primary_lease *lease = OWNER_OF(entry, struct primary_lease, entry);
    const struct identity id = object_named(KIND_LEASE, entry->namespace, entry->name, NULL);

    check_put_live(lease->memory->context->emitter, &id, lease->text);
    if (!lease->text)
        forget_primary(lease);
}

void memory_flush(struct memory *memory)
{
    object_table_run(&memory->primaries, hand_on_primary);
}

void memory_free(struct memory *memory)
{
    while (memory->primaries.by_key)
        forget_primary(OWNER_OF(memory->primaries.by_key, struct primary_lease, entry));
    free(memory->namespace);
}
