#include "json/filter.h"

#include "base/mem.h"

struct filtering {
    struct scan *s;
    struct buf *out;
    bool whole;
};

static const struct field *field_for(const struct field *field, struct span key)
{
    for (; field->name; field++) {
        size_t same = 0;

        if (field->name[0] != key.p[0])
            continue;
        while (same < key.len && field->name[same] == key.p[same])
            same++;
        if (field->name[same] == '*' || (same == key.len && !field->name[same]))
            break;
    }
    return field;
}

static void filter_value(struct filtering *t, const struct field *field);

static void mask_value(struct filtering *t)
{
    const struct span value = scan_value(t->s);
    const bool is_plain =
        span_is(value, "\"\"") || span_is(value, "\"true\"") || span_is(value, "\"false\"");

    t->whole = t->whole && is_plain;
    buf_add_span(t->out, is_plain ? value : span_of("\"" MASKED_VALUE "\""));
}

static bool is_left_out(const struct field *field, struct span key)
{
    return (field->rule == FIELD_DROP || field->rule == FIELD_IGNORE) &&
           !(field->keeps && field->keeps(key));
}

static void filter_member(struct filtering *t, const struct field *fields, struct span key)
{
    const struct field *field = field_for(fields, key);

    if (is_left_out(field, key)) {
        t->whole = t->whole && field->rule == FIELD_IGNORE;
        scan_value(t->s);
        return;
    }
    json_add_raw(t->out, (struct span){ key.p - 1, key.len + 2 });
    buf_add_char(t->out, ':');
    if (field->rule == FIELD_MASK)
        mask_value(t);
    else
        filter_value(t, field);
}

/* The cursor stands just after the object that began at start. */
static void add_derived(struct filtering *t, const struct field *fields, const char *start)
{
    while (fields->name)
        fields++;
    if (fields->derive && !t->s->problem) {
        const struct scratch_mark mark = scratch_mark();

        fields->derive(json_tree((struct span){ start, (size_t)(t->s->p - start) }), t->out);
        scratch_release(mark);
    }
}

static void filter_members(struct filtering *t, const struct field *fields)
{
    const char *start = t->s->p;
    struct span key;

    scan_enter(t->s, '{');
    json_open(t->out, NULL, '{');
    while (scan_member(t->s, &key))
        filter_member(t, fields, key);
    add_derived(t, fields, start);
    json_close(t->out, '}');
}

static bool has_type(const struct scan *s, const char *type)
{
    const struct span rest = { s->p, (size_t)(s->end - s->p) };

    return span_is(span_unquote(span_member(rest, "type")), type);
}

static void filter_elements(struct filtering *t, const struct field *field)
{
    scan_enter(t->s, '[');
    json_open(t->out, NULL, '[');
    while (scan_element(t->s)) {
        if (scan_peek(t->s) == '{' && (!field->only_type || has_type(t->s, field->only_type))) {
            filter_members(t, field->inner);
        } else {
            t->whole = false;
            scan_value(t->s);
        }
    }
    json_close(t->out, ']');
}

static void filter_value(struct filtering *t, const struct field *field)
{
    const char next = scan_peek(t->s);

    if (field->inner && next == '{')
        filter_members(t, field->inner);
    else if (field->inner && next == '[')
        filter_elements(t, field);
    else
        scan_copy(t->s, t->out);
}

bool filter_object(struct scan *s, const struct filter *trim, struct buf *out)
{
    struct filtering t = { .s = s, .out = out, .whole = true };
    const char *start = s->p;
    struct span key;

    scan_enter(s, '{');
    json_open(out, NULL, '{');
    json_put_string(out, "apiVersion", trim->api_version);
    json_put_string(out, "kind", trim->kind);
    while (scan_member(s, &key)) {
        if (span_is(key, "apiVersion") || span_is(key, "kind"))
            scan_value(s);
        else
            filter_member(&t, trim->fields, key);
    }
    add_derived(&t, trim->fields, start);
    json_close(out, '}');
    return t.whole;
}
