#include "apply/state/object_state.h"

#include "k8s/labels.h"

void desired_clear(struct desired *want)
{
    manifest_clear(&want->manifest);
    free(want->uid);
    free(want->extras);
    *want = (struct desired){ 0 };
}

void observed_clear(struct observed *live)
{
    manifest_clear(&live->manifest);
    free(live->uid);
    free(live->resource_version);
    *live = (struct observed){ 0 };
}

bool object_lists_endpoints(const struct object_state *item)
{
    return item->id.kind == KIND_SLICE || item->id.kind == KIND_ENDPOINTS;
}

const struct endpoint_set *object_live_endpoints(const struct object_state *item)
{
    return manifest_endpoints(&item->live.manifest);
}

const struct endpoint_set *object_desired_endpoints(const struct object_state *item)
{
    return item->want.kind == DESIRED_APPLY ? manifest_endpoints(&item->want.manifest)
                                            : &empty_endpoint_set;
}

struct manifest object_manifest(const struct object_state *item, struct span object)
{
    const struct manifest *live =
        item->staged_live.manifest.frame ? &item->staged_live.manifest : &item->live.manifest;

    return manifest_of(
        object, item->id.kind,
        (struct earlier_versions){ item->want.manifest.endpoint_set, live->endpoint_set });
}

const char *object_label(const struct object_state *item, const char *key)
{
    const struct manifest *manifest =
        item->want.kind == DESIRED_APPLY ? &item->want.manifest : &item->live.manifest;

    return json_decode(span_member(span_member(manifest_metadata(manifest), "labels"), key));
}

bool object_is_legacy_copy(const struct object_state *item)
{
    return item->id.kind == KIND_ENDPOINTS && object_label(item, LABEL_JOB) &&
           object_label(item, LABEL_SKIP_MIRROR);
}

bool object_is_memory(const struct object_state *item)
{
    return item->id.kind == KIND_LEASE && object_label(item, LABEL_REMEMBERS);
}

struct stamp observed_stamp(const struct observed *observed)
{
    const struct span metadata = manifest_metadata(&observed->manifest);

    return stamp_parse(
        json_decode(span_member(span_member(metadata, "annotations"), ANNOTATION_DECISION)));
}

struct stamp object_stamp(const struct object_state *item)
{
    return observed_stamp(&item->live);
}

struct desired desired_read(const struct object_state *item, const struct record *record,
                            const struct identity *id)
{
    static const char *const lists[] = { "after", "unset" };
    const cJSON *extras = record_extras(record);
    struct desired want = {
        .kind = record->type == RECORD_APPLY   ? DESIRED_APPLY
                : record->type == RECORD_PATCH ? DESIRED_PATCH
                                               : DESIRED_REMOVE,
        .basis = basis_read(extras),
        .ephemeral = json_tristate(extras, "ephemeral") == TRI_TRUE,
        .update_only = json_tristate(extras, "updateOnly") == TRI_TRUE,
        .demote_first = json_tristate(extras, "demoteFirst") == TRI_TRUE,
        .owns_annotations = json_tristate(extras, "ownsAnnotations") == TRI_TRUE,
    };

    if (record->type == RECORD_RELEASE)
        return (struct desired){ .kind = DESIRED_NOTHING };
    if (want.kind != DESIRED_REMOVE)
        want.manifest = object_manifest(item, record->object);
    if (want.kind != DESIRED_APPLY && *id->uid)
        want.uid = xstrdup(id->uid);
    if (json_array(extras, "after") || json_array(extras, "unset")) {
        struct buf text = { 0 };

        json_open(&text, NULL, '{');
        for (size_t i = 0; i < COUNT_OF(lists); i++)
            if (json_array(extras, lists[i]))
                json_put_tree(&text, lists[i], json_array(extras, lists[i]));
        json_close(&text, '}');
        want.extras = buf_take(&text);
    }
    return want;
}

const cJSON *desired_list(const struct desired *want, const char *name)
{
    return json_array(json_tree(span_of(want->extras)), name);
}

struct observed observed_of(const struct object_state *item, struct span object,
                            const struct identity *id, bool whole)
{
    return (struct observed){ .presence = object.p ? LIVE_PRESENT : LIVE_ABSENT,
                              .manifest = object_manifest(item, object),
                              .uid = xstrdup(id->uid),
                              .resource_version = xstrdup(id->resource_version),
                              .whole = whole };
}

/* The resourceVersion as a number, or 0 if it is not one. Only versions of the same object are
 * compared. */
static uint64_t version_of(const struct observed *live)
{
    return live->resource_version ? strtoull(live->resource_version, NULL, 10) : 0;
}

bool object_on_desired(struct object_state *item, struct desired want)
{
    const struct desired *old = &item->want;
    const bool same = old->kind == want.kind && manifest_equal(&old->manifest, &want.manifest) &&
                      text_equal(old->uid, want.uid) && text_equal(old->extras, want.extras) &&
                      old->update_only == want.update_only &&
                      old->owns_annotations == want.owns_annotations;

    desired_clear(&item->want);
    item->want = want;
    if (!same)
        item->sync.is_our_write = item->sync.has_matched = false;
    return !same;
}

static bool is_delayed_event(const struct object_state *item, const struct observed *event)
{
    if (item->sync.source != AWAITING_WATCH)
        return false;
    if (item->sync.deleted_uid)
        return event->presence == LIVE_PRESENT && text_equal(event->uid, item->sync.deleted_uid);
    return version_of(event) != 0 && version_of(event) < version_of(&item->live);
}

static void replace_live(struct object_state *item, struct observed live)
{
    if (live.presence != item->live.presence || version_of(&live) == 0 ||
        !text_equal(live.resource_version, item->live.resource_version))
        item->sync.is_our_write = false;
    observed_clear(&item->live);
    item->live = live;
    item->sync.needs_get = false;
}

bool object_on_event(struct object_state *item, struct observed event)
{
    item->sync.seen_version = version_of(&event);
    if (is_delayed_event(item, &event)) {
        observed_clear(&event);
        return false;
    }
    /* The watch event for an earlier write says nothing about a later one whose fate is unknown. */
    const bool needs_get = item->sync.needs_get && item->sync.source == AWAITING_WATCH &&
                           text_equal(event.resource_version, item->live.resource_version);

    replace_live(item, event);
    item->sync.needs_get = needs_get;
    item->sync.seen_since_sent = true;
    item->sync.source = FROM_WATCH;
    text_replace(&item->sync.deleted_uid, NULL);
    return true;
}

bool object_on_restated(struct object_state *item)
{
    const bool may_be_stale = item->sync.source == FROM_REPLY && !item->watched && !item->task;

    item->sync.needs_get |= may_be_stale;
    return may_be_stale;
}

void object_on_send(struct object_state *item)
{
    item->sync.seen_since_sent = false;
}

bool object_on_reply(struct object_state *item, struct observed reply)
{
    struct sync *sync = &item->sync;
    const bool present = reply.presence == LIVE_PRESENT,
               was_present = item->live.presence == LIVE_PRESENT;
    const bool is_known = text_equal(reply.resource_version, item->live.resource_version);
    const bool outdated = present ? version_of(&reply) <= sync->seen_version
                                  : !was_present || !text_equal(reply.uid, item->live.uid);
    bool is_ahead = sync->source == AWAITING_WATCH;

    if (sync->seen_since_sent && outdated) {
        sync->needs_get = false;
        observed_clear(&reply);
        return is_known;
    }
    if (present) {
        is_ahead = item->watched && version_of(&reply) > sync->seen_version;
        text_replace(&sync->deleted_uid, NULL);
    } else if (was_present && item->watched) {
        is_ahead = true;
        text_replace(&sync->deleted_uid, item->live.uid);
    }
    replace_live(item, reply);
    sync->source = is_ahead ? AWAITING_WATCH : FROM_REPLY;
    return true;
}

void object_on_written(struct object_state *item, bool was_desired_state)
{
    item->sync.is_our_write = was_desired_state;
}

void object_on_unknown_result(struct object_state *item)
{
    item->sync.needs_get = true;
}

bool object_on_conflict(struct object_state *item)
{
    item->sync.needs_get = !item->sync.seen_since_sent;
    return item->sync.seen_since_sent;
}

void object_on_match(struct object_state *item)
{
    item->sync.has_matched = true;
}

bool object_on_relist(struct object_state *item)
{
    if (item->sync.source != AWAITING_WATCH)
        return false;
    item->sync.source = FROM_REPLY;
    item->sync.needs_get = true;
    text_replace(&item->sync.deleted_uid, NULL);
    return true;
}

void object_on_withdrawal(struct object_state *item)
{
    item->want.kind = DESIRED_WITHDRAW;
    item->sync.has_matched = false; /* or it would be slowed down like a repair */
    text_replace(&item->want.extras, NULL);
}
