/* Chooses the settings that a Service is checked by: its present annotations if they are usable,
 * and otherwise its last good settings. */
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
    struct request request; /* for the caller to free */
    unsigned watches;       /* the KIND_BITs of the watches whose state the choice depends on */
    /* Its lists of targets are unreadable, and it has no last good settings. */
    bool has_unknown_lenders;
};

/* Also keeps the last good settings up to date. A request with the mode REQUEST_LEAVE still has its
 * lists of targets filled in. */
struct in_force settings_in_force(const struct settings_source *source,
                                  const struct service *service);

#endif
