/* Which namespaces' endpoints may stay published for a Service that is no longer checked. */
#ifndef COMPUTE_JOBS_TARGETS_SHARED_BY_H
#define COMPUTE_JOBS_TARGETS_SHARED_BY_H

#include "targets/other_services.h"

/* If a Service's lists of targets cannot be read, its published endpoints may come from any Service
 * that is shared with it. This replaces the request's lists with all such Services in other
 * namespaces. Call it before others_refer, so that we notice when one stops sharing. */
void shared_by_assume_lenders(const struct others *others);

/* The "sharedBy" of a CHECK record, in scratch, or NULL if it would be empty. It has the namespace
 * of each listed Service that is shared with this one, and the namespaces of the pods that those
 * Services have borrowed in turn. */
const char *shared_by_of(const struct others *others);

#endif
