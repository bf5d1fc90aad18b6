#include "json/document.h"

#include "base/mem.h"
#include "base/portable.h"
#include "base/utf8.h"
#include "json/yaml.h"

static size_t count_lines(struct span text)
{
    size_t lines = 1;

    for (size_t i = 0; i < text.len; i++)
        lines += text.p[i] == '\n';
    return lines;
}

enum encoding { NOT_UTF16, UTF16_LITTLE_ENDIAN, UTF16_BIG_ENDIAN };

/* Without a byte-order mark, the position of the first zero byte shows the encoding, since a dump
 * starts with an ASCII character. */
static enum encoding encoding_of(struct span bytes)
{
    if (bytes.len < 2)
        return NOT_UTF16;
    if (span_starts_with(bytes, "\xFF\xFE") || (bytes.p[0] && !bytes.p[1]))
        return UTF16_LITTLE_ENDIAN;
    if (span_starts_with(bytes, "\xFE\xFF") || (!bytes.p[0] && bytes.p[1]))
        return UTF16_BIG_ENDIAN;
    return NOT_UTF16;
}

static bool take_code_unit(struct span *bytes, enum encoding encoding, uint32_t *unit)
{
    const unsigned char *p = (const unsigned char *)bytes->p;

    if (bytes->len < 2)
        return false;
    *unit = encoding == UTF16_BIG_ENDIAN ? p[0] * 256U + p[1] : p[1] * 256U + p[0];
    *bytes = (struct span){ bytes->p + 2, bytes->len - 2 };
    return true;
}

/* Gives what is wrong with the text, or NULL. This does not call iconv, because glibc loads its
 * converters from files that the static build of kubectl why cannot rely on. */
static const char *decode_utf16(struct span bytes, enum encoding encoding, struct buf *out)
{
    while (bytes.len) {
        uint32_t code, low = 0;
        char utf8[4] = "";

        if (!take_code_unit(&bytes, encoding, &code) ||
            ((code & 0xFC00) == 0xD800 && !take_code_unit(&bytes, encoding, &low)))
            return "cut short";
        if ((low & 0xFC00) == 0xDC00)
            code = 0x10000 + (code - 0xD800) * 0x400 + (low - 0xDC00);
        else if ((code & 0xF800) == 0xD800)
            return "malformed";
        buf_append(out, utf8, code ? (size_t)(utf8_encode(utf8, code) - utf8) : 1);
    }
    return NULL;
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
            while (s->p < s->end && *s->p != '\n' && *s->p != '\r')
                s->p++;
        } else {
            return true;
        }
    }
    return false;
}

/* Whether to treat the text as JSON, both to read it and to report its errors. Sets *maybe_yaml if
 * it should be tried as YAML first, since YAML may also open with a bracket, or have JSON as its
 * first document. */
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
    const enum encoding encoding = encoding_of(bytes);
    bool json, maybe_yaml;

    *text = (struct documents){ .json = bytes };
    if (span_starts_with(bytes, "\x1F\x8B"))
        return error_set(err, "the input is compressed: pass it through zcat");
    if (encoding != NOT_UTF16) {
        const char *problem = decode_utf16(bytes, encoding, &text->decoded);

        if (problem)
            return error_set(err, "line %zu: the UTF-16 text is %s",
                             count_lines(buf_span(&text->decoded)), problem);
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
