#include "why/model/kinds.h"

#include <strings.h>

#include "base/buf.h"
#include "base/mem.h"

const struct api_kind_info api_kinds[API_KINDS] = {
#define API_KIND(name, ...) [API_##name] = { __VA_ARGS__ },
#include "why/kinds.def"
#undef API_KIND
};

/* The core group is empty. */
static struct span group_of(const char *api_version)
{
    const char *slash = strchr(api_version, '/');

    return (struct span){ api_version, slash ? (size_t)(slash - api_version) : 0 };
}

enum api_kind api_kind_of(const char *api_version, const char *name)
{
    const struct span group = group_of(api_version), bare = { name, strcspn(name, ".") };

    for (enum api_kind kind = API_OTHER + 1; kind < API_KINDS; kind++) {
        const struct api_kind_info *info = &api_kinds[kind];

        if (info->resource && span_is(bare, info->name) &&
            (span_equal(group, group_of(info->api_version)) ||
             (info->other_group && span_is(group, info->other_group))))
            return kind;
    }
    return API_OTHER;
}

enum api_kind api_kind_by_word(const char *word)
{
    const char *dot = strchr(word, '.');
    const char *name = dot ? scratch_copy(word, (size_t)(dot - word)) : word;

    for (enum api_kind kind = API_OTHER + 1; kind < API_KINDS; kind++) {
        const struct api_kind_info *info = &api_kinds[kind];

        if (!info->resource || (dot && !span_is(group_of(info->api_version), dot + 1)))
            continue;
        if (strcasecmp(name, info->resource) == 0 || strcasecmp(name, info->name) == 0 ||
            text_equal(name, info->short_name))
            return kind;
    }
    return API_OTHER;
}

const char *api_kind_plural(enum api_kind kind)
{
    const struct api_kind_info *info = &api_kinds[kind];
    int shared = 0;

    while (info->name[shared] && strncasecmp(info->name + shared, info->resource + shared, 1) == 0)
        shared++;
    return scratch_printf("%.*s%s", shared, info->name, info->resource + shared);
}
