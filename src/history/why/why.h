/* Explains one Service from a recording, a saved stream or a dump. */
#ifndef HISTORY_WHY_WHY_H
#define HISTORY_WHY_WHY_H

#include "history/reader.h"

struct question {
    const char *namespace, *service;
    const char *at_text; /* as typed; NULL asks about the end of the input */
    int64_t at_ms;
    bool all, timeline, json;
};

/* Appends the answer. After a failure, err is empty if an earlier stage has said why. */
enum exit_status why(struct recording *recording, const struct question *question, struct buf *out,
                     struct error *err);

#endif
