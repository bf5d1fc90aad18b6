/* The value of the trigger-time annotation: the earliest readiness change since the last write. */
#ifndef TRIGGER_H
#define TRIGGER_H

#include "cluster.h"

/* Starts as { 0 }. */
struct trigger {
    int64_t ms;
};

/* For a pod that joins (before is NULL), changes or leaves (after is NULL). */
void trigger_note_pod(struct trigger *trigger, const struct pod *before, const struct pod *after);

/* For a Service that has never had its endpoints written: its creation is the cause. */
void trigger_note_creation(struct trigger *trigger, const struct service *service);

/* The annotation in scratch, or NULL if there should be none. Resets the trigger. */
const char *trigger_take(struct trigger *trigger);

#endif
