/* A growing list of texts, in the form that execve takes. */
#ifndef BASE_TEXTS_H
#define BASE_TEXTS_H

#include <stdbool.h>
#include <stddef.h>

/* A list of texts that it owns. Unless it is empty, a NULL follows the last. */
struct texts {
    char **items;
    size_t count;
};

void texts_add(struct texts *list, const char *text);

bool texts_have(const struct texts *list, const char *text);

void texts_free(struct texts *list);

/* For qsort: compares two elements of an array of strings with strcmp. */
int texts_compare(const void *left, const void *right);

/* Like strcmp, but runs of digits compare as numbers, so that web-2 comes before web-10. */
int text_compare_naturally(const char *a, const char *b);

#endif
