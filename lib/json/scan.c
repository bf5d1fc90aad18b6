#include "json/scan.h"

#include <ctype.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/limits.h"
#include "base/mem.h"
#include "json/scalar.h"
#include "json/skim.h"

static const char cut_short[] = "the JSON is cut short";

struct scan scan_on(struct span text)
{
    const char *p = text.p ? text.p : "";

    return (struct scan){ .p = p, .end = p + text.len };
}

static bool fail(struct scan *s, const char *problem)
{
    if (!s->problem)
        s->problem = s->p >= s->end ? cut_short : problem;
    return false;
}

static inline bool is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static inline char peek(struct scan *s)
{
    for (; s->p < s->end; s->p++) {
        if ((unsigned char)*s->p > ' ' || !is_space(*s->p))
            return *s->p;
        s->spaced = true;
    }
    return '\0';
}

char scan_peek(struct scan *s)
{
    return peek(s);
}

/* Finds a quote, a backslash or a control character. Most of an object's bytes are in strings. */
static inline const char *skip_plain(const char *p, const char *end)
{
#ifdef __SSE2__
    for (; end - p >= 16; p += 16) {
        const __m128i bytes = _mm_loadu_si128((const __m128i *)p);
        const __m128i control = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(0x1F)), bytes);
        const __m128i special = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
                                             _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
        const unsigned found = (unsigned)_mm_movemask_epi8(_mm_or_si128(control, special));

        if (found)
            return p + __builtin_ctz(found);
    }
#endif
    while (p < end && *p != '"' && *p != '\\' && (unsigned char)*p >= ' ')
        p++;
    return p;
}

static bool skip_escape(struct scan *s)
{
    s->escaped = true;
    if (++s->p < s->end && *s->p && strchr("\"\\/bfnrt", *s->p)) {
        s->p++;
        return true;
    }
    if (s->p >= s->end || *s->p != 'u')
        return fail(s, "a string has a bad escape");
    for (int i = 0; i < 4; i++)
        if (++s->p >= s->end || !isxdigit((unsigned char)*s->p))
            return fail(s, "a string has a bad \\u escape");
    s->p++;
    return true;
}

static inline bool skip_string(struct scan *s)
{
    s->p++;
    for (;;) {
        s->p = skip_plain(s->p, s->end);
        if (s->p < s->end && *s->p == '"') {
            s->p++;
            return true;
        }
        if (s->p >= s->end || *s->p != '\\')
            return fail(s, "a string holds a raw control character");
        if (!skip_escape(s))
            return false;
    }
}

static inline bool accept(struct scan *s, char c)
{
    return json_skip_char(&s->p, s->end, c);
}

static inline bool enter(struct scan *s)
{
    if (s->depth >= MAX_JSON_DEPTH)
        return fail(s, "the JSON is nested too deeply");
    s->depth++;
    s->p++;
    s->fresh = true;
    return true;
}

bool scan_enter(struct scan *s, char bracket)
{
    if (s->problem || peek(s) != bracket)
        return fail(s, bracket == '{' ? "a JSON object is expected" : "a JSON array is expected");
    return enter(s);
}

static inline bool next_item(struct scan *s, char closing)
{
    const bool first = s->fresh;
    const char c = peek(s);

    s->fresh = false;
    if (c == closing) {
        s->p++;
        s->depth--;
        return false;
    }
    return first || accept(s, ',') || fail(s, "a comma or a closing bracket is expected");
}

static inline bool next_member(struct scan *s, struct span *key)
{
    if (!next_item(s, '}'))
        return false;
    if (peek(s) != '"')
        return fail(s, "a key in double quotes is expected");
    key->p = s->p + 1;
    if (!skip_string(s))
        return false;
    key->len = (size_t)(s->p - key->p) - 1;
    peek(s);
    return accept(s, ':') || fail(s, "a colon is expected");
}

/* Some encoders write "a\/b" or "\u0061". The copy is in scratch, between quotes like any key. */
static struct span without_needless_escapes(struct span key)
{
    char *copy = scratch_alloc(key.len + 2), *to = copy;

    *to++ = '"';
    for (const char *p = key.p; p < key.p + key.len;) {
        const size_t len = *p != '\\' ? 1 : p[1] == 'u' ? 6 : 2;
        const long code = len == 6                  ? strtol(scratch_copy(p + 2, 4), NULL, 16)
                          : len == 2 && p[1] == '/' ? '/'
                                                    : 0;

        if (code >= ' ' && code <= '~' && code != '"' && code != '\\')
            *to++ = (char)code;
        else
            to = (char *)memcpy(to, p, len) + len;
        p += len;
    }
    *to = '"';
    return (struct span){ copy + 1, (size_t)(to - copy) - 1 };
}

bool scan_member(struct scan *s, struct span *key)
{
    s->escaped = false;
    if (s->problem || !next_member(s, key))
        return false;
    if (s->escaped)
        *key = without_needless_escapes(*key);
    return true;
}

bool scan_element(struct scan *s)
{
    return !s->problem && next_item(s, ']');
}

static bool skip_value(struct scan *s)
{
    struct span key;

    switch (peek(s)) {
    case '"':
        return skip_string(s);
    case '{':
        if (enter(s))
            while (next_member(s, &key) && skip_value(s))
                continue;
        return !s->problem;
    case '[':
        if (enter(s))
            while (next_item(s, ']') && skip_value(s))
                continue;
        return !s->problem;
    default:
        return json_skip_scalar(&s->p, s->end) || fail(s, "a JSON value is expected");
    }
}

static bool skim(struct scan *s, char first)
{
    size_t len;

    if ((first != '{' && first != '[') || s->spaced || s->depth > MAX_JSON_DEPTH - SKIM_MAX_DEPTH)
        return false;
    len = skim_container((struct span){ s->p, (size_t)(s->end - s->p) });
    s->p += len;
    return len > 0;
}

struct span scan_value(struct scan *s)
{
    const char *start;
    char first;

    if (s->problem)
        return (struct span){ 0 };
    first = peek(s);
    start = s->p;
    if (!skim(s, first) && !skip_value(s))
        return (struct span){ 0 };
    return (struct span){ start, (size_t)(s->p - start) };
}

bool scan_finish(struct scan *s)
{
    if (s->problem)
        return false;
    peek(s);
    return s->p == s->end || fail(s, "text follows the JSON value");
}

void scan_copy(struct scan *s, struct buf *out)
{
    const struct span value = scan_value(s);
    struct scan inner = scan_on(value);

    if (!s->spaced) {
        buf_add_span(out, value);
        return;
    }
    while (peek(&inner)) {
        const char *start = inner.p;

        if (*start == '"')
            skip_string(&inner);
        else
            inner.p++;
        buf_append(out, start, (size_t)(inner.p - start));
    }
}

struct span span_member(struct span object, const char *name)
{
    const struct span wanted = span_of(name);
    struct scan s = scan_on(object);
    struct span key;

    scan_enter(&s, '{');
    while (scan_member(&s, &key)) {
        const struct span value = scan_value(&s);

        if (span_equal(key, wanted) && !span_is(value, "null"))
            return value;
    }
    return (struct span){ 0 };
}

struct span span_unquote(struct span value)
{
    if (value.len < 2 || value.p[0] != '"')
        return (struct span){ 0 };
    return (struct span){ value.p + 1, value.len - 2 };
}

struct members members_of(struct span object)
{
    struct scan s = scan_on(object);
    struct members members = { 0 };
    size_t room = 0;
    struct span key;

    scan_enter(&s, '{');
    while (scan_member(&s, &key)) {
        if (members.count == room) {
            struct member_span *more = scratch_array(room = room * 2 + 8, sizeof *more);

            if (members.count > 0)
                memcpy(more, members.items, members.count * sizeof *more);
            members.items = more;
        }
        members.items[members.count++] = (struct member_span){ key, scan_value(&s) };
    }
    return members;
}

struct span members_find(struct members members, struct span key)
{
    for (size_t i = 0; i < members.count; i++)
        if (span_equal(members.items[i].key, key))
            return members.items[i].value;
    return (struct span){ 0 };
}
