/* The times of which a recording knows nothing. */
#ifndef WHY_COMPARE_GAPS_H
#define WHY_COMPARE_GAPS_H

#include "stream/record.h"

/* Owns its texts. */
struct gap {
    struct gap *prev, *next;
    int64_t since_ms, until_ms; /* 0 for an end that is open */
    char *resource;             /* whose watch was down; "" for all */
    char *namespace;            /* of that watch; "" for all */
    char *reason;
};

/* Starts as { 0 }. */
struct gaps {
    struct gap *list;
    size_t open;
    int64_t heard_ms;  /* from k8s-watch; 0 until this run's first heartbeat */
    struct gap *stall; /* open while it is silent */
};

/* For a gap in the whole recording. Neither does anything if it is so already. */
void gaps_begin(struct gaps *gaps, int64_t since_ms, const char *reason);
void gaps_end(struct gaps *gaps, int64_t now_ms);

/* Takes any record. The recording is interrupted between one run and the next. */
void gaps_update(struct gaps *gaps, const struct record *record, int64_t now_ms,
                 bool is_interrupted);

void gaps_free(struct gaps *gaps);

#endif
