#include "why/print/yaml.h"

#include <ctype.h>
#include <strings.h>

#include "base/mem.h"
#include "why/print/terminal.h"

/* Whether YAML reads the text back as the same string if it has no quotes. */
static bool is_plain(const char *text)
{
    static const char *const keywords[] = { "true", "false", "null", "yes", "no",
                                            "on",   "off",   "y",    "n" };

    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (strcasecmp(text, keywords[i]) == 0)
            return false;
    for (const char *p = text; *p; p++)
        if (!isalnum((unsigned char)*p) && !strchr(" -_./=,;()'", *p))
            return false;
    return isalpha((unsigned char)*text) && text[strlen(text) - 1] != ' ';
}

static void put_scalar(struct buf *out, const cJSON *value)
{
    if (!cJSON_IsString(value))
        buf_add(out, cJSON_PrintUnformatted(value));
    else if (is_plain(value->valuestring))
        buf_add(out, value->valuestring);
    else
        add_printable_json(out, json_print(value)); /* YAML reads a JSON string alike */
    buf_add_char(out, '\n');
}

/* The first line of an array's element goes on after its dash. */
static void put_children(struct buf *out, const cJSON *parent, int indent, bool continues_line)
{
    const cJSON *child;

    cJSON_ArrayForEach(child, parent) {
        buf_printf(out, "%*s", continues_line && child == parent->child ? 0 : indent, "");
        if (cJSON_IsArray(parent))
            buf_add(out, "- ");
        else
            buf_printf(out, "%s:%c", child->string, child->child ? '\n' : ' ');
        if (!child->child)
            put_scalar(out, child);
        else
            put_children(out, child,
                         cJSON_IsObject(parent) && cJSON_IsArray(child) ? indent : indent + 2,
                         cJSON_IsArray(parent));
    }
}

void yaml_put_document(struct buf *out, const cJSON *object)
{
    put_children(out, object, 0, false);
}
