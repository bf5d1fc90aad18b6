#include "manifest_merge.h"

/* Such an annotation is set by every write, but a difference in it causes none. */
static bool rides_along(const cJSON *manifest, const char *key)
{
    return text_equal(key, ANNOTATION_REASONS) || text_equal(key, ANNOTATION_TRIGGER_TIME) ||
           text_equal(key, ANNOTATION_DECISION) ||
           (text_equal(key, ANNOTATION_MEMORY) &&
            !text_equal(json_string(manifest, "kind"), "Lease"));
}

static bool is_same(const cJSON *a, const cJSON *b)
{
    return (json_is_empty(a) && json_is_empty(b)) || cJSON_Compare(a, b, true);
}

static bool is_dropped(const cJSON *extras, const char *key)
{
    const cJSON *item;

    cJSON_ArrayForEach(item, json_array(extras, "unset"))
        if (text_equal(cJSON_GetStringValue(item), key))
            return true;
    return json_tristate(extras, "ownsAnnotations") == TRI_TRUE;
}

static bool has_members_of(const cJSON *live, const cJSON *wanted, const char *except)
{
    const cJSON *member;

    cJSON_ArrayForEach(member, wanted)
        if (!text_equal(member->string, except) && !is_same(member, json_get(live, member->string)))
            return false;
    return true;
}

static void keep_other_members(cJSON *wanted, const cJSON *live)
{
    const cJSON *member;

    cJSON_ArrayForEach(member, live)
        if (!cJSON_HasObjectItem(wanted, member->string))
            json_set(wanted, member->string, cJSON_Duplicate(member, true));
}

/* Adds the live annotations that stay, and returns whether the annotations call for a write. */
static bool merge_annotations(cJSON *wanted, const cJSON *live, const cJSON *extras)
{
    cJSON *merged = json_ensure_object(json_get(wanted, "metadata"), "annotations");
    const cJSON *present = json_at(live, "metadata.annotations"), *note;
    bool differs = false;

    cJSON_ArrayForEach(note, merged)
        differs |=
            !rides_along(wanted, note->string) && !is_same(note, json_get(present, note->string));
    cJSON_ArrayForEach(note, present) {
        if (json_get(merged, note->string) || rides_along(wanted, note->string))
            continue;
        if (is_dropped(extras, note->string))
            differs = true;
        else
            json_set(merged, note->string, cJSON_Duplicate(note, true));
    }
    return differs;
}

cJSON *manifest_merge(const struct record *apply, const struct version *live)
{
    const cJSON *extras = record_extras(apply);
    const cJSON *present = exists(live) ? json_tree(span_of(live->text)) : NULL;
    const struct stamp basis = basis_read(extras);
    cJSON *wanted = json_tree(apply->object), *metadata = json_get(wanted, "metadata");

    if (!present && json_tristate(extras, "updateOnly") == TRI_TRUE)
        return NULL;
    if (!merge_annotations(wanted, present, extras) &&
        has_members_of(present, wanted, "metadata") &&
        has_members_of(json_get(present, "metadata"), metadata, "annotations"))
        return NULL;
    keep_other_members(wanted, present);
    keep_other_members(metadata, json_get(present, "metadata"));
    if (basis.series)
        json_set(json_get(metadata, "annotations"), ANNOTATION_DECISION,
                 cJSON_CreateString(
                     stamp_format(stamp_next(basis, present ? live->stamp : (struct stamp){ 0 }))));
    return wanted;
}
