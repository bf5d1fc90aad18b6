#include "slices/emit.h"

#include "base/limits.h"
#include "k8s/connections.h"

enum { MAX_REASONS_BYTES = MAX_ANNOTATION_BYTES / 4 };

static const char *ports_of(const struct slice *slice)
{
    return slice->ports ? slice->ports : slice->group->ports;
}

static uint64_t wanted_layout(const struct slice *slice)
{
    uint64_t hash = hash_text(hash_text(0, slice->name), ports_of(slice));

    for (size_t i = 0; i < slice->entries.count; i++)
        hash = hash_number(hash, slice->entries.items[i]->value);
    return hash;
}

static uint64_t live_layout(const struct slice *slice)
{
    uint64_t hash = hash_text(hash_text(0, slice->name), slice->live->ports);

    for (size_t i = 0; i < slice->live->count; i++)
        hash = hash_number(hash, slice->live->endpoints[i].value);
    return hash;
}

bool slice_is_own_write(const struct slice *slice)
{
    const struct slice_set *slice_set = slice->slice_set;
    const uint64_t layout = live_layout(slice);

    for (size_t i = 0; i < slice_set->past_count && i < PAST_LAYOUTS; i++)
        if (slice_set->past_layouts[i] == layout)
            return true;
    return slice->emitted == EMITTED_APPLY && slice->emitted_layout == layout;
}

static void supersede(const struct slice *slice)
{
    struct slice_set *slice_set = slice->slice_set;

    if (slice->emitted != EMITTED_APPLY)
        return;
    if (!slice_set->past_layouts)
        slice_set->past_layouts = xcalloc(PAST_LAYOUTS, sizeof *slice_set->past_layouts);
    slice_set->past_layouts[slice_set->past_count++ % PAST_LAYOUTS] = slice->emitted_layout;
}

/* The value of ANNOTATION_REASONS, in scratch. NULL if no entry has a reason. */
static const char *reasons_of(const struct slice *slice)
{
    struct buf reasons = { 0 };

    for (size_t i = 0; i < slice->entries.count && reasons.len < MAX_REASONS_BYTES; i++) {
        const struct slice_entry *entry = slice->entries.items[i];

        if (!entry->reason)
            continue;
        if (reasons.len == 0)
            json_open(&reasons, NULL, '{');
        json_put_string(&reasons, endpoint_unpack(entry->endpoint).address, entry->reason);
    }
    if (reasons.len == 0)
        return NULL;
    json_close(&reasons, '}');
    return buf_to_scratch(&reasons);
}

/* The value of ANNOTATION_CONNECTIONS, in scratch. NULL if no entry has a word. */
static const char *connections_of(const struct slice *slice)
{
    struct buf words = { 0 };

    for (size_t i = 0; i < slice->entries.count; i++) {
        const struct slice_entry *entry = slice->entries.items[i];

        if (entry->connections)
            json_put_string(&words, endpoint_unpack(entry->endpoint).address, entry->connections);
    }
    return words.len ? scratch_printf("{%s}", buf_to_scratch(&words)) : NULL;
}

static void put_annotations(struct buf *out, const struct slice *slice)
{
    const struct slice_set *slice_set = slice->slice_set;
    const char *reasons = reasons_of(slice), *connections = connections_of(slice);

    if (!slice_set->annotations && !slice_set->trigger_time && !reasons && !connections)
        return;
    json_open(out, "annotations", '{');
    if (slice_set->annotations)
        buf_append(out, slice_set->annotations + 1, strlen(slice_set->annotations) - 2);
    json_put_string(out, ANNOTATION_TRIGGER_TIME, slice_set->trigger_time);
    json_put_string(out, ANNOTATION_REASONS, reasons);
    json_put_string(out, ANNOTATION_CONNECTIONS, connections);
    json_close(out, '}');
}

static void put_metadata(struct buf *out, const struct slice *slice)
{
    const struct slice_set *slice_set = slice->slice_set;

    json_open(out, "metadata", '{');
    json_put_string(out, "name", slice->name);
    json_put_string(out, "namespace", slice_set->namespace);
    json_put_raw(out, "labels", span_of(slice_set->labels));
    put_annotations(out, slice);
    if (*slice_set->owner_uid) {
        buf_add(out, ",\"ownerReferences\":[{\"apiVersion\":\"v1\"");
        json_put_string(out, "kind", kinds[slice_set->reconciler->rules.owner_kind].name);
        json_put_string(out, "name", slice_set->service);
        json_put_string(out, "uid", slice_set->owner_uid);
        buf_add(out, ",\"controller\":true,\"blockOwnerDeletion\":true}]");
    }
    json_close(out, '}');
}

static void put_apply(const struct slice *slice)
{
    const struct slice_set *slice_set = slice->slice_set;
    struct buf *out = emit_begin(slice_set->reconciler->emitter, RECORD_APPLY);

    if (slice_set->terminating)
        json_put_bool(out, "updateOnly", true);
    if (slice_set->demote_first)
        json_put_bool(out, "demoteFirst", true);
    if (slice_set->reconciler->rules.owns_annotations)
        json_put_bool(out, "ownsAnnotations", true);
    if (slice->notes_connections && !connections_of(slice))
        buf_add(out, ",\"unset\":[\"" ANNOTATION_CONNECTIONS "\"]");
    basis_put(out, slice->emitted_basis);
    buf_add(out, ",\"object\":{\"apiVersion\":\"discovery.k8s.io/v1\",\"kind\":\"EndpointSlice\"");
    put_metadata(out, slice);
    json_put_string(out, "addressType", family_name(slice->group->family));
    json_open(out, "endpoints", '[');
    for (size_t i = 0; i < slice->entries.count; i++) {
        const struct endpoint endpoint = endpoint_unpack(slice->entries.items[i]->endpoint);

        endpoint_add(out, &endpoint);
    }
    json_close(out, ']');
    json_put_raw(out, "ports", span_of(ports_of(slice)));
    json_close(out, '}');
    emit_end(slice_set->reconciler->emitter);
}

static void emit_wanted(struct slice *slice)
{
    const char *connections = connections_of(slice);
    const uint64_t layout = wanted_layout(slice);
    uint64_t template;

    slice->notes_connections |= connections != NULL;
    template = hash_text(slice->slice_set->template_hash + slice->notes_connections, connections);
    slice->dirty = slice->touched = false;
    if (slice->emitted == EMITTED_APPLY && slice->emitted_layout == layout &&
        slice->emitted_template == template)
        return;
    supersede(slice);
    slice->emitted_basis = slice->slice_set->basis;
    if (slice->basis_number)
        slice->emitted_basis.number = slice->basis_number;
    put_apply(slice);
    slice->emitted = EMITTED_APPLY;
    slice->emitted_layout = layout;
    slice->emitted_template = template;
}

static void emit_unwanted(struct slice *slice)
{
    const struct identity id = object_named(KIND_SLICE, slice->slice_set->namespace, slice->name,
                                            slice->live ? slice->live->uid : NULL);

    if (slice->emitted == EMITTED_REMOVE || (slice->emitted == EMITTED_NOTHING && !slice->live))
        return;
    supersede(slice);
    emit_remove(slice->slice_set->reconciler->emitter, &id);
    slice->emitted = EMITTED_REMOVE;
}

void slice_set_put_after(const struct slice_set *slice_set, struct buf *out)
{
    const struct slice *slice;

    json_open(out, "after", '[');
    DL_FOREACH(slice_set->slices, slice) {
        if (!slice->group)
            continue;
        json_open(out, NULL, '{');
        json_put_string(out, "apiVersion", kinds[KIND_SLICE].api_version);
        json_put_string(out, "kind", kinds[KIND_SLICE].name);
        json_put_string(out, "namespace", slice_set->namespace);
        json_put_string(out, "name", slice->name);
        json_close(out, '}');
    }
    json_close(out, ']');
}

/* Also takes back a REMOVE that may not have been carried out yet. */
void slice_release(struct slice *slice)
{
    const struct identity id =
        object_named(KIND_SLICE, slice->slice_set->namespace, slice->name, NULL);

    slice_evict(slice);
    if (slice->emitted == EMITTED_NOTHING)
        return;
    supersede(slice);
    emit_release(slice->slice_set->reconciler->emitter, &id);
    slice->emitted = EMITTED_NOTHING;
}

/* Additions come first, so that the records are safe even if taken one at a time. */
void slice_set_emit(struct slice_set *slice_set)
{
    struct slice *slice;

    DL_FOREACH(slice_set->slices, slice) {
        if (slice->group && slice->emitted != EMITTED_APPLY)
            emit_wanted(slice);
    }
    DL_FOREACH(slice_set->slices, slice) {
        if (slice->group && (slice->dirty || slice->touched))
            emit_wanted(slice);
    }
    DL_FOREACH(slice_set->slices, slice) {
        if (slice_set->mode == SLICES_LEAVES &&
            (slice_set->open || slice->emitted == EMITTED_APPLY))
            slice_release(slice);
        else if (slice_set->mode != SLICES_LEAVES && !slice->group)
            emit_unwanted(slice);
    }
    text_replace(&slice_set->trigger_time, NULL);
}
