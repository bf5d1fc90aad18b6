/* Prints a diagnosis, for people and as JSON. */
#ifndef HISTORY_WHY_CAUSES_H
#define HISTORY_WHY_CAUSES_H

#include "history/diagnosis/diagnosis.h"

/* Labels and servers' words are other people's text, and must not steer the terminal. */
void add_printable(struct buf *out, const char *text);
void add_line(struct buf *out, const char *text);

/* Each cause, and what to do about it. Past the limit they are only counted. */
void causes_put_text(struct buf *out, const struct diagnosis *diagnosis, size_t limit);

/* The members "summary" and "causes". */
void causes_put_json(struct buf *out, const struct diagnosis *diagnosis);

#endif
