/* Prints text from the cluster so that it cannot send escape sequences to the terminal. */
#ifndef WHY_PRINT_TERMINAL_H
#define WHY_PRINT_TERMINAL_H

#include "base/buf.h"

enum colour { COLOUR_NONE, COLOUR_RED, COLOUR_YELLOW, COLOUR_GREEN };

/* Each shows control characters as escapes. */
void add_printable(struct buf *out, const char *text);
void add_coloured(struct buf *out, enum colour colour, const char *text);
void add_line(struct buf *out, const char *text);

/* Copies lines of JSON, with \uNNNN for each character that a terminal would act on. */
void add_printable_json(struct buf *out, const char *json);

#endif
