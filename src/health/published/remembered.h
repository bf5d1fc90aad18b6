/* The versions of one Service's memory. Each is the JSON of ANNOTATION_MEMORY, or NULL. */
#ifndef HEALTH_PUBLISHED_REMEMBERED_H
#define HEALTH_PUBLISHED_REMEMBERED_H

#include "health/decide/memory.h"
#include "k8s/kinds.h"

/* Starts as { 0 }. */
struct remembered {
    char *present;   /* what the next decision starts from */
    char *stated;    /* what this replica wants written */
    char *published; /* the newest that has been seen in the cluster */

    /* The most moves in a memory on a slice, and in one that this replica wrote to the Lease. */
    int64_t moves_on_slices, moves_on_own_lease;

    /* A busy primary's log moves all the time, so its position is stated ever more seldom. */
    int64_t position_due_ms, position_pause_ms;

    int64_t expiry_ms; /* on the wall clock; 0 while the memory is in use */
};

struct memory remembered_present(const struct remembered *kept);
struct memory remembered_published(const struct remembered *kept);

/* Takes the memory in a live object's annotations. One that is newer than all before it, and comes
 * from another series of decisions, replaces the present one. Returns whether the two differed in
 * more than the position. */
bool remembered_see(struct remembered *kept, enum kind kind, const cJSON *annotations,
                    bool is_foreign);

/* Whether an object carries a memory from before the last move that has been published. */
bool remembered_has_moved_past(const struct remembered *kept, const cJSON *annotations);

/* The Lease is written after the slices. So if it shows a move of this replica's that they do not,
 * their watch is behind. */
static inline bool remembered_is_ahead_of_slices(const struct remembered *kept)
{
    return kept->moves_on_own_lease > kept->moves_on_slices;
}

/* Goes back to what is published. That may lack a position that was stated here, so the next is
 * stated at once. */
void remembered_revert(struct remembered *kept);

/* Takes the memory that a decision has left, and reports whether another is now stated. Once the
 * primary has stopped passing, its last position is stated at once. */
bool remembered_keep(struct remembered *kept, const struct memory *memory, bool primary_passes,
                     int64_t now_ms);

/* Notes whether the Service is enabled, and frees a memory that has been unused for too long. */
void remembered_age(struct remembered *kept, bool is_enabled, int64_t wall_ms);

void remembered_free(struct remembered *kept);

#endif
