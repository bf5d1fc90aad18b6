#include "base/texts.h"

#include "base/mem.h"

void texts_add(struct texts *list, const char *text)
{
    list->items = xreallocarray(list->items, list->count + 2, sizeof *list->items);
    list->items[list->count++] = xstrdup(text);
    list->items[list->count] = NULL;
}

bool texts_have(const struct texts *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (text_equal(list->items[i], text))
            return true;
    return false;
}

void texts_free(struct texts *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct texts){ 0 };
}
