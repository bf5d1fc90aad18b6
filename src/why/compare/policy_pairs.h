/* Finds the pairs of a workload and a Service that NetworkPolicies allow in one state and not in
 * the other. Trying every pair would take quadratic time. So the search starts from each client or
 * server whose policies, labels or ports have changed, and tries only the peers that its rules
 * could select. */
#ifndef WHY_COMPARE_POLICY_PAIRS_H
#define WHY_COMPARE_POLICY_PAIRS_H

#include "why/compare/paths.h"

void compare_policy_pairs(struct comparison *comparison);

#endif
