/* Answers a question from a source: it walks, fetches what the walk found that it needs, and walks
 * again. */
#ifndef WHY_INQUIRY_H
#define WHY_INQUIRY_H

#include "why/path/cause.h"
#include "why/source/source.h"

/* Starts as { 0 }, and the caller frees the text. */
struct reply {
    struct buf text;
    enum level worst;
    uint64_t gist;              /* changes with the answer, but not with the mere passing of time */
    const struct item *service; /* the one in question, or NULL */
};

/* Adds the queries that the question needs at least. Due before the source is first read. */
void inquiry_plan(struct source *source);

/* After a failure, err is empty if another program has said why. */
enum exit_status inquiry_answer(struct source *source, struct reply *reply, struct error *err);

#endif
