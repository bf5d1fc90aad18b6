/* The series of each Service that has opted in, and of each of its targets. No I/O. */
#ifndef APPLY_OBSERVE_SERVICE_METRICS_H
#define APPLY_OBSERVE_SERVICE_METRICS_H

#include "apply/state/verdicts.h"

/* Targets get at most max_targets series in all: equal shares for the namespaces, and within one
 * for its Services. What one does not need goes to the others. */
void service_metrics_put(struct buf *out, const struct verdicts *verdicts, size_t max_targets);

#endif
