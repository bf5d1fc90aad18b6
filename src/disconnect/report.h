/* What ep-disconnect tells of its work: records, lines in the log, and metrics. */
#ifndef DISCONNECT_REPORT_H
#define DISCONNECT_REPORT_H

#include "base/buf.h"
#include "disconnect/closer.h"

void report_disconnect(const struct flow *flow, const struct grounds *grounds, bool dry_run);

/* Logs the closer's counts if they have changed. Unless this is the last call, it does so at most
 * every few seconds. */
void report_counts(const struct closer *closer, int64_t now_ms, bool is_last);

void report_metrics(struct buf *out, const struct closer *closer, bool is_covered);

#endif
