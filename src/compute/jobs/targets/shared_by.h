/* Whose endpoints may stay published for a Service that is no longer checked. */
#ifndef COMPUTE_JOBS_TARGETS_SHARED_BY_H
#define COMPUTE_JOBS_TARGETS_SHARED_BY_H

#include "targets/other_services.h"

/* For a Service whose lists cannot be read, any Service that is shared with it may have lent what
 * is published. Replaces the request's lists with those Services of other namespaces. Call it
 * before others_refer, so that the end of their sharing is noticed. */
void shared_by_assume_lenders(const struct others *others);

/* The "sharedBy" of a CHECK record, in scratch, or NULL if it would be empty. It has the namespaces
 * of the Services that the request lists and that are shared with it, and those of the pods that
 * these have borrowed in turn. */
const char *shared_by_of(const struct others *others);

#endif
