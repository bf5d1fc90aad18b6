/* Explains one Service, or finds the broken ones, from a recording, a saved stream or a dump. */
#ifndef HISTORY_WHY_WHY_H
#define HISTORY_WHY_WHY_H

#include "history/reader.h"
#include "history/why/naming.h"

struct question {
    struct service_name service;
    const char *at_text; /* as typed; NULL asks about the end of the input */
    int64_t at_ms;
    bool all, timeline, json;
    bool exit_code; /* a certain fault is EXIT_DIFFERS */
    bool live;      /* the input is a listing that was just made */
    bool needs;     /* print only what else should be listed, a resource a line */
};

/* Appends the answer. After a failure, err is empty if an earlier stage has said why. */
enum exit_status why(struct recording *recording, const struct question *question, struct buf *out,
                     struct error *err);

#endif
