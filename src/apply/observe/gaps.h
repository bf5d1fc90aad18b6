/* Whether the view of the cluster is current, as GAP, RESUMED and RELIST records tell. No I/O. */
#ifndef APPLY_OBSERVE_GAPS_H
#define APPLY_OBSERVE_GAPS_H

#include "stream/record.h"

enum gap_kind {
    GAP_LOST,      /* of a watch that was running, on demand or not */
    GAP_PENDING,   /* of a watch on demand, which has not been listed yet */
    GAP_FORBIDDEN, /* of a watch on demand, which may never end */
    GAP_KINDS
};

/* Starts as { 0 }. */
struct gaps {
    struct gap *open;
    size_t counts[GAP_KINDS];
    enum { RELIST_NONE, RELIST_LISTING, RELIST_UNCOMMITTED } relist;
    int64_t blind_since_ms; /* 0 while the view is current */
    int64_t resumed_ms;     /* when a lost watch last came back, or 0 */
    uint64_t total;         /* times that a watch was lost */
};

/* Reads any record. */
void gaps_update(struct gaps *gaps, const struct record *record, int64_t now_ms);

void gaps_free(struct gaps *gaps);

#endif
