/* What every unit test includes: cmocka, and records made from text. */
#ifndef UNIT_H
#define UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/mem.h"
#include "stream/record.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* JSON written with single quotes, in scratch. */
static inline char *quoted(const char *text)
{
    char *json = scratch_copy(text, strlen(text));

    for (char *p = json; (p = strchr(p, '\''));)
        *p = '"';
    return json;
}

static inline struct record record_of(const char *text)
{
    struct record record;
    struct error err;

    assert_true(record_parse(span_of(quoted(text)), &record, &err));
    return record;
}

static inline size_t occurrences(const struct buf *text, const char *part)
{
    const char *needle = quoted(part);
    size_t count = 0;

    for (const char *p = text->p; p && (p = strstr(p, needle)); p++)
        count++;
    return count;
}

#endif
