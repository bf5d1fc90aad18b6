#include "doc.h"

#include "mem.h"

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

struct doc doc_of(struct span object, enum kind kind, struct likeness like)
{
    struct scan s = scan_on(object);
    struct roster *roster;
    struct span rest;

    if (!find_list(&s, kind))
        return (struct doc){ .frame = object.p ? span_dup(object) : NULL };
    rest = (struct span){ s.p, (size_t)(s.end - s.p) };
    roster = roster_share(like.closest, rest);
    if (!roster)
        roster = roster_share(like.other, rest);
    if (!roster)
        roster =
            roster_read(rest, kind == KIND_ENDPOINTS, like.closest ? like.closest : like.other);
    return (struct doc){
        .frame = splice(xmalloc(object.len - roster->text.len + sizeof empty_list), object,
                        (struct span){ rest.p, roster->text.len }, span_of(empty_list)),
        .roster = roster,
        .list_at = (size_t)(rest.p - object.p),
    };
}

void doc_clear(struct doc *doc)
{
    free(doc->frame);
    roster_release(doc->roster);
    *doc = (struct doc){ 0 };
}

bool doc_equal(const struct doc *a, const struct doc *b)
{
    return text_equal(a->frame, b->frame) &&
           (a->roster == b->roster || span_equal(doc_roster(a)->text, doc_roster(b)->text));
}

const struct roster *doc_roster(const struct doc *doc)
{
    return doc->roster ? doc->roster : &roster_of_nobody;
}

struct span doc_text(const struct doc *doc)
{
    const struct span frame = span_of(doc->frame);

    if (!doc->roster)
        return frame;
    return span_of(splice(scratch_alloc(frame.len + doc->roster->text.len), frame,
                          (struct span){ frame.p + doc->list_at, strlen(empty_list) },
                          doc->roster->text));
}

struct members doc_members(const struct doc *doc)
{
    const struct members members = members_of(span_of(doc->frame));

    for (size_t i = 0; doc->roster && i < members.count; i++)
        if (members.items[i].value.p == doc->frame + doc->list_at)
            members.items[i].value = doc->roster->text;
    return members;
}

struct span doc_metadata(const struct doc *doc)
{
    return span_member(span_of(doc->frame), "metadata");
}
