/* Brings a user's file into one form: UTF-8 JSON values, one after another. */
#ifndef DUMPTEXT_H
#define DUMPTEXT_H

#include "scan.h"

/* Each document and each item of a list starts on the line where the file has it. */
struct dump_text {
    struct span json; /* borrows the file's bytes if they needed no change */
    bool was_yaml;
    struct buf decoded, converted;
};

/* Takes JSON or YAML, in UTF-8 or UTF-16. The text needs dump_text_free even after a failure. */
bool dump_text_read(struct dump_text *text, struct span bytes, struct error *err);
void dump_text_free(struct dump_text *text);

/* Steps over what may stand between two values: white space, byte-order marks, comments, record
 * separators and ---. False at the end. */
bool dump_text_next(struct scan *s);

/* "line 3, column 7" or "line 3", in scratch. */
const char *dump_text_place(const struct dump_text *text, const char *at);

#endif
