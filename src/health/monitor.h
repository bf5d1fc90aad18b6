/* The core of ep-health. Records, results and the time go in; records and requests for a prober
 * come out. It reads no clock and opens no socket: the caller sets context.now_ms and
 * context.wall_ms before each call. */
#ifndef HEALTH_MONITOR_H
#define HEALTH_MONITOR_H

#include "health/service/service.h"

/* The namespace of the made-up Service for targets on the command line. */
#define NO_NAMESPACE "-"

/* Starts as { 0 }, except for the first members of the context, which the caller sets. It must not
 * move. */
struct monitor {
    struct context context;
    struct monitored_service *services;
    struct published_object *published;
    struct work_queue queue;
    struct deadlines reminders;
    size_t held_count; /* how many Services are waiting for first results */
};

/* Reads any record. False for a CHECK that ep-compute could not have written. */
bool monitor_read(struct monitor *monitor, const struct record *record, struct error *err);

/* Writes whatever has changed. Call only between changes. */
void monitor_flush(struct monitor *monitor);

/* When a flush is due even if nothing else happens, or INT64_MAX. */
int64_t monitor_next_flush_ms(const struct monitor *monitor);

/* Has the next flush look at the Service NAMESPACE/NAME, if there is one. */
void monitor_review(struct monitor *monitor, const char *key);

/* Appends the next STOP, PROBE or RESOLVE messages for the prober. False if there are none. */
bool monitor_put_request(struct monitor *monitor, struct buf *out);

/* Each takes the prober's reply to a request that has been sent. The second frees the report's
 * answer. */
void monitor_take_result(struct monitor *monitor, struct prober_request *request,
                         const struct probe_report *report);
void monitor_take_answer(struct monitor *monitor, struct prober_request *request,
                         struct lookup_report report);

void monitor_set_prober_state(struct monitor *monitor, enum prober_state state);

/* Switches from PACE_LIVE to PACE_ONCE. */
void monitor_switch_to_once(struct monitor *monitor);

/* Frees everything except what the caller set. It may write to the emitter. */
void monitor_free(struct monitor *monitor);

#endif
