#include "why/path/command.h"

#include <ctype.h>

const char *shell_quoted(const char *word)
{
    struct buf text = { 0 };
    bool is_plain = *word && *word != '=';

    for (const char *p = word; *p; p++)
        is_plain &= isalnum((unsigned char)*p) || strchr("-_./:=@,+", *p);
    if (is_plain)
        return word;
    buf_add_char(&text, '\'');
    for (const char *p = word; *p; p++)
        buf_add(&text, *p == '\'' ? "'\\''" : (char[]){ *p, '\0' });
    buf_add_char(&text, '\'');
    return buf_to_scratch(&text);
}

const char *command_on(const struct walk *walk, const struct item *item, const char *verb,
                       const char *const *words)
{
    char *target = scratch_printf("%s/%s", item->kind_name, item->name);
    struct buf text = { 0 };

    if (!item->is_deployed || !isalpha((unsigned char)*target))
        return NULL;
    for (char *p = target; *p != '/'; p++)
        *p = (char)tolower((unsigned char)*p);
    buf_add(&text, walk->survey->question->kubectl);
    if (*item->namespace)
        buf_printf(&text, " -n %s", shell_quoted(item->namespace));
    buf_printf(&text, " %s %s", verb, shell_quoted(target));
    for (; *words; words++)
        buf_printf(&text, " %s", shell_quoted(*words));
    return buf_to_scratch(&text);
}

const char *command_if_live(const struct walk *walk, const char *command)
{
    return walk->model->input == INPUT_CLUSTER ? command : NULL;
}
