/* Lists of targets, read as people type them. */
#ifndef CHECK_TARGET_H
#define CHECK_TARGET_H

#include "base/buf.h"
#include "base/ip.h"
#include "base/limits.h"

/* Each address costs memory, and under a tcp check a connection, for each of its ports. */
enum { MAX_TARGET_PORTS = 50000 };

struct target {
    const char *name; /* a host name in lower case, or NULL for an address */
    struct ip addr;
    uint16_t port; /* 0 if it has none of its own */

    /* Only target_parse_item sets these two. */
    const char *hostname; /* for its endpoint, or NULL */
    const char *service;  /* NAME or NAMESPACE/NAME, in place of all the above; or NULL */
};

struct bad_target {
    const char *text, *why;
};

/* In scratch. */
struct target_list {
    struct target *items; /* in order, each once */
    size_t count;
    struct bad_target *bad;
    size_t bad_count;
    bool overflows; /* there were more than MAX_TARGETS */
};

struct target_list targets_parse(const char *text);

/* The items of a list, with one space before and after each. In scratch. */
char *list_words(const char *text);
bool list_has_word(const char *words, const char *word);

/* Reads HOST or HOST:PORT. Returns NULL, or why it is neither. */
const char *target_parse(const char *text, struct target *target);

/* The same for one item of a list, which may also be HOSTNAME=TARGET or service:NAME. */
const char *target_parse_item(const char *text, struct target *target);

/* Whether it has the form _SERVICE._PROTOCOL.DOMAIN. Takes NULL. */
bool name_is_srv(const char *name);

/* The canonical spelling, in scratch: "192.0.2.1", "[2001:db8::1]:80", "db.example:5432". */
const char *target_format(const struct target *target);

/* A port from 1 to 65535, or 0. */
uint16_t port_parse(const char *text);

/* A copy in scratch, without the white space around it, visible or not. */
char *text_trim(const char *text);

/* Returns the word that equals the text, ignoring letter case, or NULL. The words end with NULL. */
const char *word_among(const char *text, const char *const *words);

#endif
