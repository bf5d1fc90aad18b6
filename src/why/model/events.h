/* The Warning Events that tell of an object's present trouble. */
#ifndef WHY_MODEL_EVENTS_H
#define WHY_MODEL_EVENTS_H

#include "why/model/model.h"

/* Each member that is set narrows the choice. */
struct warning_filter {
    const char *reason;
    const char *container;
    const char *opening; /* of the message */
    int64_t since_ms;    /* when the trouble began */
    bool may_be_old;     /* the trouble is known to last, and its Event is seldom repeated */
};

/* Texts are in scratch. */
struct warning {
    const char *reason;  /* NULL if there is no such Event */
    const char *message; /* "" in a recording, which keeps none */
    int64_t last_ms, count;
    const char *missing_object; /* see event_missing_object() */
};

/* The newest Warning about the item that passes the filter. Kubernetes repeats an Event while its
 * cause lasts, so an Event that has not been repeated for a while is left out. So is an Event about
 * an earlier object of the same name. */
struct warning warning_about(const struct model *model, const struct item *item,
                             struct warning_filter filter);

#endif
