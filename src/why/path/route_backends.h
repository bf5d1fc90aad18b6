/* From one rule of an HTTPRoute or a GRPCRoute to its backends. */
#ifndef WHY_PATH_ROUTE_BACKENDS_H
#define WHY_PATH_ROUTE_BACKENDS_H

#include "why/path/routing.h"

/* The shares of the steps that it adds are those of the rule's requests. */
void route_follow_rule(struct walk *walk, const struct parsed *route, const cJSON *rule,
                       const char *title);

/* Whether the question is about any of its backends: see walk_wants(). */
bool route_rule_is_wanted(const struct walk *walk, const struct parsed *route, const cJSON *rule);

#endif
