/* What the stream tells of the stages before this one: whether they are alive, in touch with the
 * API server, and through their first listing. */
#ifndef PULSE_H
#define PULSE_H

#include "record.h"

enum { MAX_PROBE_OUTCOMES = 64 };

/* Starts as { 0 }. */
struct pulse {
    bool synced;        /* the first whole view has been committed */
    bool beats;         /* heartbeats are to be expected */
    int64_t heard_ms;   /* the last record from the head of the pipeline */
    int64_t contact_ms; /* between k8s-watch and the API server */
    uint64_t records[RECORD_END + 1];
    uint64_t relists; /* after the first sync */
    struct probe_count {
        char *outcome;
        int64_t total;
    } probes[MAX_PROBE_OUTCOMES];
    size_t outcomes;
};

void pulse_take(struct pulse *pulse, const struct record *record, int64_t now_ms);

/* Whatever comes from the head has passed through every stage, so one silence covers them all. */
int64_t pulse_silence_ms(const struct pulse *pulse, int64_t now_ms);

#endif
