/* Runs the hops of hops.def, and then ranks what they found. */
#ifndef WHY_PATH_WALKER_H
#define WHY_PATH_WALKER_H

#include "why/path/walk.h"

/* Whether a walk can start at an object of this kind. */
bool walker_starts_from(enum api_kind kind);

/* Adds the queries that the hops from this kind need in a namespace, which is NULL for all. */
void walker_plan(struct queries *queries, enum api_kind kind, const char *namespace);

/* The causes come with the most harmful first. The walk needs walker_finish. */
struct walk *walker_walk(struct survey *survey, struct step first);
void walker_finish(struct walk *walk);

/* All that the survey's walks could not see or did not judge, as an array of phrases. */
cJSON *walker_not_checked(const struct survey *survey);

const char *outcome_word(enum outcome outcome);

#endif
