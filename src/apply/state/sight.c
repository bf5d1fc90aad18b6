#include "apply/state/sight.h"

void sight_update(struct replica_sight *sight, const struct record *record, int64_t now_ms)
{
    view_update(&sight->view, record, now_ms);
    if (record->type == RECORD_RELIST)
        sight->relist = RELIST_LISTING;
    else if (record->type == RECORD_SYNCED && sight->relist == RELIST_LISTING)
        sight->relist = RELIST_UNCOMMITTED;
    else if (record->type == RECORD_START ||
             (record->type == RECORD_COMMIT && sight->relist == RELIST_UNCOMMITTED))
        sight->relist = RELIST_NONE;
    if (sight->view.gaps[VIEW_STALE] == 0 && sight->relist == RELIST_NONE)
        sight->blind_since_ms = 0;
    else if (!sight->blind_since_ms)
        sight->blind_since_ms = now_ms;
}

void sight_free(struct replica_sight *sight)
{
    view_free(&sight->view);
    *sight = (struct replica_sight){ 0 };
}
