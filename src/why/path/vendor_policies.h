/* The network policies of Cilium, Calico and Antrea, and those for a whole cluster. Any of them may
 * allow what a NetworkPolicy denies, or the reverse. Only their choice of pods is modelled. */
#ifndef WHY_PATH_VENDOR_POLICIES_H
#define WHY_PATH_VENDOR_POLICIES_H

#include "why/path/policy_rules.h"
#include "why/path/walk.h"

/* Whether there are any that could select a pod of this namespace. */
bool vendor_policies_exist(struct walk *walk, const char *namespace);

/* The first that may select the pod for this direction, or NULL. A baseline policy does not count
 * for a pod that a NetworkPolicy isolates. */
const struct item *vendor_policy_for(const struct model *model, const struct party *pod,
                                     enum direction direction, bool is_isolated);

#endif
