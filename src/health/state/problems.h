/* What is wrong with a checked Service now, beyond the mistakes in its annotations. */
#ifndef HEALTH_STATE_PROBLEMS_H
#define HEALTH_STATE_PROBLEMS_H

#include "health/state/service.h"

struct own_problem {
    const char *reason, *message;
    bool has_own_events; /* those about each target or name already say it */
};

/* Texts are in scratch. */
struct problems {
    struct own_problem items[MAX_OWN_PROBLEMS];
    size_t count;
    bool is_checked;  /* results are coming in, or none is needed */
    size_t primaries; /* the servers that claim the role */
};

struct problems problems_of(struct checked_service *service);

#endif
