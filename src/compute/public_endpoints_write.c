#include "public_endpoints_write.h"

#define ANNOTATION "field.cattle.io/publicEndpoints"

/* The server's limit on all of an object's annotations together, less our key. */
enum { MOST_BYTES = (256 << 10) - (sizeof ANNOTATION - 1) };

struct listed {
    UT_hash_handle hh;
    uint64_t id;
};

/* A list of entries, each once. Starts as { 0 } but for the limit. */
struct listing {
    size_t limit; /* nothing is added to a longer text */
    struct buf text;
    uint64_t set;
    struct listed *listed;
};

static void list(struct listing *listing, const struct entry *entry)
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

/* Backend is the name of a Service for the entries of an Ingress, and otherwise NULL. */
static void attribute(struct listing *listing, const struct subject *source, const char *backend)
{
    const uint64_t wanted = backend ? hash_text(0, backend) : 0;

    for (size_t i = 0; i < source->entries.count; i++) {
        struct entry *entry = &source->entries.items[i];

        if (entry->backend == wanted) {
            entry->attributed = true;
            list(listing, entry);
        }
    }
}

static void list_workload(struct listing *listing, const struct subject *workload)
{
    const struct subjects services = graph_partners(workload, RELATION_WORKLOAD);
    const struct subjects pods = graph_partners(workload, RELATION_POD);

    for (size_t i = 0; i < services.count; i++) {
        const struct subjects ingresses = graph_partners(services.items[i], RELATION_BACKEND);

        attribute(listing, services.items[i], NULL);
        for (size_t k = 0; k < ingresses.count; k++)
            attribute(listing, ingresses.items[k], services.items[i]->name);
    }
    for (size_t i = 0; i < pods.count; i++)
        attribute(listing, pods.items[i], NULL);
}

/* The text, in scratch. Go writes an empty list as null. */
static const char *close_listing(struct listing *listing)
{
    HASH_CLEAR(hh, listing->listed);
    buf_add(&listing->text, listing->text.len ? "]" : "null");
    return buf_to_scratch(&listing->text);
}

static bool is_workload(const struct subject *subject)
{
    return KIND_BIT(subject->kind) & WORKLOAD_KINDS;
}

static struct identity identity_of(const struct subject *subject)
{
    return object_named(subject->kind, subject->namespace, subject->name, subject->uid);
}

bool annotation_read(struct subject *subject, const cJSON *metadata)
{
    const char *value = json_string(json_get(metadata, "annotations"), ANNOTATION);
    const uint64_t text = hash_text(0, value);

    if (text == subject->published_text)
        return false;
    subject->published_text = text;
    subject->published_set = entry_set_of(value);
    return true;
}

void annotation_release(struct sink *sink, struct subject *subject)
{
    const struct identity id = identity_of(subject);

    if (subject->patched_text)
        sink_release(sink, &id);
    subject->patched_text = 0;
}

static void patch(struct sink *sink, const struct subject *subject, const char *value)
{
    struct buf *out = sink_open(sink, RECORD_PATCH);

    json_open(out, "object", '{');
    json_put_string(out, "apiVersion", kinds[subject->kind].api_version);
    json_put_string(out, "kind", kinds[subject->kind].name);
    json_open(out, "metadata", '{');
    json_put_string(out, "name", subject->name);
    json_put_string(out, "namespace", subject->namespace);
    json_put_string(out, "uid", *subject->uid ? subject->uid : NULL);
    json_open(out, "annotations", '{');
    json_put_string(out, ANNOTATION, value);
    buf_add(out, "}}}");
    sink_close(sink);
}

static void warn_too_large(struct sink *sink, const struct subject *subject)
{
    const struct identity id = identity_of(subject);

    sink_event(sink, &id,
               &(struct notice){ true, "TooManyPublicEndpoints",
                                 "its public endpoints exceed the 256 KiB that annotations can "
                                 "hold, so " ANNOTATION " is left as it is" });
}

void annotation_state(struct sink *sink, struct subject *subject)
{
    struct listing listing = { .limit = MOST_BYTES };
    const bool was_too_large = subject->too_large;
    const char *value;
    uint64_t text;

    if (is_workload(subject))
        list_workload(&listing, subject);
    for (size_t i = 0; i < subject->entries.count; i++)
        list(&listing, &subject->entries.items[i]);
    value = close_listing(&listing);
    text = hash_text(0, value);
    subject->too_large = strlen(value) > MOST_BYTES;
    if (subject->too_large && !was_too_large)
        warn_too_large(sink, subject);
    /* A PATCH that has been carried out goes on standing, so that k8s-apply knows a later write for
     * a repair, and slows down if something keeps stripping the annotation. */
    if (text == subject->patched_text && text == subject->published_text)
        return;
    if (subject->too_large || listing.set == subject->published_set) {
        annotation_release(sink, subject);
    } else if (text != subject->patched_text) {
        patch(sink, subject, value);
        subject->patched_text = text;
    }
}

static void report(struct sink *sink, const struct subject *subject)
{
    const struct scratch_mark mark = scratch_mark();
    const struct identity id = identity_of(subject);
    struct listing listing = { .limit = SIZE_MAX };

    if (is_workload(subject))
        list_workload(&listing, subject);
    for (size_t i = 0; i < subject->entries.count; i++)
        if (!subject->entries.items[i].attributed)
            list(&listing, &subject->entries.items[i]);
    if (listing.listed) {
        buf_add(sink->out, "{\"type\":\"EXPOSED\"");
        object_put_reference(sink->out, "object", &id);
        json_put_raw(sink->out, "endpoints", span_of(close_listing(&listing)));
        sink_close(sink);
    }
    scratch_release(mark);
}

void exposures_report(struct sink *sink, const struct graph *graph)
{
    const struct subject *subject;

    for (subject = graph->subjects; subject; subject = subject->hh.next)
        if (is_workload(subject))
            report(sink, subject);
    for (subject = graph->subjects; subject; subject = subject->hh.next)
        if (!is_workload(subject))
            report(sink, subject);
}
