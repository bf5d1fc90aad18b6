/* Turns what changed in a layout into records. */
#include "packer.h"

#include "names.h"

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

bool slice_is_echo(const struct slice *slice)
{
    const struct packer *packer = slice->packer;
    const uint64_t layout = live_layout(slice);

    for (size_t i = 0; i < packer->past_count && i < PAST_LAYOUTS; i++)
        if (packer->past_layouts[i] == layout)
            return true;
    return slice->told == TOLD_APPLY && slice->told_layout == layout;
}

static void supersede(const struct slice *slice)
{
    struct packer *packer = slice->packer;

    if (slice->told != TOLD_APPLY)
        return;
    if (!packer->past_layouts)
        packer->past_layouts = xcalloc(PAST_LAYOUTS, sizeof *packer->past_layouts);
    packer->past_layouts[packer->past_count++ % PAST_LAYOUTS] = slice->told_layout;
}

static void put_annotations(struct buf *out, const struct packer *packer)
{
    if (!packer->annotations && !packer->stamp)
        return;
    json_open(out, "annotations", '{');
    if (packer->annotations)
        buf_append(out, packer->annotations + 1, strlen(packer->annotations) - 2);
    json_put_string(out, ANNOTATION_TRIGGER_TIME, packer->stamp);
    json_close(out, '}');
}

static void put_metadata(struct buf *out, const struct slice *slice)
{
    const struct packer *packer = slice->packer;

    json_open(out, "metadata", '{');
    json_put_string(out, "name", slice->name);
    json_put_string(out, "namespace", packer->namespace);
    json_put_raw(out, "labels", span_of(packer->labels));
    put_annotations(out, packer);
    if (*packer->owner_uid) {
        buf_add(out, ",\"ownerReferences\":[{\"apiVersion\":\"v1\"");
        json_put_string(out, "kind", kinds[packer->packing->rules.owner_kind].name);
        json_put_string(out, "name", packer->service);
        json_put_string(out, "uid", packer->owner_uid);
        buf_add(out, ",\"controller\":true,\"blockOwnerDeletion\":true}]");
    }
    json_close(out, '}');
}

static void put_apply(const struct slice *slice)
{
    const struct packer *packer = slice->packer;
    struct buf *out = sink_open(packer->packing->sink, RECORD_APPLY);

    if (packer->terminating)
        json_put_bool(out, "updateOnly", true);
    if (packer->demote_first)
        json_put_bool(out, "demoteFirst", true);
    if (packer->packing->rules.owns_annotations)
        json_put_bool(out, "ownsAnnotations", true);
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
    sink_close(packer->packing->sink);
}

static void announce_wanted(struct slice *slice)
{
    const uint64_t layout = wanted_layout(slice), template = slice->packer->template_hash;

    slice->dirty = slice->touched = false;
    if (slice->told == TOLD_APPLY && slice->told_layout == layout &&
        slice->told_template == template)
        return;
    supersede(slice);
    put_apply(slice);
    slice->told = TOLD_APPLY;
    slice->told_layout = layout;
    slice->told_template = template;
}

static void announce_unwanted(struct slice *slice)
{
    const struct identity id = object_named(KIND_SLICE, slice->packer->namespace, slice->name,
                                            slice->live ? slice->live->uid : NULL);

    if (slice->told == TOLD_REMOVE || (slice->told == TOLD_NOTHING && !slice->live))
        return;
    supersede(slice);
    sink_remove(slice->packer->packing->sink, &id);
    slice->told = TOLD_REMOVE;
}

/* Also takes back a REMOVE that may not have been carried out yet. */
void slice_release(struct slice *slice)
{
    const struct identity id =
        object_named(KIND_SLICE, slice->packer->namespace, slice->name, NULL);

    slice_evict(slice);
    if (slice->told == TOLD_NOTHING)
        return;
    supersede(slice);
    sink_release(slice->packer->packing->sink, &id);
    slice->told = TOLD_NOTHING;
}

/* Additions come first, so that the records are safe even if taken one at a time. */
void packer_announce(struct packer *packer)
{
    struct slice *slice;

    DL_FOREACH(packer->slices, slice) {
        if (slice->group && slice->told != TOLD_APPLY)
            announce_wanted(slice);
    }
    DL_FOREACH(packer->slices, slice) {
        if (slice->group && (slice->dirty || slice->touched))
            announce_wanted(slice);
    }
    DL_FOREACH(packer->slices, slice) {
        if (packer->mode == PACKER_LEAVES && (packer->open || slice->told == TOLD_APPLY))
            slice_release(slice);
        else if (packer->mode != PACKER_LEAVES && !slice->group)
            announce_unwanted(slice);
    }
    text_replace(&packer->stamp, NULL);
}
