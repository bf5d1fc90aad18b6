/* Lists of targets, read as people type them. */
#ifndef CHECK_TARGET_H
#define CHECK_TARGET_H

#include "base/buf.h"
#include "base/ip.h"
#include "base/limits.h"

struct target {
    const char *name; /* a host name in lower case, or NULL for an address */
    struct ip addr;
    uint16_t port; /* 0 if it has none of its own */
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

/* Reads one item. Returns NULL, or why it is no target. */
const char *target_parse(const char *text, struct target *target);

/* The one spelling of a target, in scratch: "192.0.2.1", "[2001:db8::1]:80", "db.example:5432". */
const char *target_format(const struct target *target);

/* A port from 1 to 65535, or 0. */
uint16_t port_parse(const char *text);

/* A copy in scratch, without the white space around it, visible or not. */
char *text_trim(const char *text);

#endif
