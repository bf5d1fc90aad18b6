/* One thing that is in the way of a request, or that only looks so. */
#ifndef WHY_PATH_CAUSE_H
#define WHY_PATH_CAUSE_H

#include "check/problem.h"
#include "why/model/model.h"

enum cause_type {
    CAUSE_NONE,
#define CAUSE(name, ...) CAUSE_##name,
#include "why/causes.def"
#undef CAUSE
    CAUSE_TYPES
};

/* A level, or a rule by which the walker picks one once it knows whether anything else serves. */
enum harm {
    HARM_USUAL, /* that of causes.def */
    HARM_NOTE,
    HARM_DEGRADED,
    HARM_SUSPECT,
    HARM_FAULT,
    HARM_LOSES_ENDPOINT, /* a Fault if nothing serves, and Degraded if something does */
    HARM_LEAVES_EMPTY, /* a Fault if nothing serves and something names the Service; else Suspect */
};

/* Texts are static or in scratch. The same trouble in several objects is one cause, which has the
 * message of the first object. */
struct cause {
    enum cause_type type;
    const struct item *item; /* at fault. With neither this nor a name, it is the step's object */
    const char *message;
    enum harm harm;
    const char *advice;  /* NULL for that of causes.def */
    const char *command; /* that goes with the advice, or NULL */
    const char *summary; /* equal for causes that are merged; NULL for the message */
    const char *root;    /* equal for causes that a scan groups; NULL for the object */
    const char *word;    /* NULL for that of causes.def */
    const char *kind, *namespace, *name; /* of what is at fault, if the model has no item for it */

    /* The walker sets the members below. */
    struct cause *prev, *next;
    const struct path_step *step;
    enum level level;
    bool is_ignored; /* by a why-ignore annotation */
    uint64_t likeness;
    cJSON *names; /* of all the objects */
    size_t count;
};

const char *cause_word(enum cause_type type);
const char *cause_advice(enum cause_type type);
enum harm cause_harm(enum cause_type type);

enum harm harm_of_level(enum level level);
const char *level_word(enum level level);  /* "fault" */
const char *level_title(enum level level); /* "Fault" */

#endif
