/* What is wrong with a checked Service. The meaning of each problem is in problems.def, for every
 * program to use. */
#ifndef CHECK_PROBLEM_H
#define CHECK_PROBLEM_H

#include "stream/record.h"

enum problem_type {
#define PROBLEM(name, ...) PROBLEM_##name,
#include "check/problems.def"
#undef PROBLEM
    PROBLEM_COUNT
};

/* How much harm something does by itself, from the least to the most. */
enum level {
    LEVEL_NOTE,     /* it is so by design */
    LEVEL_DEGRADED, /* something is certainly wrong, but no request fails for it */
    LEVEL_SUSPECT,  /* requests may fail */
    LEVEL_FAULT,    /* requests certainly fail */
};

struct problem {
    enum problem_type type;
    const char *message;
};

const char *problem_name(enum problem_type type); /* the reason of its Event */
enum level problem_level(enum problem_type type);
const char *problem_advice(enum problem_type type);

/* PROBLEM_COUNT if there is none of that name. */
enum problem_type problem_named(const char *name);

/* A problem of LEVEL_NOTE is a Normal Event, and any other is a Warning. */
struct event_text problem_event(struct problem problem);

/* Adds an element to the "problems" of a CHECK or STATUS record. */
void problem_add(struct buf *out, struct problem problem);

#endif
