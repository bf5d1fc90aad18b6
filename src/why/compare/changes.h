/* Finds every path that either of two states has, and compares each. */
#ifndef WHY_COMPARE_CHANGES_H
#define WHY_COMPARE_CHANGES_H

#include "why/compare/paths.h"

/* The caller sets the models, the question and the report function. This fills both surveys, which
 * then need survey_free(). The survey of AFTER lists what was not checked in either state. */
void compare_states(struct comparison *comparison, struct queries *queries[STATES]);

#endif
