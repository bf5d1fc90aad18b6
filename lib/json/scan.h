/* A strict JSON cursor that builds no tree. It validates lines that are only passed on, and skips
 * values that are not needed. Trees are built only from text that it has accepted. */
#ifndef JSON_SCAN_H
#define JSON_SCAN_H

#include "base/buf.h"

struct scan {
    const char *p, *end;
    const char *problem; /* NULL until the text proves malformed; p then stays at the place */
    int depth;
    bool fresh;   /* just inside a bracket, where no comma is due */
    bool spaced;  /* white space was met between tokens */
    bool escaped; /* an escape was met since the last key began */
};

struct scan scan_on(struct span text);

/* The first byte of the next token, or NUL at the end. */
char scan_peek(struct scan *s);

/* Steps into the object ('{') or array ('[') that comes next. */
bool scan_enter(struct scan *s, char bracket);

/* Moves to the next member's or element's value, which the caller must then take or enter. False
 * after the closing bracket, and on error. A key comes without its quotes, and with printable
 * ASCII unescaped, so that keys can be compared as bytes. */
bool scan_member(struct scan *s, struct span *key);
bool scan_element(struct scan *s);

/* Checks and returns the next value, or an absent span on error. */
struct span scan_value(struct scan *s);

/* Whether all went well and nothing but white space is left. */
bool scan_finish(struct scan *s);

/* Appends the next value without white space. */
void scan_copy(struct scan *s, struct buf *out);

/* A member of an object, read no further than needed. Absent if missing or null. */
struct span span_member(struct span object, const char *name);

/* What stands between a string's quotes, escapes untouched. Absent for other values. */
struct span span_unquote(struct span value);

struct member_span {
    struct span key, value;
};

/* The members of a checked object, in scratch. */
struct members {
    struct member_span *items;
    size_t count;
};

struct members members_of(struct span object);

/* Absent if there is no such member. */
struct span members_find(struct members members, struct span key);

#endif
