#include "history/why/causes.h"

#include "base/utf8.h"
#include "history/diagnosis/wording.h"

static const char *const basis_names[] = { [BASIS_PUBLISHED] = "published",
                                           [BASIS_PODS] = "pods",
                                           [BASIS_TEMPLATES] = "templates",
                                           [BASIS_ALIAS] = "alias",
                                           [BASIS_NONE] = "none" };

void add_printable(struct buf *out, const char *text)
{
    for (const char *end = text + strlen(text); text < end;) {
        const size_t len = utf8_printable(text, end);

        if (len)
            buf_append(out, text, len);
        else
            buf_printf(out, "\\x%02x", (unsigned char)*text);
        text += len ? len : 1;
    }
}

void add_line(struct buf *out, const char *text)
{
    add_printable(out, text);
    buf_add_char(out, '\n');
}

static const char *objects_of(const struct cause *cause)
{
    if (cause->count == 1)
        return scratch_printf("%s %s", cause->kind, cause->name);
    return scratch_printf("%zu %ss (%s)", cause->count, cause->kind, names_in_brief(cause->names));
}

void causes_put_text(struct buf *out, const struct diagnosis *diagnosis, size_t limit)
{
    const size_t count = diagnosis->faults + diagnosis->suspicions;
    const struct cause *cause = diagnosis->causes;

    for (size_t i = 0; cause && i < limit; i++, cause = cause->next) {
        add_line(out,
                 scratch_printf("%s: %s: %s", cause->certainty == CERTAIN ? "Fault" : "Suspect",
                                objects_of(cause), cause->message));
        add_line(out, scratch_printf("  To do: %s", cause->advice));
    }
    if (cause)
        buf_printf(out, "And %zu more; see --all.\n", count - limit);
}

void causes_put_json(struct buf *out, const struct diagnosis *diagnosis)
{
    json_open(out, "summary", '{');
    json_put_string(out, "verdict", diagnosis->verdict);
    json_put_string(out, "basis", basis_names[diagnosis->basis]);
    if (diagnosis->basis == BASIS_PUBLISHED || diagnosis->basis == BASIS_PODS) {
        json_put_int(out, "ready", (int64_t)diagnosis->ready);
        json_put_int(out, "total", (int64_t)diagnosis->total);
    }
    json_put_int(out, "faults", (int64_t)diagnosis->faults);
    json_put_int(out, "suspicions", (int64_t)diagnosis->suspicions);
    json_close(out, '}');
    json_open(out, "causes", '[');
    for (const struct cause *cause = diagnosis->causes; cause; cause = cause->next) {
        json_open(out, NULL, '{');
        json_put_bool(out, "certain", cause->certainty == CERTAIN);
        json_put_string(out, "reason", cause->reason);
        json_put_string(out, "kind", cause->kind);
        json_put_tree(out, "names", cause->names);
        json_put_string(out, "message", cause->message);
        json_put_string(out, "advice", cause->advice);
        json_close(out, '}');
    }
    json_close(out, ']');
}
