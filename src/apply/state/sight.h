/* Whether this replica sees the cluster as it is now. No I/O. */
#ifndef APPLY_STATE_SIGHT_H
#define APPLY_STATE_SIGHT_H

#include "stream/view.h"

/* Starts as { 0 }. A replica is "blind" while a watch that was running is down. If the watch must
 * list again, the replica stays blind until the changes from that listing are committed. A pending
 * or forbidden watch does not make it blind, since such a watch has shown nothing that could be out
 * of date. */
struct replica_sight {
    struct view view;
    enum { RELIST_NONE, RELIST_LISTING, RELIST_UNCOMMITTED } relist;
    int64_t blind_since_ms; /* 0 while it is not blind */
};

/* Reads any record. */
void sight_update(struct replica_sight *sight, const struct record *record, int64_t now_ms);

void sight_free(struct replica_sight *sight);

#endif
