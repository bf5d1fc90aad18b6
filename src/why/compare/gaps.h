/* The periods for which a recording does not know the state of the cluster. */
#ifndef WHY_COMPARE_GAPS_H
#define WHY_COMPARE_GAPS_H

#include "stream/record.h"

/* Owns its texts. */
struct recording_gap {
    struct recording_gap *prev, *next;
    int64_t since_ms, until_ms; /* 0 for an end that is open */
    char *resource;             /* whose watch was down; "" for all */
    char *namespace;            /* of that watch; "" for all */
    char *reason;
};

/* Starts as { 0 }. */
struct gaps {
    struct recording_gap *list;
    size_t open;
    int64_t heard_ms;            /* when k8s-watch last spoke; 0 until this run's first heartbeat */
    struct recording_gap *stall; /* the gap that is open while k8s-watch is silent */
};

/* These open and close a gap that covers every kind. A repeated call does nothing. */
void gaps_begin(struct gaps *gaps, int64_t since_ms, const char *reason);
void gaps_end(struct gaps *gaps, int64_t now_ms);

/* Takes any record. The recording is interrupted between one run and the next. */
void gaps_update(struct gaps *gaps, const struct record *record, int64_t now_ms,
                 bool is_interrupted);

void gaps_free(struct gaps *gaps);

#endif
