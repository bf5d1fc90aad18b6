#include "compute/jobs/public_endpoints/annotation.h"

#include "base/limits.h"

#define ANNOTATION "field.cattle.io/publicEndpoints"

/* The server's limit on all of an object's annotations together, less our key. */
enum { MOST_BYTES = MAX_ANNOTATION_BYTES - (sizeof ANNOTATION - 1) };

struct listed {
    UT_hash_handle hh;
    uint64_t id;
};

/* A list of distinct entries. Starts as { 0 } with the limit set. */
struct entry_list {
    size_t limit; /* no entry is added once the text is longer than this */
    struct buf text;
    uint64_t set;
    struct listed *listed;
};

static void list(struct entry_list *listing, const struct public_entry *entry)
{
    struct listed *listed;

    if (listing->text.len > listing->limit)
        return;
    HASH_FIND(hh, listing->listed, &entry->id, sizeof entry->id, listed);
    if (listed)
        return;
    listed = scratch_array(1, sizeof *listed);
    listed->id = entry->id;
    HASH_ADD(hh, listing->listed, id, sizeof listed->id, listed);
    listing->set += entry->id;
    buf_add_char(&listing->text, listing->text.len ? ',' : '[');
    buf_add(&listing->text, entry->text);
}

/* Lists the source's entries, and marks them as attributed. For an Ingress, only those that lead to
 * the Service "backend" are taken. For other sources, backend is NULL. */
static void attribute(struct entry_list *listing, const struct vertex *source, const char *backend)
{
    const uint64_t wanted = backend ? hash_text(0, backend) : 0;

    for (size_t i = 0; i < source->entries.count; i++) {
        struct public_entry *entry = &source->entries.items[i];

        if (entry->backend == wanted) {
            entry->attributed = true;
            list(listing, entry);
        }
    }
}

static void list_workload(struct entry_list *listing, const struct vertex *workload)
{
    const struct vertices services = graph_partners(workload, RELATION_WORKLOAD);
    const struct vertices pods = graph_partners(workload, RELATION_POD);

    for (size_t i = 0; i < services.count; i++) {
        const struct vertices ingresses = graph_partners(services.items[i], RELATION_BACKEND);

        attribute(listing, services.items[i], NULL);
        for (size_t k = 0; k < ingresses.count; k++)
            attribute(listing, ingresses.items[k], services.items[i]->name);
    }
    for (size_t i = 0; i < pods.count; i++)
        attribute(listing, pods.items[i], NULL);
}

/* The text, in scratch. Go writes an empty list as null. */
static const char *close_listing(struct entry_list *listing)
{
    HASH_CLEAR(hh, listing->listed);
    buf_add(&listing->text, listing->text.len ? "]" : "null");
    return buf_to_scratch(&listing->text);
}

static bool is_workload(const struct vertex *vertex)
{
    return KIND_BIT(vertex->kind) & WORKLOAD_KINDS;
}

static struct identity identity_of(const struct vertex *vertex)
{
    return object_named(vertex->kind, vertex->namespace, vertex->name, vertex->uid);
}

bool annotation_read(struct vertex *vertex, const cJSON *metadata)
{
    const char *value = json_string(json_get(metadata, "annotations"), ANNOTATION);
    const uint64_t text = hash_text(0, value);

    if (text == vertex->published_text)
        return false;
    vertex->published_text = text;
    vertex->published_set = entry_set_of(value);
    return true;
}

void annotation_release(struct emitter *emitter, struct vertex *vertex)
{
    const struct identity id = identity_of(vertex);

    if (vertex->patched_text)
        emit_release(emitter, &id);
    vertex->patched_text = 0;
}

static void patch(struct emitter *emitter, const struct vertex *vertex, const char *value)
{
    struct buf *out = emit_begin(emitter, RECORD_PATCH);

    json_open(out, "object", '{');
    json_put_string(out, "apiVersion", kinds[vertex->kind].api_version);
    json_put_string(out, "kind", kinds[vertex->kind].name);
    json_open(out, "metadata", '{');
    json_put_string(out, "name", vertex->name);
    json_put_string(out, "namespace", vertex->namespace);
    json_put_string(out, "uid", *vertex->uid ? vertex->uid : NULL);
    json_open(out, "annotations", '{');
    json_put_string(out, ANNOTATION, value);
    buf_add(out, "}}}");
    emit_end(emitter);
}

static void warn_too_large(struct emitter *emitter, const struct vertex *vertex)
{
    const struct identity id = identity_of(vertex);

    emit_event(emitter, &id,
               &(struct event_text){ true, "TooManyPublicEndpoints",
                                     "its public endpoints exceed the 256 KiB that annotations can "
                                     "hold, so " ANNOTATION " is left as it is" });
}

void annotation_emit(struct emitter *emitter, struct vertex *vertex)
{
    struct entry_list listing = { .limit = MOST_BYTES };
    const bool was_too_large = vertex->too_large;
    const char *value;
    uint64_t text;

    if (is_workload(vertex))
        list_workload(&listing, vertex);
    for (size_t i = 0; i < vertex->entries.count; i++)
        list(&listing, &vertex->entries.items[i]);
    value = close_listing(&listing);
    text = hash_text(0, value);
    vertex->too_large = strlen(value) > MOST_BYTES;
    if (vertex->too_large && !was_too_large)
        warn_too_large(emitter, vertex);
    /* A PATCH stays in force after it has been written. k8s-apply then treats a later write as a
     * repair, and slows down if something keeps removing the annotation. */
    if (text == vertex->patched_text && text == vertex->published_text)
        return;
    if (vertex->too_large || listing.set == vertex->published_set) {
        annotation_release(emitter, vertex);
    } else if (text != vertex->patched_text) {
        patch(emitter, vertex, value);
        vertex->patched_text = text;
    }
}

static void report(struct emitter *emitter, const struct vertex *vertex)
{
    const struct scratch_mark mark = scratch_mark();
    const struct identity id = identity_of(vertex);
    struct entry_list listing = { .limit = SIZE_MAX };

    if (is_workload(vertex))
        list_workload(&listing, vertex);
    for (size_t i = 0; i < vertex->entries.count; i++)
        if (!vertex->entries.items[i].attributed)
            list(&listing, &vertex->entries.items[i]);
    if (listing.listed) {
        object_put_reference(emit_begin(emitter, RECORD_EXPOSED), "object", &id);
        json_put_raw(emitter->out, "endpoints", span_of(close_listing(&listing)));
        emit_end(emitter);
    }
    scratch_release(mark);
}

void exposures_report(struct emitter *emitter, const struct graph *graph)
{
    const struct vertex *vertex;

    for (vertex = graph->vertices; vertex; vertex = vertex->hh.next)
        if (is_workload(vertex))
            report(emitter, vertex);
    for (vertex = graph->vertices; vertex; vertex = vertex->hh.next)
        if (!is_workload(vertex))
            report(emitter, vertex);
}
