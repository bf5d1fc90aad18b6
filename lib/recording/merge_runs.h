/* Makes one stream of a recording's files, runs and gaps. A snapshot that tells nothing new is
 * dropped. A restart or a hole becomes GAP and RELIST, and then the deletions and releases that it
 * hides. A change that has no COMMIT, and every END, is left out. */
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
    int64_t now_ms;           /* when the record was received; 0 until one tells */
    bool past;                /* until_ms has been passed */
    bool ended;               /* the last record was an END, */
    int status;               /* with this status */

    char *run;
    int64_t position, snapshot_left;
    bool skips_snapshot, underway, interrupted, sweeps_seen, sweeps_wants, stopped;
    struct buf held;
};

/* Fails on damage, and on a newer format version. */
bool merge_runs(struct merger *merger, struct recording *recording, struct error *err);
void merger_free(struct merger *merger);

#endif
