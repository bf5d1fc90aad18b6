#include "base/linebuf.h"

#include <unistd.h>

enum { READ_BYTES = 64 << 10, KEPT_BYTES = 1 << 20 };

static void drop_returned(struct linebuf *l)
{
    buf_shift(&l->bytes, l->start);
    l->searched -= l->start;
    l->start = 0;
    if (l->bytes.len == 0 && l->bytes.cap > KEPT_BYTES)
        buf_free(&l->bytes);
}

void linebuf_feed(struct linebuf *l, struct span bytes)
{
    drop_returned(l);
    buf_add_span(&l->bytes, bytes);
}

ssize_t linebuf_read(struct linebuf *l, int fd)
{
    ssize_t got;

    drop_returned(l);
    buf_reserve(&l->bytes, READ_BYTES);
    got = read(fd, l->bytes.p + l->bytes.len, READ_BYTES);
    if (got > 0)
        buf_cut(&l->bytes, l->bytes.len + (size_t)got);
    return got;
}

bool linebuf_next(struct linebuf *l, struct span *line)
{
    const struct span all = buf_span(&l->bytes);
    const char *newline = memchr(all.p + l->searched, '\n', all.len - l->searched);

    if (!newline) {
        l->searched = all.len;
        return false;
    }
    *line = (struct span){ all.p + l->start, (size_t)(newline - all.p) - l->start };
    l->start = l->searched = l->start + line->len + 1;
    if (++l->number == 1)
        *line = span_without_bom(*line);
    return true;
}

struct span linebuf_rest(const struct linebuf *l)
{
    return (struct span){ buf_span(&l->bytes).p + l->start, l->bytes.len - l->start };
}

void linebuf_free(struct linebuf *l)
{
    buf_free(&l->bytes);
    *l = (struct linebuf){ 0 };
}
