/* An object's JSON. The list in a slice or an Endpoints object is kept apart, so that what is
 * wanted, what was sent and what is live can hold one copy of it between them. */
#ifndef DOC_H
#define DOC_H

#include "kinds.h"
#include "roster.h"

/* Starts as { 0 }, which is no object. */
struct doc {
    char *frame;           /* the JSON, with its list left empty */
    struct roster *roster; /* the list, or NULL */
    size_t list_at;        /* in the frame */
};

/* Earlier versions of the same object, whose lists need not be read again. Either may be NULL. */
struct likeness {
    struct roster *closest, *other;
};

/* Copies a checked object, which may be absent. */
struct doc doc_of(struct span object, enum kind kind, struct likeness like);
void doc_clear(struct doc *doc);

bool doc_equal(const struct doc *a, const struct doc *b);

/* Never NULL: empty if it has no list. */
const struct roster *doc_roster(const struct doc *doc);

/* These three borrow from the doc and from scratch. */
struct span doc_text(const struct doc *doc);
struct members doc_members(const struct doc *doc);
struct span doc_metadata(const struct doc *doc);

#endif
