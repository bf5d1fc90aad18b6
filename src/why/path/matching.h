/* Which of the rules for a host takes a request, and which nearly did. It is the same for Ingress
 * and Gateway API, which differ in how they rank their rules. All is in scratch. */
#ifndef WHY_PATH_MATCHING_H
#define WHY_PATH_MATCHING_H

#include "why/path/routing.h"

enum fit { FIT_NO, FIT_MAYBE, FIT_YES };

/* Rules are compared in this order, and the higher number wins. */
enum { RANK_KIND, RANK_HOST, RANK_PATH, RANK_METHOD, RANK_HEADERS, RANK_PARAMETERS, RANKS };

/* An Ingress's wildcard stands for one label, and Gateway API's for any number. */
enum wildcard { WILDCARD_ONE_LABEL, WILDCARD_MANY_LABELS };

enum { HOST_MISSED, HOST_ANY, HOST_WILDCARD, HOST_EXACT = 1000 };

/* One way in which a rule takes requests. */
struct rule_candidate {
    struct parsed route;
    const cJSON *rule; /* of an Ingress, the backend */
    const char *title; /* "rule 2 (PathPrefix /cart)" */
    int rank[RANKS];

    struct rule_candidate *prev, *next;
    int64_t created_ms;
    int misses;           /* 0 if nothing is known to keep the request out, and 1 if it is near */
    const char *lack;     /* the first thing that keeps the request out */
    enum cause_type flaw; /* set if that is a mistake in the route */
    const char *doubt;    /* what is not modelled, and may keep the request out or let it in */
    const char *leniency; /* a sentence that names controllers which match it anyway */
};

/* How well a pattern fits the host: HOST_MISSED, HOST_ANY for an empty pattern, or HOST_EXACT. A
 * wildcard ranks between the last two, and a longer wildcard ranks
 * higher. */
int host_rank(const char *pattern, const char *host, enum wildcard wildcard);

/* The length without any slashes at the end. */
size_t path_length(const char *path);

/* Whether a controller may decode or normalise the path before it tries the rules. */
bool path_is_irregular(const char *path);

/* False only if the regular expression or glob cannot match the text, in any dialect. */
bool pattern_may_match(const char *pattern, const char *text);
bool is_pattern(const char *text);

struct rule_candidate *candidate_add(struct rule_candidate **list, struct rule_candidate candidate);
void candidate_lacks(struct rule_candidate *candidate, const char *lack);
void candidate_match_exactly(struct rule_candidate *candidate, const char *wanted,
                             const char *path);
void candidate_match_prefix(struct rule_candidate *candidate, const char *prefix, const char *path);

/* A pattern may outrank any other path, since the specifications leave that to the controller. */
void candidate_match_pattern(struct rule_candidate *candidate, const char *pattern,
                             const char *path);

const char *candidate_name(const struct rule_candidate *candidate); /* with its route's */

/* Sorts the list, and gives the first that may take the request, or NULL. */
struct rule_candidate *candidates_best(struct rule_candidate **list);

/* The next after this one that may take the request, or NULL. */
struct rule_candidate *candidate_runner_up(const struct rule_candidate *candidate);

/* Sends the request to the best candidate's route, and notes the others that match or nearly do. If
 * the best has a doubt, the outcome is unknown, and the backends of all the rules that may take the
 * request are checked. If best is NULL, the request fails, and the nearest rule is named. */
void candidates_follow(struct walk *walk, const struct rule_candidate *list,
                       const struct rule_candidate *best, bool sees_all);

#endif
