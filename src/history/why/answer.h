/* What "why" found, and the two ways to print it. */
#ifndef HISTORY_WHY_ANSWER_H
#define HISTORY_WHY_ANSWER_H

#include "history/diagnosis/diagnosis.h"
#include "history/why/history.h"
#include "history/why/why.h"

/* A time of which the input knows nothing. */
struct outage {
    struct outage *prev, *next;
    int64_t since_ms, until_ms; /* 0 for an end that is open */
    char *resource;             /* whose watch was down; "" for all */
    char *reason;
};

/* Borrows everything. */
struct answer {
    const struct question *question;
    const struct history *history;     /* NULL in a scan */
    const struct diagnosis *diagnosis; /* NULL in a scan, and while there is no such Service */
    int64_t at_ms;                     /* 0 if the input has no times */
    const char *source;                /* how the instant was chosen */
    const struct outage **outages;     /* that cover it; for a timeline, all up to it */
    size_t outage_count;
    const struct row **rows; /* by name; for a timeline, by time */
    size_t row_count;
    const cJSON *notes; /* sentences about the Service as a whole */
    bool known;
};

void answer_put_table(struct buf *out, const struct answer *answer);
void answer_put_json(struct buf *out, const struct answer *answer);

/* The rest of the first line, which says when and from what, and then a line for each outage. */
void answer_put_occasion(struct buf *out, const struct answer *answer);
void answer_put_json_occasion(struct buf *out, const struct answer *answer);

/* row_text.c */
const char *presence_name(enum presence presence);

/* NULL unless the row is of an address that is ready and gets no traffic. Its detail then says so.
 */
const struct unreached *answer_unreached(const struct answer *answer, const struct row *row);
const char *answer_detail(const struct answer *answer, const struct row *row);

/* table.c */
void table_put(struct buf *out, const struct answer *answer);

/* scan.c: appends the answer for all the Services in question, and counts the broken ones. */
size_t scan_put(struct buf *out, struct inventory *inventory, const struct answer *answer);

/* notes.c: arrays of sentences, in scratch. Hidden is the number of pods that have no row. */
cJSON *answer_notes(const struct answer *answer, enum input_kind input, size_t hidden);
cJSON *scan_notes(const struct inventory *inventory);

#endif
