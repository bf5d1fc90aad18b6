/* The rules of an HTTPRoute or a GRPCRoute, and their matches. All is in scratch. */
#ifndef WHY_PATH_ROUTE_RULES_H
#define WHY_PATH_ROUTE_RULES_H

#include "why/path/matching.h"

/* With the API's defaults: a route has at least one rule, and a rule at least one match. */
const cJSON *route_rules(const struct parsed *route);
const cJSON *rule_matches(const cJSON *rule);

/* "rule 2", counted from 1, or the rule's name. */
const char *rule_title(const cJSON *rule, int number);

/* "PathPrefix /cart, POST, header version=2". Equal texts take the same requests. */
const char *match_text(const struct parsed *route, const cJSON *match);

/* Adds a copy of the common candidate for each match of its route, and tries the request on it. */
void route_add_candidates(struct rule_candidate **list, struct rule_candidate common,
                          const struct http_request *request);

#endif
