#include "base/texts.h"

#include "base/mem.h"

void texts_add(struct texts *list, const char *text)
{
    list->items = xreallocarray(list->items, list->count + 2, sizeof *list->items);
    list->items[list->count++] = xstrdup(text);
    list->items[list->count] = NULL;
}

void texts_free(struct texts *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct texts){ 0 };
}
