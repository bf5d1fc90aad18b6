/* What "why" found, and the two ways to print it. */
#ifndef HISTORY_WHY_ANSWER_H
#define HISTORY_WHY_ANSWER_H

#include "history/why/history.h"

/* A time of which the input knows nothing. */
struct outage {
    struct outage *prev, *next;
    int64_t since_ms, until_ms; /* 0 for an end that is open */
    char *resource;             /* whose watch was down; "" for all */
    char *reason;
};

/* Borrows everything. */
struct answer {
    const struct history *history;
    int64_t at_ms;                 /* 0 if the input has no times */
    const char *source;            /* how the instant was chosen */
    const struct outage **outages; /* that cover it; for a timeline, all up to it */
    size_t outage_count;
    const struct row **rows; /* by name; for a timeline, by time */
    size_t row_count;
    const cJSON *notes; /* sentences about the Service as a whole */
    bool known;
};

void answer_put_table(struct buf *out, const struct answer *answer);
void answer_put_json(struct buf *out, const struct answer *answer);

/* An array of sentences, in scratch. Hidden is the number of pods that have no row. */
cJSON *answer_notes(const struct history *history, size_t hidden);

#endif
