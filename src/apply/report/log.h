/* Rate-limited log lines about one Service or object. Each namespace has its own limit, and so does
 * each Service, so that a noisy one cannot drown out the others. Dropped lines are counted, and the
 * count is logged. */
#ifndef APPLY_REPORT_LOG_H
#define APPLY_REPORT_LOG_H

#include "apply/report/observer.h"

/* Prints the counts of lines that were left out. */
extern const struct observer log_observer;

void log_about(const char *namespace, const char *name, const char *line);

uint64_t log_dropped_total(void);

#endif
