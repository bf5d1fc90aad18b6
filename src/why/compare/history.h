/* Applies a stream to the model, and keeps a timeline of each Service that the question may
 * mean. */
#ifndef WHY_COMPARE_HISTORY_H
#define WHY_COMPARE_HISTORY_H

#include "stream/state.h"
#include "why/compare/timeline.h"
#include "why/question.h"

/* A Service of the name in question, in one namespace. */
struct followed_service {
    struct followed_service *next;
    struct timeline timeline;
    char *text;     /* as it was last seen; NULL while it does not exist */
    char *problems; /* of the last STATUS record, as JSON; or NULL */
    char namespace[];
};

/* Starts as { 0 } with the question set. */
struct history {
    const struct question *question;
    struct followed_service *services;
    struct stream_state stream;
    bool is_restarting; /* a run's first listing is under way, so the view is not whole */
    struct moment moment;
};

/* Takes any record, whose time is the model's. */
void history_apply(struct history *history, struct model *model, const struct record *record);

/* Call it after objects were put into the model without history_apply(), as by a listing. */
void history_relist(struct history *history, const struct model *model);

/* Begins to follow the Service, if it is one that the question may mean. */
void history_follow(struct history *history, const char *namespace, const char *name);

/* Up to date, and borrowed until the next change. */
const struct timeline *history_timeline(struct history *history, const struct model *model,
                                        const char *namespace);

void history_free(struct history *history);

#endif
