#include "writer.h"

#include "manifest_merge.h"

void writer_free(struct writer *writer)
{
    FOR_EACH_OBJECT(object)
        free(writer->wants[object->index].line);
    memset(writer, 0, sizeof *writer);
}

static struct identity identity_in(const struct record *record)
{
    struct identity id;
    struct error err;

    if (!object_identify(record->object, &id, &err))
        diag_die(EXIT_TEMPORARY, "%s", err.text);
    return id;
}

void writer_take_record(struct writer *writer, const struct record *record)
{
    const struct identity id = identity_in(record);
    const struct object *object = cluster_object(id.kind, id.namespace, id.name);
    const cJSON *extras = record_extras(record);
    struct want *want = &writer->wants[object->index];

    free(want->line);
    want->line = record->type == RECORD_RELEASE ? NULL : span_dup(record->line);
    want->is_pending = want->line != NULL;
    want->is_removal = record->type == RECORD_REMOVE;
    want->demotes_first = json_tristate(extras, "demoteFirst") == TRI_TRUE;
    want->basis = basis_read(extras);
    if (object->is_service_slice)
        want->endpoints = endpoints_in(json_tree(record->object));
}

void writer_see(struct writer *writer, const struct version *version)
{
    struct want *want = &writer->wants[version->object->index];

    if (want->known && want->known->number >= version->number)
        return;
    want->known = version;
    want->is_pending = want->line != NULL;
}

static bool is_busy(const struct want *want)
{
    return want->is_pending || want->reply_ms;
}

static struct endpoints known_endpoints(const struct want *want)
{
    return exists(want->known) ? want->known->endpoints : (struct endpoints){ 0 };
}

static bool awaits_listed_objects(const struct writer *writer, const struct record *record,
                                  const struct object *own)
{
    const cJSON *item;

    cJSON_ArrayForEach(item, json_array(record_extras(record), "after")) {
        const char *namespace = json_filled(item, "namespace");
        const struct object *first =
            cluster_object(kind_of(json_string(item, "apiVersion"), json_string(item, "kind")),
                           namespace ? namespace : own->namespace, json_text(item, "name"));

        if (is_busy(&writer->wants[first->index]))
            return true;
    }
    return false;
}

/* Under demoteFirst, a slice that readies an endpoint waits for those that withdraw one. Otherwise
 * a slice that is removed waits for those that are written. */
static bool awaits_other_slices(const struct writer *writer, const struct want *own)
{
    const bool promotes = own->endpoints.ready & ~known_endpoints(own).ready;

    FOR_EACH_OBJECT(object) {
        const struct want *other = &writer->wants[object->index];

        if (!object->is_service_slice || other == own || !is_busy(other))
            continue;
        if (other->reply_ms || (own->is_removal && !other->is_removal && !other->demotes_first) ||
            (own->demotes_first && promotes &&
             known_endpoints(other).ready & ~other->endpoints.ready))
            return true;
    }
    return false;
}

static bool needs_deletion(const struct want *want, const struct record *record)
{
    const char *uid = identity_in(record).uid;

    return exists(want->known) && (!*uid || strtol(uid, NULL, 10) == want->known->uid);
}

static bool plan_write(struct writer *writer, struct object *object, struct write *write)
{
    struct want *want = &writer->wants[object->index];
    const cJSON *manifest;
    struct buf text = { 0 };
    struct record record;
    struct error err;

    record_parse(span_of(want->line), &record, &err);
    manifest = want->is_removal ? NULL : manifest_merge(&record, want->known);
    want->is_pending = want->is_removal ? needs_deletion(want, &record) : manifest != NULL;
    if (!want->is_pending || awaits_listed_objects(writer, &record, object) ||
        (object->is_service_slice && awaits_other_slices(writer, want)))
        return false;
    if (want->basis.series && exists(want->known) && !basis_covers(want->basis, want->known->stamp))
        return false;
    if (manifest)
        json_add_tree(&text, manifest);
    *write = (struct write){ object, want->known, manifest ? buf_take(&text) : NULL };
    return true;
}

/* After any reply, and after giving up on one, k8s-apply knows the object as it then is. */
static void take_replies(struct writer *writer)
{
    FOR_EACH_OBJECT(object) {
        struct want *want = &writer->wants[object->index];

        if (!want->reply_ms || history.now_ms < want->reply_ms)
            continue;
        want->reply_ms = 0;
        if (object->latest)
            writer_see(writer, object->latest);
    }
}

bool writer_next(struct writer *writer, struct write *write)
{
    take_replies(writer);
    FOR_EACH_OBJECT(object) {
        const struct want *want = &writer->wants[object->index];

        if (want->is_pending && !want->reply_ms && plan_write(writer, object, write))
            return true;
    }
    return false;
}

void writer_await_reply(struct writer *writer, const struct write *write, int64_t reply_ms)
{
    writer->wants[write->object->index].reply_ms = reply_ms;
}

bool writer_is_idle(const struct writer *writer)
{
    FOR_EACH_OBJECT(object)
        if (is_busy(&writer->wants[object->index]))
            return false;
    return true;
}

bool writer_knows_slices(const struct writer *writer)
{
    FOR_EACH_OBJECT(object)
        if (object->is_service_slice && writer->wants[object->index].known != object->latest)
            return false;
    return true;
}

struct endpoints writer_wanted_endpoints(const struct writer *writer)
{
    struct endpoints sum = { 0 };

    FOR_EACH_OBJECT(object) {
        const struct want *want = &writer->wants[object->index];

        if (object->is_service_slice)
            endpoints_add(&sum, want->line ? want->endpoints : known_endpoints(want));
    }
    return sum;
}
