#include "json/json.h"

#include <math.h>

#include "base/mem.h"
#include "base/utf8.h"
#include "json/scan.h"

cJSON *json_parse(struct span text, struct error *err)
{
    struct scan s = scan_on(text);
    const struct span value = scan_value(&s);
    cJSON *tree = scan_finish(&s) ? json_tree(value) : NULL;

    if (!tree && err)
        error_set(err, "%s, at byte %zu", s.problem, text.len - (size_t)(s.end - s.p) + 1);
    return tree;
}

const char *json_decode(struct span checked)
{
    const struct span inner = span_unquote(checked);

    if (!inner.p)
        return NULL;
    if (!memchr(inner.p, '\\', inner.len))
        return scratch_copy(inner.p, inner.len);
    return cJSON_GetStringValue(json_tree(checked));
}

cJSON *json_get(const cJSON *object, const char *key)
{
    if (!object || !(object->type & cJSON_Object) || !key)
        return NULL;
    for (cJSON *value = object->child; value; value = value->next)
        if (value->string[0] == key[0] && strcmp(value->string, key) == 0)
            return value->type & cJSON_NULL ? NULL : value;
    return NULL;
}

cJSON *json_at(const cJSON *object, const char *dotted_path)
{
    const char *dot;

    while ((dot = strchr(dotted_path, '.'))) {
        object = json_get(object, scratch_copy(dotted_path, (size_t)(dot - dotted_path)));
        dotted_path = dot + 1;
    }
    return json_get(object, dotted_path);
}

cJSON *json_array(const cJSON *object, const char *key)
{
    cJSON *value = json_get(object, key);

    return cJSON_IsArray(value) ? value : NULL;
}

cJSON *json_object(const cJSON *object, const char *key)
{
    cJSON *value = json_get(object, key);

    return cJSON_IsObject(value) ? value : NULL;
}

const char *json_string(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(json_get(object, key));
}

const char *json_text(const cJSON *object, const char *key)
{
    const char *text = json_string(object, key);

    return text ? text : "";
}

const char *json_filled(const cJSON *object, const char *key)
{
    const char *text = json_string(object, key);

    return text && *text ? text : NULL;
}

static bool is_whole(double number)
{
    return fabs(number) < 9e18 && number == (double)(int64_t)number;
}

int64_t json_int(const cJSON *object, const char *key, int64_t fallback)
{
    const cJSON *value = json_get(object, key);

    if (!value || !cJSON_IsNumber(value) || !is_whole(value->valuedouble))
        return fallback;
    return (int64_t)value->valuedouble;
}

enum tristate json_tristate(const cJSON *object, const char *key)
{
    const cJSON *value = json_get(object, key);

    return cJSON_IsBool(value) ? tristate_of(cJSON_IsTrue(value)) : TRI_UNSET;
}

bool json_is_empty(const cJSON *value)
{
    if (!value || cJSON_IsNull(value))
        return true;
    return (cJSON_IsArray(value) || cJSON_IsObject(value)) && !value->child;
}

void json_set(cJSON *object, const char *key, cJSON *value)
{
    if (!value)
        cJSON_DeleteItemFromObjectCaseSensitive(object, key);
    else if (cJSON_GetObjectItemCaseSensitive(object, key))
        cJSON_ReplaceItemInObjectCaseSensitive(object, key, value);
    else
        cJSON_AddItemToObject(object, key, value);
}

cJSON *json_ensure_object(cJSON *object, const char *key)
{
    cJSON *inner = json_object(object, key);

    if (!inner) {
        inner = cJSON_CreateObject();
        json_set(object, key, inner);
    }
    return inner;
}

static inline bool needs_comma(const struct buf *b)
{
    const char *last = b->len > 0 ? &b->p[b->len - 1] : "\n";

    return *last != '{' && *last != '[' && *last != ':' && *last != '\n';
}

static void separate(struct buf *b)
{
    if (needs_comma(b))
        buf_add_char(b, ',');
}

/* Adds the character at p, which is not plain ASCII, and returns how many bytes it took. */
static size_t add_special(struct buf *b, const char *p, const char *end)
{
    const size_t len = utf8_length(p, end);

    if (span_starts_with((struct span){ p, (size_t)(end - p) }, UTF8_HELD_NUL)) {
        buf_add(b, "\\u0000");
        return 2;
    }
    if (len == 0)
        buf_add(b, "\\ufffd");
    else if (len > 1)
        buf_append(b, p, len);
    else if (*p == '"' || *p == '\\')
        buf_printf(b, "\\%c", *p);
    else if (*p == '\n')
        buf_add(b, "\\n");
    else
        buf_printf(b, "\\u%04x", (unsigned)*p);
    return len ? len : 1;
}

static inline bool is_plain(char c)
{
    return (unsigned char)(c - ' ') <= '~' - ' ' && c != '"' && c != '\\';
}

/* A byte that is not plain sets its high bit in one of the terms. */
static inline bool is_plain_word(uint64_t word)
{
    const uint64_t ones = UINT64_MAX / 0xFF;

    return !((word | (word + ones) | (word - ones * ' ') | ((word ^ ones * '"') - ones) |
              ((word ^ ones * '\\') - ones)) &
             ones * 0x80);
}

/* Copies eight bytes at a time, or else two runs of four; the last run overlaps the one before.
 * False unless all were plain. */
static inline bool copy_plain(char *to, struct span text)
{
    uint64_t word;
    uint32_t halves[2];
    bool plain = true;

    if (text.len >= sizeof word) {
        for (size_t at = 0; at < text.len; at += sizeof word) {
            const size_t from = at + sizeof word < text.len ? at : text.len - sizeof word;

            memcpy(&word, text.p + from, sizeof word);
            memcpy(to + from, &word, sizeof word);
            plain &= is_plain_word(word);
        }
    } else if (text.len >= sizeof *halves) {
        for (size_t i = 0, from = 0; i < 2; i++, from = text.len - sizeof *halves) {
            memcpy(&halves[i], text.p + from, sizeof *halves);
            memcpy(to + from, &halves[i], sizeof *halves);
        }
        plain = is_plain_word((uint64_t)halves[0] << 32 | halves[1]);
    } else {
        for (size_t i = 0; i < text.len; i++)
            plain &= is_plain(to[i] = text.p[i]);
    }
    return plain;
}

void json_add_text(struct buf *b, struct span text)
{
    const char *end = text.p + text.len;
    char *to;

    if (b->cap - b->len <= text.len + 3)
        buf_reserve(b, text.len + 3);
    to = b->p + b->len;
    if (needs_comma(b))
        *to++ = ',';
    *to++ = '"';
    b->len = (size_t)(to - b->p);
    if (copy_plain(to, text)) {
        b->len += text.len;
    } else {
        for (const char *p = text.p; p < end;) {
            if (is_plain(*p))
                buf_add_char(b, *p++);
            else
                p += add_special(b, p, end);
        }
    }
    buf_add_char(b, '"');
}

void json_add_string(struct buf *b, const char *text)
{
    json_add_text(b, (struct span){ text, strlen(text) });
}

void json_add_key(struct buf *b, const char *key)
{
    json_add_string(b, key);
    buf_add_char(b, ':');
}

void json_add_raw(struct buf *b, struct span json)
{
    separate(b);
    buf_add_span(b, json);
}

void json_add_int(struct buf *b, int64_t number)
{
    char digits[24], *p = digits + sizeof digits;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;

    do
        *--p = (char)('0' + rest % 10);
    while ((rest /= 10) > 0);
    if (number < 0)
        *--p = '-';
    json_add_raw(b, (struct span){ p, (size_t)(digits + sizeof digits - p) });
}

void json_add_tree(struct buf *b, const cJSON *value)
{
    const bool object = cJSON_IsObject(value);

    if (object || cJSON_IsArray(value)) {
        json_open(b, NULL, object ? '{' : '[');
        for (const cJSON *item = value->child; item; item = item->next) {
            if (object)
                json_add_key(b, item->string);
            json_add_tree(b, item);
        }
        json_close(b, object ? '}' : ']');
    } else if (cJSON_IsString(value)) {
        json_add_string(b, value->valuestring);
    } else if (cJSON_IsNumber(value) && value->valuestring) {
        json_add_raw(b, span_of(value->valuestring));
    } else if (cJSON_IsNumber(value) && is_whole(value->valuedouble)) {
        json_add_int(b, (int64_t)value->valuedouble);
    } else if (cJSON_IsNumber(value) && isfinite(value->valuedouble)) {
        json_add_raw(b, span_of(scratch_printf("%.17g", value->valuedouble)));
    } else if (cJSON_IsBool(value)) {
        json_add_raw(b, span_of(cJSON_IsTrue(value) ? "true" : "false"));
    } else {
        json_add_raw(b, span_of("null"));
    }
}

void json_open(struct buf *b, const char *key, char bracket)
{
    if (key)
        json_add_key(b, key);
    json_add_raw(b, (struct span){ &bracket, 1 });
}

void json_close(struct buf *b, char bracket)
{
    buf_add_char(b, bracket);
}

void json_put_string(struct buf *b, const char *key, const char *text)
{
    if (!text)
        return;
    json_add_key(b, key);
    json_add_string(b, text);
}

void json_put_int(struct buf *b, const char *key, int64_t number)
{
    json_add_key(b, key);
    json_add_int(b, number);
}

void json_put_bool(struct buf *b, const char *key, bool value)
{
    json_put_raw(b, key, span_of(value ? "true" : "false"));
}

void json_put_tristate(struct buf *b, const char *key, enum tristate value)
{
    if (value != TRI_UNSET)
        json_put_bool(b, key, value == TRI_TRUE);
}

void json_put_raw(struct buf *b, const char *key, struct span json)
{
    if (!json.p)
        return;
    json_add_key(b, key);
    buf_add_span(b, json);
}

void json_put_tree(struct buf *b, const char *key, const cJSON *value)
{
    if (!value)
        return;
    json_add_key(b, key);
    json_add_tree(b, value);
}

void json_put_member(struct buf *b, const struct member_span *member)
{
    json_add_raw(b, (struct span){ member->key.p - 1, member->key.len + 2 }); /* with its quotes */
    buf_add_char(b, ':');
    buf_add_span(b, member->value);
}

const char *json_print(const cJSON *value)
{
    struct buf text = { 0 };

    json_add_tree(&text, value);
    return buf_to_scratch(&text);
}
