/* Converts a user's JSON or YAML file to one form: a sequence of JSON values in UTF-8. */
#ifndef JSON_DOCUMENT_H
#define JSON_DOCUMENT_H

#include "json/scan.h"
#include "json/yaml.h"

/* Each document and each item of a list starts on the line where the file has it. */
struct documents {
    struct span json; /* borrows the file's bytes if they needed no change */
    bool was_yaml;
    struct buf decoded, converted;
};

/* Takes JSON or YAML, in UTF-8 or UTF-16. The text needs documents_free even after a failure. */
bool documents_read(struct documents *text, struct span bytes, enum repeated_key repeated_key,
                    struct error *err);
void documents_free(struct documents *text);

/* Steps over what may stand between two values: white space, byte-order marks, comments, record
 * separators and ---. False at the end. */
bool documents_next(struct scan *s);

/* "line 3, column 7" or "line 3", in scratch. */
const char *documents_place(const struct documents *text, const char *at);

/* The first document of a file of settings, in scratch. The tree is NULL if the file is empty. */
bool document_parse(struct span bytes, cJSON **tree, struct error *err);

#endif
