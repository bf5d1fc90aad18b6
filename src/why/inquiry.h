/* Answers a question: follows its path through the model, fetches the objects that the path turned
 * out to need, and follows it again. */
#ifndef WHY_INQUIRY_H
#define WHY_INQUIRY_H

#include "why/path/cause.h"
#include "why/source/source.h"

/* Starts as { 0 }, and the caller frees the text. */
struct reply {
    struct buf text;
    enum level worst;
    uint64_t fingerprint;       /* changes with the answer, but not with the mere passing of time */
    const struct item *service; /* the one in question, or NULL */
};

/* Adds the queries that the question is sure to need. Call it before the source is first read. */
void inquiry_plan(struct model_source *source);

/* After a failure, err is empty if another program has said why. */
enum exit_status inquiry_answer(struct model_source *source, struct reply *reply,
                                struct error *err);

#endif
