/* Keeps the reasons and problems on a Service's slices up to date, for kubectl why. The reasons are
 * included in every write, but a change of them causes no write. So when the slices have been out
 * of date for a while, this module asks for two annotations that do cause one, until the slices
 * have caught up. A restart then finds nothing to write. */
#ifndef HEALTH_EMIT_REFRESH_H
#define HEALTH_EMIT_REFRESH_H

#include "health/emit/problems.h"

/* When the slices were last written only to bring them up to date. */
#define ANNOTATION_REFRESHED OUR_PREFIX "refreshed"

/* Starts as { 0 }, and ends with refresh_clear. */
struct refresh {
    char *problems;  /* the present ones, as the value of ANNOTATION_PROBLEMS; NULL until known */
    bool is_checked; /* as in struct findings */

    int64_t due_ms;                /* while the slices are out of date, or else 0 */
    int64_t last_ms, last_wait_ms; /* when the last refresh was asked for, and its wait */

    /* These are set while a refresh is asked for. The texts are NULL otherwise. */
    struct gist asked;
    char *asked_problems, *asked_time;
};

/* "Given" is the JSON of the problems in the last CHECK record. */
void refresh_note_problems(struct refresh *refresh, const char *given,
                           const struct findings *findings);

/* Returns whether the wanted annotations have changed. Call it again at due_ms. */
bool refresh_update(struct refresh *refresh, const struct printed_verdicts *verdicts,
                    struct published_scope published, int64_t now_ms, int64_t wall_ms);

void refresh_clear(struct refresh *refresh);

#endif
