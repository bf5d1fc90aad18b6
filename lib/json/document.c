#include "json/document.h"

#include <errno.h>
#include <iconv.h>

#include "base/mem.h"
#include "base/portable.h"
#include "json/yaml.h"

static size_t count_lines(struct span text)
{
    size_t lines = 1;

    for (size_t i = 0; i < text.len; i++)
        lines += text.p[i] == '\n';
    return lines;
}

/* Without a mark, the zero byte of the first character tells: a dump starts with ASCII. */
static const char *wide_encoding(struct span bytes)
{
    if (bytes.len < 2)
        return NULL;
    if (span_starts_with(bytes, "\xFF\xFE") || (bytes.p[0] && !bytes.p[1]))
        return "UTF-16LE";
    if (span_starts_with(bytes, "\xFE\xFF") || (!bytes.p[0] && bytes.p[1]))
        return "UTF-16BE";
    return NULL;
}

static bool decode(struct span bytes, const char *encoding, struct buf *out, struct error *err)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    char *from = (char *)bytes.p, *to;
    size_t room = bytes.len / 2 * 3;
    int cause = 0;

    if ((intptr_t)converter == -1)
        return error_set(err, "the input is in %s, which this system cannot convert", encoding);
    buf_reserve(out, room);
    to = out->p;
    if (iconv(converter, &from, &bytes.len, &to, &room) == (size_t)-1)
        cause = errno;
    iconv_close(converter);
    buf_cut(out, (size_t)(to - out->p));
    return !cause || error_set(err, "line %zu: the UTF-16 text is %s", count_lines(buf_span(out)),
                               cause == EINVAL ? "cut short" : "malformed");
}

bool documents_next(struct scan *s)
{
    while (scan_peek(s) || s->p < s->end) {
        const struct span rest = { s->p, (size_t)(s->end - s->p) };

        if (span_without_bom(rest).p != rest.p || span_starts_with(rest, "---")) {
            s->p += 3;
        } else if (*s->p == '\x1E') {
            s->p++;
        } else if (*s->p == '#') {
            const char *newline = memchr(rest.p, '\n', rest.len);

            s->p = newline ? newline : s->end;
        } else {
            return true;
        }
    }
    return false;
}

/* Whether the text is best read, or best faulted, as JSON. YAML may also open with a bracket, or
 * have JSON as its first document. */
static bool is_json(struct span text, bool *maybe_yaml)
{
    struct scan s = scan_on(text);
    bool any = false;

    *maybe_yaml = false;
    while (documents_next(&s)) {
        *maybe_yaml = true;
        if (*s.p != '{' && *s.p != '[')
            return any;
        any = true;
        if (!scan_value(&s).p) {
            *maybe_yaml = s.p < s.end;
            return true;
        }
        *maybe_yaml = false;
    }
    return true;
}

bool documents_read(struct documents *text, struct span bytes, enum repeated_key repeated_key,
                    struct error *err)
{
    const char *encoding = wide_encoding(bytes);
    bool json, maybe_yaml;

    *text = (struct documents){ .json = bytes };
    if (span_starts_with(bytes, "\x1F\x8B"))
        return error_set(err, "the input is compressed: pass it through zcat");
    if (encoding) {
        if (!decode(bytes, encoding, &text->decoded, err))
            return false;
        text->json = buf_span(&text->decoded);
    }
    json = is_json(text->json, &maybe_yaml);
    if (!maybe_yaml)
        return true;
    text->was_yaml = yaml_to_json(text->json, repeated_key, &text->converted, err);
    if (text->was_yaml)
        text->json = buf_span(&text->converted);
    else
        error_format(err, "%s", scratch_printf("%s (it is neither JSON nor YAML)", err->text));
    return text->was_yaml || json;
}

void documents_free(struct documents *text)
{
    buf_free(&text->decoded);
    buf_free(&text->converted);
}

const char *documents_place(const struct documents *text, const char *at)
{
    const struct span before = { text->json.p, (size_t)(at - text->json.p) };
    const char *newline = bytes_find_last(before.p, '\n', before.len);

    if (text->was_yaml)
        return scratch_printf("line %zu", count_lines(before));
    return scratch_printf("line %zu, column %zu", count_lines(before),
                          (size_t)(at - (newline ? newline + 1 : before.p)) + 1);
}

bool document_parse(struct span bytes, cJSON **tree, struct error *err)
{
    struct documents text;
    bool ok = documents_read(&text, bytes, KEY_IS_KEPT, err);
    struct scan s = scan_on(text.json);

    *tree = ok && documents_next(&s) ? json_tree(scan_value(&s)) : NULL;
    if (ok && s.problem)
        ok = error_set(err, "%s: %s", documents_place(&text, s.p), s.problem);
    documents_free(&text);
    return ok;
}
