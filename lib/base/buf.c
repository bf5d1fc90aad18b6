#include "base/buf.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/mem.h"

char *span_dup(struct span s)
{
    char *copy = xmalloc(s.len + 1);

    if (s.len > 0)
        memcpy(copy, s.p, s.len);
    copy[s.len] = '\0';
    return copy;
}

void buf_reserve(struct buf *b, size_t more)
{
    const size_t need = b->len + more + 1;

    if (need <= b->cap)
        return;
    b->cap = b->cap < 128 ? 256 : b->cap * 2;
    if (b->cap < need)
        b->cap = need;
    b->p = xreallocarray(b->p, b->cap, 1);
    b->p[b->len] = '\0';
}

void buf_printf(struct buf *b, const char *format, ...)
{
    va_list args;
    size_t len;

    va_start(args, format);
    len = (size_t)vsnprintf(NULL, 0, format, args);
    va_end(args);
    buf_reserve(b, len);
    va_start(args, format);
    vsnprintf(b->p + b->len, len + 1, format, args);
    va_end(args);
    b->len += len;
}

void buf_add_url(struct buf *b, const char *text)
{
    for (; *text; text++) {
        if (isalnum((unsigned char)*text) || strchr("-._~", *text))
            buf_add_char(b, *text);
        else
            buf_printf(b, "%%%02X", (unsigned char)*text);
    }
}

void buf_cut(struct buf *b, size_t len)
{
    b->len = len;
    if (b->p)
        b->p[len] = '\0';
}

void buf_shift(struct buf *b, size_t len)
{
    if (len == 0)
        return;
    memmove(b->p, b->p + len, b->len - len);
    buf_cut(b, b->len - len);
}

char *buf_take(struct buf *b)
{
    char *text = xreallocarray(b->p, b->len + 1, 1);

    text[b->len] = '\0';
    *b = (struct buf){ 0 };
    return text;
}

char *buf_to_scratch(struct buf *b)
{
    char *text = scratch_copy(b->p, b->len);

    buf_free(b);
    return text;
}

void buf_free(struct buf *b)
{
    free(b->p);
    *b = (struct buf){ 0 };
}

bool buf_read_file(struct buf *b, const char *path, size_t limit, struct error *err)
{
    FILE *file = fopen(path, "rbe");
    char chunk[8192];
    size_t total = 0, got;
    int cause;

    if (!file)
        return error_set(err, "open %s: %s", path, strerror(errno));
    do {
        got = fread(chunk, 1, sizeof chunk, file);
        buf_append(b, chunk, got);
        total += got;
    } while (got == sizeof chunk && total <= limit);
    cause = ferror(file) ? errno : 0;
    fclose(file);
    if (cause)
        return error_set(err, "read %s: %s", path, strerror(cause));
    return total <= limit || error_set(err, "%s is larger than %zu bytes", path, limit);
}
