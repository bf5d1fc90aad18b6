#include "apply/plan/plan.h"

#include "apply/plan/compare.h"
#include "k8s/labels.h"
#include "json/filter.h"

enum { HEAD_MEMBERS = 3 /* apiVersion, kind and metadata */ };

static const struct {
    const char *name, *method;
} actions[] = {
    [ACTION_NONE] = { "none", NULL },       [ACTION_READ] = { "get", "GET" },
    [ACTION_CREATE] = { "create", "POST" }, [ACTION_UPDATE] = { "update", "PUT" },
    [ACTION_PATCH] = { "patch", "PATCH" },  [ACTION_DELETE] = { "delete", "DELETE" },
};

const char *action_name(enum action action)
{
    return actions[action].name;
}

const char *action_method(enum action action)
{
    return actions[action].method;
}

bool action_sends_whole(enum action action)
{
    return action == ACTION_CREATE || action == ACTION_UPDATE;
}

static enum action plan_for_unknown_object(const struct desired *want)
{
    if (want->kind == DESIRED_APPLY)
        return want->update_only ? ACTION_UPDATE : ACTION_CREATE;
    return want->kind == DESIRED_PATCH ? ACTION_PATCH : ACTION_DELETE;
}

static bool is_being_deleted(const struct manifest *live)
{
    return span_member(manifest_metadata(live), "deletionTimestamp").p != NULL;
}

/* A quick test: most changes show in the endpoint sets, which saves parsing both slices. */
static bool endpoints_differ(const struct manifest *wanted, const struct manifest *live)
{
    return manifest_endpoints(wanted)->count > 0 &&
           !endpoint_set_equal(manifest_endpoints(wanted), manifest_endpoints(live));
}

enum action plan_action(const struct object_state *item, const struct manifest *wanted,
                        bool can_read)
{
    const struct desired *want = &item->want;
    const struct manifest *live = &item->live.manifest;

    if (want->kind == DESIRED_NOTHING)
        return ACTION_NONE;
    if (can_read && (item->sync.needs_get || item->live.presence == LIVE_UNKNOWN))
        return ACTION_READ;
    if (item->live.presence == LIVE_UNKNOWN)
        return plan_for_unknown_object(want);
    if (item->sync.is_our_write && want->kind != DESIRED_WITHDRAW)
        return ACTION_NONE;
    if (item->live.presence == LIVE_ABSENT)
        return want->kind == DESIRED_APPLY && !want->update_only ? ACTION_CREATE : ACTION_NONE;
    if (want->uid && *item->live.uid && strcmp(want->uid, item->live.uid) != 0)
        return ACTION_NONE;
    if (want->kind == DESIRED_PATCH)
        return compare_patched(json_tree(manifest_text(wanted)), json_tree(manifest_text(live)))
                   ? ACTION_NONE
                   : ACTION_PATCH;
    if (want->kind == DESIRED_APPLY && !endpoints_differ(wanted, live) &&
        compare_applied(item->id.kind, want, wanted, live))
        return ACTION_NONE;
    if (want->kind == DESIRED_WITHDRAW && !item->sync.is_our_write &&
        !compare_applied(item->id.kind, want, wanted, live))
        return ACTION_NONE;
    if (want->kind != DESIRED_APPLY && is_being_deleted(live))
        return ACTION_NONE;
    /* A hand-made stream may show an object without the uid and resourceVersion that a safe write
     * needs. */
    if (can_read && (!*item->live.uid || !*item->live.resource_version))
        return ACTION_READ;
    if (want->kind != DESIRED_APPLY)
        return ACTION_DELETE;
    return item->live.whole || !can_read ? ACTION_UPDATE : ACTION_READ;
}

static void merge_annotations(const struct object_state *item, cJSON *metadata, const cJSON *wanted)
{
    const cJSON *live = json_object(metadata, "annotations"), *note;
    cJSON *merged = cJSON_CreateObject();

    cJSON_ArrayForEach(note, live)
        if (!json_get(wanted, note->string) &&
            !desired_drops_annotation(&item->want, note->string) &&
            !annotation_rides_along(item->id.kind, note->string))
            cJSON_AddItemToObject(merged, note->string, cJSON_Duplicate(note, true));
    /* A repair omits the trigger time, since the old time would make the change look slow. */
    cJSON_ArrayForEach(note, wanted)
        if (!cJSON_IsNull(note) &&
            (!item->sync.has_matched || strcmp(note->string, ANNOTATION_TRIGGER_TIME) != 0))
            cJSON_AddItemToObject(merged, note->string, cJSON_Duplicate(note, true));
    json_set(metadata, "annotations", merged->child ? merged : NULL);
}

static void merge_finalizers(cJSON *metadata, const cJSON *wanted)
{
    const cJSON *name, *have;

    cJSON_ArrayForEach(name, wanted) {
        cJSON *list = json_array(metadata, "finalizers");

        if (!list)
            json_set(metadata, "finalizers", list = cJSON_CreateArray());
        cJSON_ArrayForEach(have, list)
            if (cJSON_Compare(have, name, true))
                break;
        if (!have)
            cJSON_AddItemToArray(list, cJSON_Duplicate(name, true));
    }
}

static cJSON *merged_metadata(const struct object_state *item, struct span wanted_text,
                              struct span live_text)
{
    static const char *const replaced[] = { "labels", "ownerReferences" };
    const cJSON *wanted = json_tree(wanted_text);
    cJSON *metadata = json_tree(live_text);

    if (!cJSON_IsObject(metadata))
        metadata = cJSON_CreateObject();
    json_set(metadata, "name", cJSON_CreateString(item->id.name));
    if (*item->id.namespace)
        json_set(metadata, "namespace", cJSON_CreateString(item->id.namespace));
    json_set(metadata, "managedFields", NULL);
    for (size_t i = 0; i < COUNT_OF(replaced); i++)
        if (json_get(wanted, replaced[i]))
            json_set(metadata, replaced[i], cJSON_Duplicate(json_get(wanted, replaced[i]), true));
    merge_annotations(item, metadata, json_object(wanted, "annotations"));
    merge_finalizers(metadata, json_array(wanted, "finalizers"));
    return metadata;
}

/* Copies the members unchanged, other than metadata and those in "except". */
static void add_body_members(struct buf *body, struct members members, struct members except)
{
    for (size_t i = 0; i < members.count; i++) {
        const struct member_span *member = &members.items[i];

        if (!span_is(member->key, "metadata") && !members_find(except, member->key).p)
            json_put_member(body, member);
    }
}

static void add_whole(const struct object_state *item, struct planned_write write,
                      const struct manifest *live, struct buf *body)
{
    const struct members need = manifest_members(write.wanted), have = manifest_members(live);
    const struct span key = span_of("metadata");
    cJSON *metadata = merged_metadata(item, members_find(need, key), members_find(have, key));

    if (write.basis.series)
        json_set(json_ensure_object(metadata, "annotations"), ANNOTATION_DECISION,
                 cJSON_CreateString(stamp_format(stamp_next(write.basis, object_stamp(item)))));
    json_open(body, NULL, '{');
    json_put_tree(body, "metadata", metadata);
    add_body_members(body, need, (struct members){ 0 });
    add_body_members(body, have, need);
    json_close(body, '}');
}

static void add_patch(const struct object_state *item, const struct manifest *patch,
                      struct buf *body)
{
    const struct members members = manifest_members(patch);
    cJSON *metadata = json_tree(members_find(members, span_of("metadata")));

    if (item->live.resource_version && *item->live.resource_version)
        json_set(metadata, "resourceVersion", cJSON_CreateString(item->live.resource_version));
    json_open(body, NULL, '{');
    json_put_tree(body, "metadata", metadata);
    add_body_members(body, members, (struct members){ 0 });
    json_close(body, '}');
}

/* A delete also requires the resourceVersion, since whoever has just edited the object may have
 * taken it over. */
static void add_preconditions(const struct object_state *item, struct buf *body)
{
    json_open(body, NULL, '{');
    json_open(body, "preconditions", '{');
    json_put_string(body, "uid", item->live.uid ? item->live.uid : item->want.uid);
    json_put_string(body, "resourceVersion", item->live.resource_version);
    buf_add(body, "}}");
}

void plan_body(const struct object_state *item, struct planned_write write, struct buf *body)
{
    if (write.action == ACTION_CREATE)
        add_whole(item, write, &(struct manifest){ 0 }, body);
    else if (write.action == ACTION_UPDATE)
        add_whole(item, write, &item->live.manifest, body);
    else if (write.action == ACTION_PATCH)
        add_patch(item, write.wanted, body);
    else if (write.action == ACTION_DELETE)
        add_preconditions(item, body);
}

/* Builds the whole object from a reply that has only metadata, and the body that was sent. Every
 * body that we send has metadata as its first member. */
static void complete(struct buf *text, struct span metadata, struct span sent)
{
    const struct span old = span_member(sent, "metadata");
    const char *rest = old.p + old.len;
    struct buf whole = { 0 };

    json_open(&whole, NULL, '{');
    json_put_raw(&whole, "metadata", metadata);
    buf_append(&whole, rest, sent.len - (size_t)(rest - sent.p));
    buf_free(text);
    *text = whole;
}

struct observed plan_outcome(const struct object_state *item, enum action action,
                             const struct manifest *sent, struct span reply)
{
    static const struct field no_managed_fields[] = {
        { .name = "managedFields", .rule = FIELD_IGNORE }, { .rule = FIELD_KEEP }
    };
    static const struct field whole[] = { { .name = "metadata", .inner = no_managed_fields },
                                          { .rule = FIELD_KEEP } };
    const struct filter trim = { item->id.api_version, item->id.kind_name, whole };
    struct scan s = scan_on(reply);
    struct buf text = { 0 };
    struct observed live = { 0 };
    struct identity id;
    struct error err;

    filter_object(&s, &trim, &text);
    if (scan_finish(&s) && object_identify(buf_span(&text), &id, &err) && *id.uid &&
        *id.resource_version) {
        if (action_sends_whole(action) && members_of(buf_span(&text)).count == HEAD_MEMBERS)
            complete(&text, id.metadata, manifest_text(sent));
        live = observed_of(item, buf_span(&text), &id, true);
    }
    buf_free(&text);
    return live;
}
