#include "json/yaml.h"

#include <ctype.h>
#include <yaml.h>

#include "base/base64.h"
#include "base/hash.h"
#include "base/limits.h"
#include "base/utf8.h"
#include "json/scan.h"

struct anchor {
    UT_hash_handle hh;
    char *json;
    size_t nodes;
    int height;
    char name[];
};

/* Turns libyaml's events into JSON text as they come, so memory follows the text and not a tree. */
struct converter {
    yaml_parser_t parser;
    yaml_event_t event;
    struct anchor *anchors;
    size_t nodes, aliased;
    int deepest;
    struct span text;
    enum repeated_key repeated_key;
    struct buf *out;
    size_t lines; /* how many lines the output has */
    struct error *err;
};

static bool fail(const struct converter *r, const char *problem)
{
    return error_set(r->err, "line %zu: %s", r->event.start_mark.line + 1, problem);
}

/* For an encoding error, libyaml gives only a byte offset, so the lines are counted here. */
static size_t problem_line(const struct converter *r)
{
    size_t line = 1;

    if (r->parser.error != YAML_READER_ERROR)
        return r->parser.problem_mark.line + 1;
    for (size_t i = 0; i < r->parser.problem_offset && i < r->text.len; i++)
        line += r->text.p[i] == '\n';
    return line;
}

static bool advance(struct converter *r)
{
    yaml_event_delete(&r->event);
    if (yaml_parser_parse(&r->parser, &r->event))
        return true;
    return error_set(r->err, "line %zu: %s", problem_line(r),
                     r->parser.problem ? r->parser.problem : "out of memory");
}

static bool is_word_of(const char *text, const char *words)
{
    return strlen(text) < 8 && !strchr(text, ' ') && strstr(words, scratch_printf(" %s ", text));
}

static cJSON *typed_scalar(const char *text)
{
    const char *digits = text + (*text == '-' || *text == '+');
    double number;
    char *end;

    if (!*text || is_word_of(text, " ~ null Null NULL "))
        return cJSON_CreateNull();
    if (is_word_of(text, " true True TRUE yes Yes YES y Y on On ON "))
        return cJSON_CreateTrue();
    if (is_word_of(text, " false False FALSE no No NO n N off Off OFF "))
        return cJSON_CreateFalse();
    if (!isdigit((unsigned char)digits[*digits == '.']))
        return cJSON_CreateString(text);
    number = (double)strtoll(text, &end, 0);
    if (*end && !strpbrk(text, "xX"))
        number = strtod(text, &end);
    return *end || number > 1e300 ? cJSON_CreateString(text) : cJSON_CreateNumber(number);
}

static const char *scalar_text(const yaml_event_t *event)
{
    char *text = scratch_alloc(2 * event->data.scalar.length + 1), *p = text;

    for (size_t i = 0; i < event->data.scalar.length; i++) {
        if (event->data.scalar.value[i])
            *p++ = (char)event->data.scalar.value[i];
        else
            p = stpcpy(p, UTF8_HELD_NUL);
    }
    *p = '\0';
    return text;
}

/* A mapping's own keys beat merged ones, and earlier sources beat later ones. */
static bool merge(cJSON *object, const cJSON *source)
{
    const cJSON *item;

    if (!cJSON_IsObject(source) && !cJSON_IsArray(source))
        return false;
    cJSON_ArrayForEach(item, source) {
        if (cJSON_IsArray(source) && !merge(object, item))
            return false;
        if (cJSON_IsObject(source) && !cJSON_GetObjectItemCaseSensitive(object, item->string))
            cJSON_AddItemToObject(object, item->string, cJSON_Duplicate(item, true));
    }
    return true;
}

static void put_scalar(const struct converter *r, bool is_key)
{
    const char *text = scalar_text(&r->event), *tag = (const char *)r->event.data.scalar.tag;
    const char *binary = text_equal(tag, "tag:yaml.org,2002:binary") ? base64_decode(text) : NULL;
    const bool typed = r->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE && !is_key &&
                       !binary && !text_equal(tag, YAML_STR_TAG);
    const cJSON *number = typed && isdigit((unsigned char)text[*text == '-'])
                              ? json_parse(span_of(text), NULL)
                              : NULL;

    text = binary ? binary : text;
    json_add_tree(r->out, number ? number : typed ? typed_scalar(text) : cJSON_CreateString(text));
}

static bool put_alias(struct converter *r, int depth)
{
    const char *name = (const char *)r->event.data.alias.anchor;
    const struct anchor *anchor;

    HASH_FIND_STR(r->anchors, name, anchor);
    if (!anchor)
        return fail(r, scratch_printf("the alias *%s has no anchor before it", name));
    r->nodes += anchor->nodes;
    r->aliased += anchor->nodes;
    if (r->aliased > MAX_YAML_NODES)
        return fail(
            r, scratch_printf("aliases expand to more than the limit of %d nodes", MAX_YAML_NODES));
    if (depth + anchor->height > r->deepest)
        r->deepest = depth + anchor->height;
    json_add_raw(r->out, span_of(anchor->json));
    return r->deepest < MAX_JSON_DEPTH || fail(r, "the YAML is nested too deeply");
}

/* Adds newlines, so that what comes next stands on the line where the YAML has it. */
static void move_to_line(struct converter *r)
{
    for (; r->lines < r->event.start_mark.line; r->lines++)
        buf_add_char(r->out, '\n');
}

static struct span written_since(const struct converter *r, size_t start)
{
    return (struct span){ r->out->p + start, r->out->len - start };
}

static bool put_node(struct converter *r, int depth, bool is_key);

static bool put_sequence(struct converter *r, int depth)
{
    json_open(r->out, NULL, '[');
    for (bool first = true; advance(r); first = false) {
        const bool ends = r->event.type == YAML_SEQUENCE_END_EVENT;

        if (depth == 1 && r->lines < r->event.start_mark.line) {
            buf_add(r->out, first || ends ? "" : ",");
            move_to_line(r);
        }
        if (ends) {
            json_close(r->out, ']');
            return true;
        }
        if (!put_node(r, depth + 1, false))
            break;
    }
    return false;
}

struct mapping {
    size_t start;  /* in the output */
    cJSON *merges; /* the values of its "<<" keys */
    cJSON *keys;   /* so far; kept only for a whole document */
};

static struct mapping open_mapping(struct converter *r)
{
    json_open(r->out, NULL, '{');
    return (struct mapping){ r->out->len - 1, cJSON_CreateArray(), cJSON_CreateObject() };
}

static bool close_mapping(struct converter *r, const struct mapping *mapping)
{
    const cJSON *own = mapping->merges->child ? json_tree(written_since(r, mapping->start)) : NULL,
                *item;
    cJSON *merged = cJSON_CreateObject();

    if (!merge(merged, mapping->merges))
        return fail(r, "<< takes a mapping or a list of them");
    cJSON_ArrayForEach(item, merged)
        if (!cJSON_GetObjectItemCaseSensitive(own, item->string))
            json_put_tree(r->out, item->string, item);
    json_close(r->out, '}');
    return true;
}

/* Converts a node without writing it to the output, and returns it as a tree. NULL on error. */
static cJSON *read_aside(struct converter *r, int depth, bool is_key)
{
    struct buf *out = r->out, aside = { 0 };
    cJSON *value;

    r->out = &aside;
    value = put_node(r, depth + 1, is_key) ? json_tree(buf_span(&aside)) : NULL;
    r->out = out;
    buf_free(&aside);
    return value;
}

static bool split_at_repeated_key(struct converter *r, struct mapping *document, const char *key)
{
    if (cJSON_GetObjectItemCaseSensitive(document->keys, key)) {
        if (!close_mapping(r, document))
            return false;
        buf_add_char(r->out, '\n');
        r->lines++;
        move_to_line(r);
        *document = open_mapping(r);
    }
    cJSON_AddNullToObject(document->keys, key);
    return cJSON_GetArraySize(document->keys) <= MAX_LABELS ||
           fail(r, "a document has too many keys to be a Kubernetes object");
}

static bool put_member(struct converter *r, struct mapping *mapping, int depth)
{
    const cJSON *key = read_aside(r, depth, true);

    if (!cJSON_IsString(key))
        return key && fail(r, "a key is not plain text");
    if (depth == 0 && r->repeated_key == KEY_STARTS_DOCUMENT &&
        !split_at_repeated_key(r, mapping, key->valuestring))
        return false;
    if (!advance(r))
        return false;
    if (strcmp(key->valuestring, "<<") == 0)
        return cJSON_AddItemToArray(mapping->merges, read_aside(r, depth + 1, false));
    json_add_key(r->out, key->valuestring);
    return put_node(r, depth + 1, false);
}

static bool put_mapping(struct converter *r, int depth)
{
    struct mapping mapping = open_mapping(r);

    while (advance(r)) {
        if (r->event.type == YAML_MAPPING_END_EVENT)
            return close_mapping(r, &mapping);
        if (!put_member(r, &mapping, depth))
            break;
    }
    return false;
}

static const char *anchor_name(const yaml_event_t *event)
{
    const yaml_char_t *name = event->data.mapping_start.anchor;

    if (event->type == YAML_SCALAR_EVENT)
        name = event->data.scalar.anchor;
    else if (event->type == YAML_SEQUENCE_START_EVENT)
        name = event->data.sequence_start.anchor;
    return name ? scratch_printf("%s", (const char *)name) : NULL;
}

static struct anchor *define_anchor(struct converter *r, const char *name, struct span json)
{
    struct scan s = scan_on(*json.p == ',' ? (struct span){ json.p + 1, json.len - 1 } : json);
    struct buf compact = { 0 };
    struct anchor *anchor;

    HASH_FIND_STR(r->anchors, name, anchor);
    if (!anchor) {
        anchor = xcalloc(1, sizeof *anchor + strlen(name) + 1);
        stpcpy(anchor->name, name);
        TABLE_ADD(r->anchors, anchor->name, anchor);
    }
    scan_copy(&s, &compact);
    free(anchor->json);
    anchor->json = buf_take(&compact);
    return anchor;
}

static void forget_anchors(struct converter *r)
{
    while (r->anchors) {
        struct anchor *anchor = r->anchors;

        HASH_DEL(r->anchors, anchor);
        free(anchor->json);
        free(anchor);
    }
}

static bool put_node(struct converter *r, int depth, bool is_key)
{
    const struct scratch_mark mark = scratch_mark();
    const size_t nodes_before = r->nodes++, start = r->out->len;
    const int deepest_before = r->deepest;
    const char *name;
    bool ok = true;

    if (r->event.type == YAML_ALIAS_EVENT)
        return put_alias(r, depth);
    if (depth >= MAX_JSON_DEPTH)
        return fail(r, "the YAML is nested too deeply");
    name = anchor_name(&r->event);
    r->deepest = depth;
    if (r->event.type == YAML_SCALAR_EVENT) {
        r->nodes += r->event.data.scalar.length / sizeof(cJSON); /* long text weighs more */
        put_scalar(r, is_key);
    } else {
        ok = (r->event.type == YAML_SEQUENCE_START_EVENT ? put_sequence : put_mapping)(r, depth);
    }
    if (ok && name) {
        struct anchor *anchor = define_anchor(r, name, written_since(r, start));

        anchor->nodes = r->nodes - nodes_before;
        anchor->height = r->deepest - depth;
    }
    if (deepest_before > r->deepest)
        r->deepest = deepest_before;
    scratch_release(mark);
    return ok;
}

static bool put_document(struct converter *r)
{
    size_t start;
    bool ok;

    move_to_line(r);
    start = r->out->len;
    ok = put_node(r, 0, false);
    if (ok &&
        (span_is(written_since(r, start), "null") || span_is(written_since(r, start), ",null")))
        buf_cut(r->out, start);
    forget_anchors(r); /* an anchor holds within its document */
    return ok;
}

bool yaml_to_json(struct span text, enum repeated_key repeated_key, struct buf *out,
                  struct error *err)
{
    struct converter r = { .text = text, .repeated_key = repeated_key, .out = out, .err = err };
    bool ok;

    if (!yaml_parser_initialize(&r.parser))
        mem_exhausted();
    yaml_parser_set_input_string(&r.parser, (const unsigned char *)(text.p ? text.p : ""),
                                 text.len);
    do
        ok = advance(&r) &&
             (r.event.type != YAML_DOCUMENT_START_EVENT || (advance(&r) && put_document(&r)));
    while (ok && r.event.type != YAML_STREAM_END_EVENT);
    yaml_event_delete(&r.event);
    yaml_parser_delete(&r.parser);
    return ok;
}
