/* The metrics of each Service that has opted in to checks, and of each of its targets. No I/O. */
#ifndef APPLY_OBSERVE_SERVICE_METRICS_H
#define APPLY_OBSERVE_SERVICE_METRICS_H

#include "apply/state/verdicts.h"

/* At most max_targets targets get a series. Namespaces get equal shares of those, and so do the
 * Services of one namespace. An unused share goes to the others. */
void service_metrics_put(struct buf *out, const struct verdicts *verdicts, size_t max_targets);

#endif
