#include "yamltree.h"

#include <ctype.h>
#include <yaml.h>

#include "bounds.h"
#include "table.h"
#include "utf8.h"

struct anchor {
    UT_hash_handle hh;
    const cJSON *value;
    size_t nodes;
    int height;
};

/* Works on libyaml's events, so that depth is refused before anything deep is built. */
struct reader {
    yaml_parser_t parser;
    yaml_event_t event;
    struct anchor *anchors;
    size_t nodes, aliased;
    int deepest;
    struct span text;
    struct buf *out; /* for yaml_to_json */
    size_t lines;    /* that out has */
    struct error *err;
};

static cJSON *fail(const struct reader *r, const char *problem)
{
    error_set(r->err, "line %zu: %s", r->event.start_mark.line + 1, problem);
    return NULL;
}

/* Of a fault in the encoding libyaml gives only the offset. */
static size_t problem_line(const struct reader *r)
{
    size_t line = 1;

    if (r->parser.error != YAML_READER_ERROR)
        return r->parser.problem_mark.line + 1;
    for (size_t i = 0; i < r->parser.problem_offset && i < r->text.len; i++)
        line += r->text.p[i] == '\n';
    return line;
}

static bool advance(struct reader *r)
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

static cJSON *read_scalar(const struct reader *r, bool is_key)
{
    const char *text = scalar_text(&r->event), *tag = (const char *)r->event.data.scalar.tag;
    const bool plain = r->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;

    return plain && !is_key && !text_equal(tag, YAML_STR_TAG) ? typed_scalar(text)
                                                              : cJSON_CreateString(text);
}

static cJSON *read_alias(struct reader *r, int depth)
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
    if (r->deepest >= MAX_JSON_DEPTH)
        return fail(r, "the YAML is nested too deeply");
    return cJSON_Duplicate(anchor->value, true);
}

static cJSON *read_node(struct reader *r, int depth, bool is_key);

static cJSON *read_sequence(struct reader *r, int depth)
{
    cJSON *array = cJSON_CreateArray();

    while (advance(r)) {
        cJSON *item;

        if (r->event.type == YAML_SEQUENCE_END_EVENT)
            return array;
        item = read_node(r, depth + 1, false);
        if (!item)
            break;
        cJSON_AddItemToArray(array, item);
    }
    return NULL;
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

static cJSON *read_mapping(struct reader *r, int depth)
{
    cJSON *object = cJSON_CreateObject(), *merges = cJSON_CreateArray();

    while (advance(r)) {
        cJSON *key, *value;

        if (r->event.type == YAML_MAPPING_END_EVENT)
            return merge(object, merges) ? object : fail(r, "<< takes a mapping or a list of them");
        key = read_node(r, depth + 1, true);
        if (key && !cJSON_IsString(key))
            return fail(r, "a key is not plain text");
        value = key && advance(r) ? read_node(r, depth + 1, false) : NULL;
        if (!value)
            break;
        if (strcmp(key->valuestring, "<<") == 0)
            cJSON_AddItemToArray(merges, value);
        else
            cJSON_AddItemToObject(object, key->valuestring, value);
    }
    return NULL;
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

static void remember(struct reader *r, const char *name, struct anchor facts)
{
    struct anchor *anchor;

    HASH_FIND_STR(r->anchors, name, anchor);
    if (anchor)
        HASH_DEL(r->anchors, anchor);
    anchor = scratch_alloc(sizeof *anchor);
    *anchor = facts;
    TABLE_ADD(r->anchors, name, anchor);
}

static cJSON *read_node(struct reader *r, int depth, bool is_key)
{
    const size_t nodes_before = r->nodes++;
    const int deepest_before = r->deepest;
    const char *name;
    cJSON *value;

    if (r->event.type == YAML_ALIAS_EVENT)
        return read_alias(r, depth);
    if (depth >= MAX_JSON_DEPTH)
        return fail(r, "the YAML is nested too deeply");
    name = anchor_name(&r->event);
    r->deepest = depth;
    if (r->event.type == YAML_SCALAR_EVENT) {
        r->nodes += r->event.data.scalar.length / sizeof(cJSON); /* long text weighs more */
        value = read_scalar(r, is_key);
    } else if (r->event.type == YAML_SEQUENCE_START_EVENT) {
        value = read_sequence(r, depth);
    } else {
        value = read_mapping(r, depth);
    }
    if (value && name)
        remember(r, name,
                 (struct anchor){ .value = value,
                                  .nodes = r->nodes - nodes_before,
                                  .height = r->deepest - depth });
    if (deepest_before > r->deepest)
        r->deepest = deepest_before;
    return value;
}

static cJSON *read_documents(struct reader *r)
{
    cJSON *documents = cJSON_CreateArray();

    while (advance(r)) {
        cJSON *document;

        if (r->event.type == YAML_STREAM_END_EVENT)
            return documents;
        if (r->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        document = advance(r) ? read_node(r, 0, false) : NULL;
        if (!document)
            break;
        if (!cJSON_IsNull(document))
            cJSON_AddItemToArray(documents, document);
    }
    return NULL;
}

static void open_reader(struct reader *r)
{
    if (!yaml_parser_initialize(&r->parser))
        mem_exhausted();
    yaml_parser_set_input_string(&r->parser, (const unsigned char *)(r->text.p ? r->text.p : ""),
                                 r->text.len);
}

static void close_reader(struct reader *r)
{
    HASH_CLEAR(hh, r->anchors);
    yaml_event_delete(&r->event);
    yaml_parser_delete(&r->parser);
}

cJSON *yaml_documents(struct span text, struct error *err)
{
    struct reader r = { .text = text, .err = err };
    cJSON *documents;

    open_reader(&r);
    documents = read_documents(&r);
    close_reader(&r);
    return documents;
}

static void catch_up(struct reader *r, size_t line)
{
    for (; r->lines < line; r->lines++)
        buf_add_char(r->out, '\n');
}

static bool put_node(struct reader *r, int depth)
{
    const struct scratch_mark mark = scratch_mark();
    const cJSON *value = read_node(r, depth, false);

    if (value && (depth > 0 || !cJSON_IsNull(value)))
        json_add_tree(r->out, value);
    if (!r->anchors)
        scratch_release(mark);
    return value != NULL;
}

static bool put_items(struct reader *r)
{
    json_open(r->out, NULL, '[');
    for (bool first = true; advance(r); first = false) {
        if (r->event.type == YAML_SEQUENCE_END_EVENT) {
            catch_up(r, r->event.start_mark.line);
            json_close(r->out, ']');
            return true;
        }
        if (!first && r->lines < r->event.start_mark.line)
            buf_add_char(r->out, ',');
        catch_up(r, r->event.start_mark.line);
        if (!put_node(r, 2))
            break;
    }
    return false;
}

/* Writes the members that "<<" brought in and the document lacks, and closes it. */
static bool close_document(struct reader *r, const cJSON *keys, const cJSON *merges)
{
    cJSON *merged = cJSON_CreateObject();
    const cJSON *item;

    if (!merge(merged, merges))
        return fail(r, "<< takes a mapping or a list of them");
    cJSON_ArrayForEach(item, merged)
        if (!cJSON_GetObjectItemCaseSensitive(keys, item->string))
            json_put_tree(r->out, item->string, item);
    json_close(r->out, '}');
    return true;
}

static bool put_member(struct reader *r, const char *key, cJSON *merges)
{
    if (!advance(r))
        return false;
    if (strcmp(key, "<<") == 0)
        return cJSON_AddItemToArray(merges, read_node(r, 1, false));
    json_add_key(r->out, key);
    if (r->event.type == YAML_SEQUENCE_START_EVENT && !anchor_name(&r->event))
        return put_items(r);
    return put_node(r, 1);
}

static bool put_mapping(struct reader *r)
{
    cJSON *keys = cJSON_CreateObject(), *merges = cJSON_CreateArray();

    buf_add_char(r->out, '{');
    while (advance(r)) {
        const char *key;

        if (r->event.type == YAML_MAPPING_END_EVENT)
            return close_document(r, keys, merges);
        if (r->event.type != YAML_SCALAR_EVENT)
            return fail(r, "a key is not plain text");
        key = scalar_text(&r->event);
        if (cJSON_GetObjectItemCaseSensitive(keys, key)) {
            if (!close_document(r, keys, merges))
                break;
            catch_up(r, r->event.start_mark.line);
            buf_add_char(r->out, '{');
            keys = cJSON_CreateObject();
            merges = cJSON_CreateArray();
        }
        if (cJSON_GetArraySize(keys) >= MAX_LABELS)
            return fail(r, "a document has too many keys to be a Kubernetes object");
        cJSON_AddNullToObject(keys, key);
        if (!put_member(r, key, merges))
            break;
    }
    return false;
}

static bool put_document(struct reader *r)
{
    const struct scratch_mark mark = scratch_mark();
    bool ok;

    catch_up(r, r->event.start_mark.line);
    if (r->event.type == YAML_MAPPING_START_EVENT && !anchor_name(&r->event))
        ok = put_mapping(r);
    else
        ok = put_node(r, 0);
    HASH_CLEAR(hh, r->anchors); /* an anchor holds within its document */
    scratch_release(mark);
    return ok;
}

bool yaml_to_json(struct span text, struct buf *out, struct error *err)
{
    struct reader r = { .text = text, .out = out, .err = err };
    bool ok;

    open_reader(&r);
    do
        ok = advance(&r) &&
             (r.event.type != YAML_DOCUMENT_START_EVENT || (advance(&r) && put_document(&r)));
    while (ok && r.event.type != YAML_STREAM_END_EVENT);
    close_reader(&r);
    return ok;
}
