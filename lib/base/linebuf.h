/* Cuts bytes into lines, however they arrive. */
#ifndef BASE_LINEBUF_H
#define BASE_LINEBUF_H

#include <sys/types.h>

#include "base/buf.h"

/* Starts as { 0 }. */
struct linebuf {
    struct buf bytes;
    size_t start;    /* of the first line not yet returned */
    size_t searched; /* no newline lies between start and here */
    size_t number;   /* of the last line returned */
};

/* Adding bytes invalidates every span returned so far. */
void linebuf_feed(struct linebuf *l, struct span bytes);
ssize_t linebuf_read(struct linebuf *l, int fd); /* one read(2) */

/* Returns the next whole line, without its newline. A byte-order mark is dropped from the first
 * line. */
bool linebuf_next(struct linebuf *l, struct span *line);

/* What follows the last line returned. */
struct span linebuf_rest(const struct linebuf *l);

void linebuf_free(struct linebuf *l);

#endif
