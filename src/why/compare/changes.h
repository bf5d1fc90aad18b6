/* Finds every path that either of two states has, and compares each. */
#ifndef WHY_COMPARE_CHANGES_H
#define WHY_COMPARE_CHANGES_H

#include "why/compare/paths.h"

/* The models, the question and the report function are set. The surveys are then filled, and need
 * survey_free. The one after has all that was not checked in either state. */
void compare_states(struct comparison *comparison, struct queries *queries[STATES]);

#endif
