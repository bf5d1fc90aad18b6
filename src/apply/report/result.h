/* Prints the RESULT record of each write, and tells the observers. */
#ifndef APPLY_REPORT_RESULT_H
#define APPLY_REPORT_RESULT_H

#include "apply/report/observer.h"

void report_result(struct report *report);

/* Prints the write that is due, if there is one, as planned. */
void report_plan(struct object_state *item);

#endif
