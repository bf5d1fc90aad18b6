/* The core of ep-health: CHECK records, results and the time go in, and APPLY, REMOVE, VERDICT and
 * EVENT records come out. It reads no clock and opens no socket. The owner sets now_ms and wall_ms
 * before each call, and the source of results calls backend_add_result and host_add_lookup. */
#ifndef HEALTH_MONITOR_H
#define HEALTH_MONITOR_H

#include "health/state/service.h"

/* Takes a CHECK record. False if it is not one that ep-compute could have written. */
bool monitor_update(struct services *all, const struct record *record, struct error *err);

/* Writes whatever has changed. Call only between changes. */
void monitor_flush(struct services *all);

/* When a flush is due even if nothing else happens, or INT64_MAX. */
int64_t monitor_next_flush_ms(const struct services *all);

/* Turns to WRITE_WHEN_SETTLED. After the next flush, held_count is the number that are not done. */
void monitor_wind_up(struct services *all);

/* Stops and forgets everything, but for what the owner set. It may write to the emitter. */
void monitor_free(struct services *all);

/* During a gap in the watch of slices, what is published is not known, and is not followed. */
void monitor_set_slices_gap(struct services *all, bool has_gap);

#endif
