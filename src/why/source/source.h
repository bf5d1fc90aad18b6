/* Where the model comes from. files.c, recording.c and api.c each fill it from one kind of
 * input. */
#ifndef WHY_SOURCE_SOURCE_H
#define WHY_SOURCE_SOURCE_H

#include "base/texts.h"
#include "why/compare/gaps.h"
#include "why/compare/history.h"
#include "why/model/visibility.h"
#include "json/filter.h"

struct model_source {
    const struct question *question;
    struct model model;
    struct queries queries;
    struct history history;
    struct gaps gaps;
    struct texts paths;         /* of the files that were read, which the items' origins borrow */
    char *assumed_namespace;    /* of the files' manifests that name none */
    struct model_source *other; /* the manifests of --diff, or the state at --since */

    /* Fetches the objects of every pending query. It is NULL if the source cannot fetch more. After
     * a failure, err is empty if another program has said why. */
    enum exit_status (*fetch)(struct model_source *source, struct error *err);
};

void source_init(struct model_source *source, const struct question *question);

/* Forgets all that was read, but not the queries. */
void source_clear(struct model_source *source);
void source_free(struct model_source *source);

/* What the model keeps of an object from a file or from the cluster. */
const struct field *source_fields(const struct model_source *source, enum api_kind kind);

#endif
