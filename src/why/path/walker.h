/* Runs the hops of hops.def, and then ranks what they found. */
#ifndef WHY_PATH_WALKER_H
#define WHY_PATH_WALKER_H

#include "why/path/walk.h"

/* Whether a walk can start at an object of this kind. */
bool walker_starts_from(enum api_kind kind);

/* Adds the queries that the hops from this kind need in a namespace, which is NULL for all. */
void walker_plan(struct queries *queries, enum api_kind kind, const char *namespace);

/* The causes come with the most harmful first. The walk needs walker_finish. */
struct walk *walker_walk(struct survey *survey, struct path_step first);
void walker_finish(struct walk *walk);

/* All that the survey's walks could not see or did not judge, as an array of phrases. */
cJSON *walker_not_checked(const struct survey *survey);

const char *outcome_word(enum path_outcome outcome);

const char *step_title(const struct path_step *step); /* "Service shop/web:80", in scratch */

/* A port of a Service that gets requests. A Service behind an ExternalName alias is not listed: the
 * alias is. */
struct path_backend {
    UT_hash_handle hh;
    struct path_backend *prev, *next;
    const struct path_step *step; /* the first that comes to it */
    int32_t port;                 /* 0 if it is not known */
    double share;                 /* of all the walk's requests */
};

/* In the order of the path, and in scratch. */
struct path_backend *walk_backends(const struct walk *walk);

#endif
