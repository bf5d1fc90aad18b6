#include "base/texts.h"

#include <string.h>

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

int texts_compare(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

int text_compare_naturally(const char *a, const char *b)
{
    for (;;) {
        const size_t a_digits = strspn(a, "0123456789"), b_digits = strspn(b, "0123456789");
        const size_t len = a_digits && b_digits ? a_digits : 1;
        const int order = strncmp(a, b, len);

        if (a_digits && b_digits && a_digits != b_digits)
            return a_digits < b_digits ? -1 : 1;
        if (order || !*a)
            return order;
        a += len;
        b += len;
    }
}
