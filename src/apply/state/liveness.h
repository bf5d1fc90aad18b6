/* What the stream shows of the earlier stages: whether they are alive and in contact with the API
 * server, and how many records and probes they have handled. */
#ifndef APPLY_STATE_LIVENESS_H
#define APPLY_STATE_LIVENESS_H

#include "stream/record.h"

enum { MAX_PROBE_OUTCOMES = 64 };

/* Starts as { 0 }. */
struct liveness {
    bool beats;         /* heartbeats are to be expected */
    int64_t heard_ms;   /* when the last record from k8s-watch arrived */
    int64_t contact_ms; /* when k8s-watch last heard from the API server */
    uint64_t records[RECORD_TYPES];
    int64_t omitted[RECORD_DELETED + 1]; /* seen objects that ep-compute did not pass on */
    uint64_t relists;                    /* after the first sync */
    struct probe_count {
        char *outcome;
        int64_t total;
    } probes[MAX_PROBE_OUTCOMES];
    size_t outcomes;
};

void liveness_update(struct liveness *liveness, const struct record *record, bool synced,
                     int64_t now_ms);

/* The time since the last record from k8s-watch. Such a record has passed through every stage, so
 * this detects a stall in any of them. */
int64_t liveness_silence_ms(const struct liveness *liveness, int64_t now_ms);

#endif
