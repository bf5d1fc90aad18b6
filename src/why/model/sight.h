/* Which sets of objects the model holds completely, and which ones a source should fetch next. An
 * object that is missing from an incomplete set may still exist. */
#ifndef WHY_MODEL_SIGHT_H
#define WHY_MODEL_SIGHT_H

#include "why/model/model.h"

/* A set of objects of one kind. Each text that is NULL leaves the set wider. */
struct query {
    enum api_kind kind;
    const char *namespace;
    const char *selector; /* as kubectl -l takes it */
    const char *name;
};

enum sight {
    SIGHT_WHOLE,
    SIGHT_UNASKED,   /* the source could fetch them */
    SIGHT_PENDING,   /* the source has been asked to fetch them */
    SIGHT_ABSENT,    /* the input does not have them */
    SIGHT_FORBIDDEN, /* the API server refuses */
    SIGHT_FAILED,    /* the request failed, or the recorded watch was down */
    SIGHT_TOO_MANY,  /* the recording has more of them than were kept */
};

/* Owns the texts of its query. */
struct asked_query {
    UT_hash_handle hh;
    struct query query;
    struct selector selector; /* parsed */
    enum sight sight;
    size_t count; /* of the objects that were kept for it */
    char key[];
};

/* Starts as { 0 }. */
struct queries {
    struct asked_query *asked;
    bool limit_the_model; /* the model has only what these queries ask for */
    bool are_final;       /* the source cannot fetch any more */
};

enum sight sight_of(const struct model *model, const struct queries *queries, struct query query);

/* Adds the query as pending, unless it has been asked already. */
void queries_add(struct queries *queries, struct query query);
bool queries_are_pending(const struct queries *queries);
void queries_free(struct queries *queries);

#endif
