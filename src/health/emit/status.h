/* The STATUS record of a Service, and an Event for each problem as it begins. The record
 * also names the problems that have ended. */
#ifndef HEALTH_EMIT_STATUS_H
#define HEALTH_EMIT_STATUS_H

#include "health/emit/problems.h"

/* Starts as { 0 }. */
struct printed_status {
    uint64_t hash;       /* of the last record; 0 if there was none */
    uint64_t *announced; /* hashes of the messages of its findings */
    size_t count;
    bool is_open[PROBLEM_COUNT]; /* the problem has been reported, and its end has not */
};

/* "Given" is the JSON of the problems in the last CHECK record, which have had their Events. */
void status_emit(struct printed_status *printed, const struct outlet *outlet, const char *given,
                 const struct findings *findings);

/* Call when the Service has been deleted, or has opted out. */
void status_emit_gone(struct printed_status *printed, const struct outlet *outlet);

#endif
