#include "apply/plan/compare.h"

#include "k8s/labels.h"
#include "json/scan.h"

/* Slices and Endpoints are compared leniently: empty members and the server's defaults are ignored.
 * In other kinds an empty object may have a meaning, such as a selector that matches everything. */
enum leniency { EXACT, LIKE_A_SLICE };

/* What the server fills in on the ports of slices and Endpoints. */
static bool is_port_default(const cJSON *member)
{
    const char *text = cJSON_GetStringValue(member);

    return (text_equal(member->string, "name") && text_equal(text, "")) ||
           (text_equal(member->string, "protocol") && text_equal(text, "TCP"));
}

static bool same(const cJSON *a, const cJSON *b, enum leniency leniency);

static bool is_nothing(const cJSON *member, enum leniency leniency)
{
    return leniency == EXACT ? cJSON_IsNull(member)
                             : json_is_empty(member) || is_port_default(member);
}

static bool same_members(const cJSON *a, const cJSON *b, enum leniency leniency)
{
    const cJSON *member, *twin = b->child;
    int unmatched = 0;

    cJSON_ArrayForEach(member, a) {
        if (is_nothing(member, leniency))
            continue;
        if (!twin || strcmp(twin->string, member->string) != 0)
            twin = json_get(b, member->string);
        if (!twin || !same(member, twin, leniency))
            return false;
        twin = twin->next;
        unmatched--;
    }
    cJSON_ArrayForEach(member, b)
        unmatched += !is_nothing(member, leniency);
    return unmatched == 0;
}

static bool same(const cJSON *a, const cJSON *b, enum leniency leniency)
{
    if (json_is_empty(a) && json_is_empty(b))
        return true;
    if (cJSON_IsObject(a) && cJSON_IsObject(b))
        return same_members(a, b, leniency);
    if (cJSON_IsNumber(a) && cJSON_IsNumber(b)) /* cJSON_Compare allows for rounding */
        return a->valuedouble == b->valuedouble &&
               (!a->valuestring || !b->valuestring || text_equal(a->valuestring, b->valuestring));
    if (!cJSON_IsArray(a) || !cJSON_IsArray(b))
        return cJSON_Compare(a, b, true);
    for (a = a->child, b = b->child; a && b; a = a->next, b = b->next)
        if (!same(a, b, leniency))
            return false;
    return !a && !b;
}

static bool same_text(struct span a, struct span b, enum leniency leniency)
{
    return span_equal(a, b) || same(json_tree(a), json_tree(b), leniency);
}

bool desired_drops_annotation(const struct desired *want, const char *key)
{
    const cJSON *unset = desired_list(want, "unset"), *item;

    cJSON_ArrayForEach(item, unset)
        if (text_equal(cJSON_GetStringValue(item), key))
            return true;
    return want->owns_annotations && strcmp(key, ANNOTATION_LAST_APPLIED) != 0;
}

bool annotation_rides_along(enum kind kind, const char *key)
{
    if (strcmp(key, ANNOTATION_MEMORY) == 0)
        return kind == KIND_SLICE || kind == KIND_ENDPOINTS;
    return strcmp(key, ANNOTATION_TRIGGER_TIME) == 0 || strcmp(key, ANNOTATION_REASONS) == 0 ||
           strcmp(key, ANNOTATION_DECISION) == 0;
}

static bool counts(enum kind kind, const cJSON *annotation)
{
    return !annotation_rides_along(kind, annotation->string) &&
           strcmp(annotation->string, ANNOTATION_LAST_APPLIED) != 0;
}

static bool same_annotations(enum kind kind, const struct desired *want, const cJSON *wanted,
                             const cJSON *live)
{
    const cJSON *item;

    cJSON_ArrayForEach(item, wanted)
        if (counts(kind, item) && !same(item, json_get(live, item->string), EXACT))
            return false;
    cJSON_ArrayForEach(item, live)
        if (counts(kind, item) && !json_get(wanted, item->string) &&
            desired_drops_annotation(want, item->string))
            return false;
    return true;
}

static bool same_if_given(const cJSON *wanted, const cJSON *live, const char *key)
{
    return !json_get(wanted, key) || same(json_get(wanted, key), json_get(live, key), EXACT);
}

static bool has_all(const cJSON *array, const cJSON *wanted)
{
    const cJSON *item, *have;

    cJSON_ArrayForEach(item, wanted) {
        cJSON_ArrayForEach(have, array)
            if (same(item, have, EXACT))
                break;
        if (!have)
            return false;
    }
    return true;
}

static bool same_metadata(enum kind kind, const struct desired *want, const cJSON *wanted,
                          const cJSON *live)
{
    return same_if_given(wanted, live, "labels") &&
           same_if_given(wanted, live, "ownerReferences") &&
           has_all(json_array(live, "finalizers"), json_array(wanted, "finalizers")) &&
           same_annotations(kind, want, json_object(wanted, "annotations"),
                            json_object(live, "annotations"));
}

bool compare_applied(enum kind kind, const struct desired *want, const struct manifest *wanted,
                     const struct manifest *live)
{
    const enum leniency leniency =
        kind == KIND_SLICE || kind == KIND_ENDPOINTS ? LIKE_A_SLICE : EXACT;
    const struct members have = manifest_members(live), need = manifest_members(wanted);

    for (size_t i = 0; i < need.count; i++) {
        const struct span key = need.items[i].key;

        if (!span_is(key, "metadata") && !span_is(key, "status") &&
            !same_text(need.items[i].value, members_find(have, key), leniency))
            return false;
    }
    return same_metadata(kind, want, json_tree(members_find(need, span_of("metadata"))),
                         json_tree(members_find(have, span_of("metadata"))));
}

bool compare_patched(const cJSON *patch, const cJSON *live)
{
    const cJSON *member;

    if (!cJSON_IsObject(patch))
        return same(patch, live, EXACT);
    cJSON_ArrayForEach(member, patch)
        if (!compare_patched(member, json_get(live, member->string)))
            return false;
    return true;
}
