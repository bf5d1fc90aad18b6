/* JSON's numbers and its three words, for the scanner and its fast path. */
#ifndef JSON_SCALAR_H
#define JSON_SCALAR_H

#include <stdbool.h>

static inline bool json_skip_char(const char **p, const char *end, char c)
{
    if (*p >= end || **p != c)
        return false;
    ++*p;
    return true;
}

static inline bool json_skip_digits(const char **p, const char *end)
{
    const char *start = *p;

    while (*p < end && **p >= '0' && **p <= '9')
        ++*p;
    return *p > start;
}

static inline bool json_skip_number(const char **p, const char *end)
{
    json_skip_char(p, end, '-');
    if (!json_skip_char(p, end, '0') && !json_skip_digits(p, end))
        return false;
    if (json_skip_char(p, end, '.') && !json_skip_digits(p, end))
        return false;
    if (!json_skip_char(p, end, 'e') && !json_skip_char(p, end, 'E'))
        return true;
    if (!json_skip_char(p, end, '+'))
        json_skip_char(p, end, '-');
    return json_skip_digits(p, end);
}

/* Moves past a number, true, false or null. On failure *p is left at the fault. */
static inline bool json_skip_scalar(const char **p, const char *end)
{
    const int first = *p < end ? **p : 0;
    const char *word = first == 't' ? "true" : first == 'f' ? "false" : "null";

    if (first != *word)
        return json_skip_number(p, end);
    while (*word && json_skip_char(p, end, *word))
        word++;
    return !*word;
}

#endif
