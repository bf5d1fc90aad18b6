/* Builds cJSON's trees from checked text. cJSON's own parser takes four times as long, cuts a
 * string at \u0000, and refuses a lone surrogate. Here the strings stay in one copy of the text. */
#include <limits.h>

#include "base/limits.h"
#include "base/mem.h"
#include "base/utf8.h"
#include "json/json.h"
#include "json/scan.h"

static void free_nothing(void *p)
{
    (void)p;
}

/* Before main, so that no tree is ever made on the heap. */
__attribute__((constructor)) static void keep_trees_in_scratch(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){ scratch_alloc, free_nothing });
}

/* The number in the \uXXXX at p, or -1. */
static long code_unit_at(const char *p)
{
    if (p[0] != '\\' || p[1] != 'u' || strnlen(p, 6) < 6)
        return -1;
    return strtol((const char[]){ p[2], p[3], p[4], p[5], '\0' }, NULL, 16);
}

/* Writes what the escape at *from stands for, which is never longer, and moves past both. */
static char *unescape(char *to, char **from)
{
    static const char letters[] = "bfnrt", controls[] = "\b\f\n\r\t";
    long code = code_unit_at(*from), low;

    if (code < 0) {
        const char c = *++*from, *letter = strchr(letters, c);

        *from += c != '\0';
        *to = *(letter ? &controls[letter - letters] : &c);
        return to + 1;
    }
    *from += 6;
    low = code_unit_at(*from);
    if (code >> 10 == 0xD800 >> 10 && low >> 10 == 0xDC00 >> 10) {
        code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
        *from += 6;
    }
    return utf8_encode(to, (uint32_t)code);
}

/* Reads the string that opens at *p, and ends it with a NUL. */
static inline char *read_string(char **p)
{
    char *text = *p + 1, *from = text + strcspn(text, "\"\\"), *to = from;

    while (*from && *from != '"') {
        if (*from == '\\')
            to = unescape(to, &from);
        else
            *to++ = *from++;
    }
    *p = from + (*from == '"');
    *to = '\0';
    return text;
}

static void read_number(cJSON *node, char **p)
{
    char *end;
    double number = (double)strtoll(*p, &end, 10);
    const bool is_whole = *end != '.' && *end != 'e' && *end != 'E';

    if (is_whole && end - *p > 15) /* a double may lose its last digits, so they are kept as text */
        node->valuestring = scratch_copy(*p, (size_t)(end - *p));
    if (end - *p > 15 || **p == '-' || !is_whole)
        number = strtod(*p, &end);
    node->type = cJSON_Number;
    node->valuedouble = number;
    node->valueint = number >= INT_MAX ? INT_MAX : number <= INT_MIN ? INT_MIN : (int)number;
    *p = end > *p ? end : end + (*end != '\0');
}

/* The text is checked, so colons and commas say nothing new. */
static inline char next_token(char **p)
{
    while (**p == ':' || **p == ',' || (**p > '\0' && **p <= ' '))
        ++*p;
    return **p;
}

static cJSON *read_value(char **p, int depth);

static void read_children(cJSON *parent, char **p, int depth)
{
    cJSON *last = NULL;
    char c;

    for (++*p; (c = next_token(p)) && c != '}' && c != ']' && depth <= MAX_JSON_DEPTH;) {
        char *key = parent->type == cJSON_Object ? read_string(p) : NULL;
        cJSON *child = read_value(p, depth);

        child->string = key;
        child->prev = last;
        *(last ? &last->next : &parent->child) = child;
        last = parent->child->prev = child;
    }
    *p += c != '\0';
}

static cJSON *read_value(char **p, int depth)
{
    cJSON *node = scratch_alloc(sizeof *node);
    const char c = next_token(p);

    *node = (cJSON){ 0 };
    if (c == '"') {
        node->type = cJSON_String;
        node->valuestring = read_string(p);
    } else if (c == '{' || c == '[') {
        node->type = c == '{' ? cJSON_Object : cJSON_Array;
        read_children(node, p, depth + 1);
    } else if (c == 't' || c == 'f' || c == 'n') {
        node->type = c == 't' ? cJSON_True : c == 'f' ? cJSON_False : cJSON_NULL;
        node->valueint = c == 't';
        while (**p >= 'a' && **p <= 'z')
            ++*p;
    } else {
        read_number(node, p);
    }
    return node;
}

cJSON *json_tree(struct span checked)
{
    char *text;

    if (checked.len == 0)
        return NULL;
    text = scratch_copy(checked.p, checked.len);
    return read_value(&text, 0);
}

cJSON *json_tree_leaving(struct span checked, const char *key)
{
    const struct members members = members_of(checked);
    cJSON *object = cJSON_CreateObject();

    for (size_t i = 0; i < members.count; i++) {
        const struct member_span *m = &members.items[i];
        cJSON *value = span_is(m->key, key) ? cJSON_CreateNull() : json_tree(m->value);

        if (span_is(m->key, key)) {
            value->type = cJSON_Raw;
            value->valuestring = scratch_copy(m->value.p, m->value.len);
        }
        cJSON_AddItemToObjectCS(object, scratch_copy(m->key.p, m->key.len), value);
    }
    return object;
}
