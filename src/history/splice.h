/* Makes one stream of a recording's files, runs and gaps. A snapshot that tells nothing new is
 * dropped. A restart or a hole becomes GAP and RELIST, and then the deletions and releases that it
 * hides. A change that has no COMMIT, and every END, is left out. */
#ifndef SPLICE_H
#define SPLICE_H

#include "digest.h"
#include "tape.h"

/* To embed in its owner. Starts as { 0 } with the first three members set. */
struct splice {
    bool (*take)(struct splice *splice, const struct record *record);    /* false stops */
    bool (*ignores)(struct splice *splice, const struct record *record); /* may be NULL */
    int64_t until_ms;

    struct digest digest; /* of what take has accepted */
    int64_t now_ms;       /* when the record was received; 0 until one tells */
    bool past;            /* until_ms has been passed */
    bool ended;           /* the last record was an END, */
    int status;           /* with this status */

    char *run;
    int64_t position, snapshot_left;
    bool skips_snapshot, underway, interrupted, sweeps_seen, sweeps_wants, stopped;
    struct buf held;
};

/* Fails on damage, and on a newer format version. */
bool splice_play(struct splice *splice, struct tape *tape, struct error *err);
void splice_free(struct splice *splice);

#endif
