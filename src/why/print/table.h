/* The table of pods and targets, or of their changes. Failing rows come first, and similar rows are
 * folded. */
#ifndef WHY_PRINT_TABLE_H
#define WHY_PRINT_TABLE_H

#include "why/print/report.h"

void table_put(struct buf *out, const struct why_report *report);

#endif
