/* The paths from any workload to any Service on which the NetworkPolicies rule otherwise than they
 * did. Trying every pair would cost their product, so only those are tried that have an end whose
 * policies, labels or ports have changed, and whose other end a rule could mean. */
#ifndef WHY_COMPARE_GUARDS_H
#define WHY_COMPARE_GUARDS_H

#include "why/compare/paths.h"

void compare_guarded_connections(struct comparison *comparison);

#endif
