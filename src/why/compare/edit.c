#include "why/compare/edit.h"

#include "base/mem.h"

enum { LONGEST_VALUE = 120 };

static const char *shown(const cJSON *value)
{
    const char *text = cJSON_IsString(value) ? value->valuestring : cJSON_PrintUnformatted(value);

    return scratch_printf("%.*s%s", LONGEST_VALUE, text, strlen(text) > LONGEST_VALUE ? "..." : "");
}

static void compare(struct buf *text, const char *path, const cJSON *before, const cJSON *after);

static void compare_members(struct buf *text, const char *prefix, const cJSON *before,
                            const cJSON *after)
{
    const cJSON *member;

    cJSON_ArrayForEach(member, before)
        compare(text, scratch_printf("%s%s", prefix, member->string),
                json_get(before, member->string), json_get(after, member->string));
    cJSON_ArrayForEach(member, after)
        if (!cJSON_GetObjectItemCaseSensitive(before, member->string))
            compare(text, scratch_printf("%s%s", prefix, member->string), NULL,
                    json_get(after, member->string));
}

static void compare(struct buf *text, const char *path, const cJSON *before, const cJSON *after)
{
    if (cJSON_IsObject(before) && cJSON_IsObject(after)) {
        compare_members(text, scratch_printf("%s.", path), before, after);
    } else if (before && after && cJSON_IsArray(before) && cJSON_IsArray(after) &&
               cJSON_GetArraySize(before) == cJSON_GetArraySize(after)) {
        size_t i = 0;

        for (before = before->child, after = after->child; before && after;
             before = before->next, after = after->next)
            compare(text, scratch_printf("%s[%zu]", path, i++), before, after);
    } else if (before && after && !cJSON_Compare(before, after, true)) {
        buf_printf(text, "; %s from %s to %s", path, shown(before), shown(after));
    } else if (before && !after) {
        buf_printf(text, "; %s removed (it was %s)", path, shown(before));
    } else if (after && !before) {
        buf_printf(text, "; %s set to %s", path, shown(after));
    }
}

const char *edit_describe(const cJSON *before, const cJSON *after)
{
    struct buf text = { 0 };

    compare(&text, "spec", json_get(before, "spec"), json_get(after, "spec"));
    compare_members(&text, "", json_object(json_get(before, "metadata"), "annotations"),
                    json_object(json_get(after, "metadata"), "annotations"));
    if (!text.len)
        return "the Service was edited";
    return scratch_printf("the Service was edited:%s", buf_to_scratch(&text) + 1);
}
