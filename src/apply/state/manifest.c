#include "apply/state/manifest.h"

#include "base/mem.h"

static const char empty_list[] = "[]";

/* Leaves the cursor at the list. */
static bool find_list(struct scan *s, enum kind kind)
{
    struct span key;

    if (kind != KIND_SLICE && kind != KIND_ENDPOINTS)
        return false;
    scan_enter(s, '{');
    while (scan_member(s, &key)) {
        if (span_is(key, kind == KIND_SLICE ? "endpoints" : "subsets") && scan_peek(s) == '[')
            return true;
        scan_value(s);
    }
    return false;
}

static char *splice(char *to, struct span text, struct span old, struct span new)
{
    const char *rest = old.p + old.len;
    char *end = mempcpy(mempcpy(to, text.p, (size_t)(old.p - text.p)), new.p, new.len);

    *(char *)mempcpy(end, rest, (size_t)(text.p + text.len - rest)) = '\0';
    return to;
}

struct manifest manifest_of(struct span object, enum kind kind, struct earlier_versions like)
{
    struct scan s = scan_on(object);
    struct endpoint_set *endpoint_set;
    struct span rest;

    if (!find_list(&s, kind))
        return (struct manifest){ .frame = object.p ? span_dup(object) : NULL };
    rest = (struct span){ s.p, (size_t)(s.end - s.p) };
    endpoint_set = endpoint_set_share(like.closest, rest);
    if (!endpoint_set)
        endpoint_set = endpoint_set_share(like.other, rest);
    if (!endpoint_set)
        endpoint_set = endpoint_set_read(rest, kind == KIND_ENDPOINTS,
                                         like.closest ? like.closest : like.other);
    return (struct manifest){
        .frame = splice(xmalloc(object.len - endpoint_set->text.len + sizeof empty_list), object,
                        (struct span){ rest.p, endpoint_set->text.len }, span_of(empty_list)),
        .endpoint_set = endpoint_set,
        .list_at = (size_t)(rest.p - object.p),
    };
}

void manifest_clear(struct manifest *manifest)
{
    free(manifest->frame);
    endpoint_set_release(manifest->endpoint_set);
    *manifest = (struct manifest){ 0 };
}

bool manifest_equal(const struct manifest *a, const struct manifest *b)
{
    return text_equal(a->frame, b->frame) &&
           (a->endpoint_set == b->endpoint_set ||
            span_equal(manifest_endpoints(a)->text, manifest_endpoints(b)->text));
}

const struct endpoint_set *manifest_endpoints(const struct manifest *manifest)
{
    return manifest->endpoint_set ? manifest->endpoint_set : &empty_endpoint_set;
}

struct span manifest_text(const struct manifest *manifest)
{
    const struct span frame = span_of(manifest->frame);

    if (!manifest->endpoint_set)
        return frame;
    return span_of(splice(scratch_alloc(frame.len + manifest->endpoint_set->text.len), frame,
                          (struct span){ frame.p + manifest->list_at, strlen(empty_list) },
                          manifest->endpoint_set->text));
}

struct members manifest_members(const struct manifest *manifest)
{
    const struct members members = members_of(span_of(manifest->frame));

    for (size_t i = 0; manifest->endpoint_set && i < members.count; i++)
        if (members.items[i].value.p == manifest->frame + manifest->list_at)
            members.items[i].value = manifest->endpoint_set->text;
    return members;
}

struct span manifest_metadata(const struct manifest *manifest)
{
    return span_member(span_of(manifest->frame), "metadata");
}
