/* Cuts bytes into lines, however they arrive. */
#ifndef LINES_H
#define LINES_H

#include <sys/types.h>

#include "buf.h"

/* Starts as { 0 }. */
struct lines {
    struct buf bytes;
    size_t start;    /* of the first line not yet returned */
    size_t searched; /* no newline lies between start and here */
    size_t number;   /* of the last line returned */
};

/* Adding bytes ends the life of every span returned so far. */
void lines_feed(struct lines *l, struct span bytes);
ssize_t lines_read(struct lines *l, int fd); /* one read(2) */

/* The next whole line, without its newline. */
bool lines_next(struct lines *l, struct span *line);

/* What follows the last line returned. */
struct span lines_rest(const struct lines *l);

void lines_free(struct lines *l);

#endif
