/* A fingerprint of what a Service's slices say about its targets: enough to tell whether they are
 * out of date. It leaves out details, such as a height, that change all the time. */
#ifndef HEALTH_PUBLISHED_GIST_H
#define HEALTH_PUBLISHED_GIST_H

#include "check/reason.h"
#include "json/json.h"

/* Each part is 0 if there is nothing to say. */
struct gist {
    uint64_t reasons;  /* the sum of gist_of_reason over the endpoints that have one */
    uint64_t problems; /* gist_of_problems */
};

uint64_t gist_of_reason(const char *address, enum reason reason);

/* The gist of a value of ANNOTATION_PROBLEMS, which may be NULL. */
uint64_t gist_of_problems(const char *problems);

/* The gist of one slice's annotations. */
struct gist gist_read(const cJSON *annotations);

#endif
