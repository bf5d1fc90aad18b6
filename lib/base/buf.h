/* Borrowed bytes (a span) and growing bytes (a buf). */
#ifndef BASE_BUF_H
#define BASE_BUF_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "base/diag.h"

/* Not NUL-terminated. A span whose p is NULL stands for "absent". */
struct span {
    const char *p;
    size_t len;
};

/* Starts as { 0 }. Once it holds anything, p[len] is NUL. */
struct buf {
    char *p;
    size_t len, cap;
};

static inline struct span span_of(const char *text)
{
    return (struct span){ text, text ? strlen(text) : 0 };
}

static inline bool span_equal(struct span a, struct span b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.p, b.p, a.len) == 0);
}

static inline bool span_is(struct span s, const char *text)
{
    return span_equal(s, span_of(text));
}

static inline bool span_starts_with(struct span s, const char *prefix)
{
    return s.len >= strlen(prefix) && memcmp(s.p, prefix, strlen(prefix)) == 0;
}

/* Drops the byte-order mark that some editors put before UTF-8. */
static inline struct span span_without_bom(struct span s)
{
    return span_starts_with(s, "\xEF\xBB\xBF") ? (struct span){ s.p + 3, s.len - 3 } : s;
}

/* A NUL-terminated copy on the heap. */
char *span_dup(struct span s);

/* Makes room for that many more bytes and a NUL. */
void buf_reserve(struct buf *b, size_t more);

static inline void buf_append(struct buf *b, const char *p, size_t len)
{
    if (b->cap - b->len <= len)
        buf_reserve(b, len);
    if (len > 0)
        memcpy(b->p + b->len, p, len);
    b->len += len;
    b->p[b->len] = '\0';
}

static inline void buf_add(struct buf *b, const char *text)
{
    buf_append(b, text, strlen(text));
}

static inline void buf_add_char(struct buf *b, char c)
{
    buf_append(b, &c, 1);
}

static inline void buf_add_span(struct buf *b, struct span s)
{
    buf_append(b, s.p, s.len);
}

static inline struct span buf_span(const struct buf *b)
{
    return (struct span){ b->p ? b->p : "", b->len };
}

void buf_printf(struct buf *b, const char *format, ...) PRINTF_LIKE(2);

/* Adds text percent-encoded, so that it stays one path segment or one query value. */
void buf_add_url(struct buf *b, const char *text);

/* Keeps the first len bytes. */
void buf_cut(struct buf *b, size_t len);

/* Drops the first len bytes. */
void buf_shift(struct buf *b, size_t len);

/* Hands the text to the caller, who frees it, and leaves b empty. */
char *buf_take(struct buf *b);

/* Moves the text to scratch and leaves b empty. */
char *buf_to_scratch(struct buf *b);

void buf_free(struct buf *b);

/* Appends a whole file of at most limit bytes. */
bool buf_read_file(struct buf *b, const char *path, size_t limit, struct error *err);

#endif
