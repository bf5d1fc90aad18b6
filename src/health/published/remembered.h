/* The versions of one Service's memory. Each is the JSON of ANNOTATION_MEMORY, or NULL. */
#ifndef HEALTH_PUBLISHED_REMEMBERED_H
#define HEALTH_PUBLISHED_REMEMBERED_H

#include "health/decide/memory.h"
#include "k8s/kinds.h"

/* Starts as { 0 }. */
struct memory_versions {
    char *present;   /* what the next decision starts from */
    char *stated;    /* what this ep-health wants written */
    char *published; /* the newest that has been seen in the cluster */

    /* The highest count of moves in a memory on a slice, and the count in the memory that this
     * ep-health wrote to the Lease. */
    int64_t moves_on_slices, moves_on_own_lease;

    /* A busy primary's log moves all the time, so its position is written at growing intervals. */
    int64_t position_due_ms, position_pause_ms;

    int64_t expiry_ms; /* on the wall clock; 0 while the memory is in use */
};

struct memory remembered_present(const struct memory_versions *kept);
struct memory remembered_published(const struct memory_versions *kept);

/* Reads the memory in a live object's annotations. It replaces the present memory if it is the
 * newest so far and is foreign, which means that another series of decisions wrote it. Returns
 * whether that changed more than the position. */
bool remembered_see(struct memory_versions *kept, enum kind kind, const cJSON *annotations,
                    bool is_foreign);

/* Whether an object carries a memory from before the last move that has been published. */
bool remembered_has_moved_past(const struct memory_versions *kept, const cJSON *annotations);

/* The Lease is written after the slices. So if the Lease shows a move by this ep-health that the
 * slices do not, the watch of the slices is behind. */
static inline bool remembered_is_ahead_of_slices(const struct memory_versions *kept)
{
    return kept->moves_on_own_lease > kept->moves_on_slices;
}

/* Goes back to the published memory. That may lack the latest position, so the next position is
 * written at once. */
void remembered_revert(struct memory_versions *kept);

/* Keeps the memory that a decision has left, and returns whether the memory to be written has
 * changed. Once the primary has stopped passing, its last position is written at once. */
bool remembered_keep(struct memory_versions *kept, const struct memory *memory, bool primary_passes,
                     int64_t now_ms);

/* Notes whether the Service is enabled, and frees a memory that has been unused for too long. */
void remembered_age(struct memory_versions *kept, bool is_enabled, int64_t wall_ms);

void remembered_free(struct memory_versions *kept);

#endif
