/* One Service's rows over time: since when each has been as it is, and a line for each change. It
 * compares the rows of each instant with those of the instant before, but only for the endpoints
 * that were marked with timeline_touch(). */
#ifndef WHY_COMPARE_TIMELINE_H
#define WHY_COMPARE_TIMELINE_H

#include "base/workqueue.h"
#include "why/path/rows.h"

/* Starts as { 0 } with the first four members set. */
struct timeline {
    const char *namespace, *service;
    bool keeps_changes; /* otherwise only the present rows are kept */
    bool keeps_far;     /* the pods that the selector misses by far */

    struct endpoint_row *changes; /* by time; a change of the Service itself has no name */
    struct tracked_endpoint *endpoints;
    struct work_queue touched;
    bool all_touched;
    unsigned basis; /* see rows_basis */
    size_t ready_rows;
    int64_t empty_since_ms; /* of a spell with nothing ready, or 0 */
    bool was_ready;
};

/* When a change was noticed. If a listing revealed it, it happened earlier, and the time is not
 * exact. */
struct moment {
    int64_t ms;
    bool is_exact;
};

void timeline_touch(struct timeline *timeline, const char *key);

/* Brings the rows of the touched endpoints up to date. Call it between two changes of the model. */
void timeline_update(struct timeline *timeline, const struct model *model, struct moment moment);

/* Adds a change of the Service as a whole. */
void timeline_add(struct timeline *timeline, struct moment moment, const char *reason,
                  const char *detail);

/* In scratch, with the pods first, by name. */
struct row_array {
    const struct endpoint_row **items;
    size_t count;
};

/* Leaves out those that went before the given time. */
struct row_array timeline_present_rows(const struct timeline *timeline, int64_t gone_since_ms);
struct row_array timeline_changes(const struct timeline *timeline);

void timeline_free(struct timeline *timeline);

#endif
