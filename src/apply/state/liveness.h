/* What the stream tells of the stages before this one: whether they are alive, connected to the
 * API server, and through their first listing. */
#ifndef APPLY_STATE_LIVENESS_H
#define APPLY_STATE_LIVENESS_H

#include "stream/record.h"

enum { MAX_PROBE_OUTCOMES = 64 };

/* Starts as { 0 }. */
struct liveness {
    bool beats;         /* heartbeats are to be expected */
    int64_t heard_ms;   /* the last record from the head of the pipeline */
    int64_t contact_ms; /* between k8s-watch and the API server */
    uint64_t records[RECORD_TYPES];
    int64_t omitted[RECORD_DELETED + 1]; /* those that ep-compute has not passed on */
    uint64_t relists;                    /* after the first sync */
    struct probe_count {
        char *outcome;
        int64_t total;
    } probes[MAX_PROBE_OUTCOMES];
    size_t outcomes;
};

void liveness_update(struct liveness *liveness, const struct record *record, bool synced,
                     int64_t now_ms);

/* Whatever comes from the head has passed through every stage, so one silence covers them all. */
int64_t liveness_silence_ms(const struct liveness *liveness, int64_t now_ms);

#endif
