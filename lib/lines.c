#include "lines.h"

#include <unistd.h>

enum { READ_BYTES = 64 << 10, KEPT_BYTES = 1 << 20 };

static void drop_returned(struct lines *l)
{
    buf_shift(&l->bytes, l->start);
    l->searched -= l->start;
    l->start = 0;
    if (l->bytes.len == 0 && l->bytes.cap > KEPT_BYTES)
        buf_free(&l->bytes);
}

void lines_feed(struct lines *l, struct span bytes)
{
    drop_returned(l);
    buf_add_span(&l->bytes, bytes);
}

ssize_t lines_read(struct lines *l, int fd)
{
    ssize_t got;

    drop_returned(l);
    buf_reserve(&l->bytes, READ_BYTES);
    got = read(fd, l->bytes.p + l->bytes.len, READ_BYTES);
    if (got > 0)
        buf_cut(&l->bytes, l->bytes.len + (size_t)got);
    return got;
}

bool lines_next(struct lines *l, struct span *line)
{
    const struct span all = buf_span(&l->bytes);
    const char *newline = memchr(all.p + l->searched, '\n', all.len - l->searched);

    if (!newline) {
        l->searched = all.len;
        return false;
    }
    *line = (struct span){ all.p + l->start, (size_t)(newline - all.p) - l->start };
    l->start = l->searched = l->start + line->len + 1;
    l->number++;
    return true;
}

struct span lines_rest(const struct lines *l)
{
    return (struct span){ buf_span(&l->bytes).p + l->start, l->bytes.len - l->start };
}

void lines_free(struct lines *l)
{
    buf_free(&l->bytes);
    *l = (struct lines){ 0 };
}
