/* What a reply to a write means, and when to try again. */
#ifndef APPLY_PLAN_OUTCOME_H
#define APPLY_PLAN_OUTCOME_H

#include "apply/plan/plan.h"
#include "client/client.h"

enum write_outcome {
    OUTCOME_OK,
    OUTCOME_PLANNED,     /* a dry run */
    OUTCOME_GONE,        /* the object is not there */
    OUTCOME_CONFLICT,    /* the object has changed since we last saw it */
    OUTCOME_TERMINATING, /* its namespace is being deleted */
    OUTCOME_NO_REPLY,    /* the write may or may not have happened */
    OUTCOME_THROTTLED,
    OUTCOME_SERVER_ERROR,
    OUTCOME_FORBIDDEN, /* until someone changes permissions, a quota or a namespace */
    OUTCOME_REJECTED,  /* until the object, or a webhook, changes */
    OUTCOME_COUNT
};

enum write_outcome outcome_of(enum action action, const struct client_reply *reply);
const char *outcome_name(enum write_outcome outcome);

/* Whether the outcome needs no retry. */
bool outcome_is_final(enum write_outcome outcome);

/* Whether the server refused the write for a reason that the object's owner must correct. */
bool outcome_is_refusal(enum write_outcome outcome);

/* How long one object waits after that many failures in a row. */
int64_t outcome_delay_ms(enum write_outcome outcome, unsigned failures);

#endif
