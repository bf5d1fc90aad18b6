/* Chooses the settings that a Service is checked by: its annotations if they can be followed now,
 * and otherwise the last that could. */
#ifndef COMPUTE_JOBS_TARGETS_IN_FORCE_H
#define COMPUTE_JOBS_TARGETS_IN_FORCE_H

#include "compute/jobs/targets/last_good.h"
#include "compute/jobs/targets/selection.h"

/* What the choice depends on, besides the Service. */
struct settings_source {
    const struct job_context *context;
    const struct preset *preset; /* may be NULL */
    const struct selectable *selectable;
    struct last_good *last_good;
};

struct in_force {
    struct request request;   /* for the caller to free */
    unsigned watches;         /* the KIND_BITs of the watches whose state the choice depends on */
    bool has_unknown_lenders; /* its lists cannot be read, and it has no last good settings */
};

/* Also keeps the last good settings up to date. A request that is left has its lists of targets. */
struct in_force settings_in_force(const struct settings_source *source,
                                  const struct service *service);

#endif
