/* Which sets of objects the model holds completely, and which ones a source should fetch next. An
 * object that is missing from an incomplete set may still exist. */
#ifndef WHY_MODEL_VISIBILITY_H
#define WHY_MODEL_VISIBILITY_H

#include "why/model/model.h"

/* A set of objects of one kind. Each text that is NULL leaves the set wider. */
struct query {
    enum api_kind kind;
    const char *namespace;
    const char *selector; /* as kubectl -l takes it */
    const char *name;
};

enum visibility {
    VISIBILITY_WHOLE,
    VISIBILITY_UNASKED,   /* the source could fetch them */
    VISIBILITY_PENDING,   /* the source has been asked to fetch them */
    VISIBILITY_ABSENT,    /* the input does not have them */
    VISIBILITY_FORBIDDEN, /* the API server refuses */
    VISIBILITY_FAILED,    /* the request failed, or the recorded watch was down */
    VISIBILITY_TOO_MANY,  /* the recording has more of them than were kept */
};

/* Owns the texts of its query. */
struct asked_query {
    UT_hash_handle hh;
    struct query query;
    struct selector selector; /* parsed */
    enum visibility visibility;
    size_t count; /* of the objects that were kept for it */
    char key[];
};

/* Starts as { 0 }. */
struct queries {
    struct asked_query *asked;
    bool limit_the_model; /* the model has only what these queries ask for */
    bool are_final;       /* the source cannot fetch any more */
};

enum visibility visibility_of(const struct model *model, const struct queries *queries,
                              struct query query);

/* Adds the query as pending, unless it has been asked already. */
void queries_add(struct queries *queries, struct query query);
bool queries_are_pending(const struct queries *queries);
void queries_free(struct queries *queries);

#endif
