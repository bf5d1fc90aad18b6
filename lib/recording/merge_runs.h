/* Joins a recording's files and runs into one stream. A snapshot that only repeats the known state
 * is dropped. A restart or a hole in the recording becomes GAP and RELIST, followed by the
 * deletions and releases that happened meanwhile. A change that has no COMMIT is left out, and so
 * is every END. */
#ifndef RECORDING_MERGE_RUNS_H
#define RECORDING_MERGE_RUNS_H

#include "recording/reader.h"
#include "stream/snapshot.h"

/* To embed in its owner. Starts as { 0 } with the first three members set. */
struct merger {
    bool (*take)(struct merger *merger, const struct record *record);    /* false stops */
    bool (*ignores)(struct merger *merger, const struct record *record); /* may be NULL */
    int64_t until_ms;

    struct snapshot snapshot; /* of what take has accepted */
    /* When the present record was received; 0 until a record has a time. */
    int64_t now_ms;
    bool past;  /* until_ms has been passed */
    bool ended; /* the last record was an END, */
    int status; /* with this status */

    /* The remaining members are private. */
    char *run;
    int64_t position, snapshot_left;
    bool skips_snapshot, underway, interrupted, sweeps_seen, sweeps_wants, stopped;
    struct buf held;
};

/* Fails on damage, and on a newer format version. */
bool merge_runs(struct merger *merger, struct recording *recording, struct error *err);
void merger_free(struct merger *merger);

#endif
