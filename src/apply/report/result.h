/* Prints the RESULT record of each write, and tells the observers. */
#ifndef APPLY_REPORT_RESULT_H
#define APPLY_REPORT_RESULT_H

#include "apply/report/observer.h"

void report_result(struct write_report *report);

/* Prints the write that the object needs, if any, with the outcome "planned". */
void report_plan(struct object_state *item);

#endif
