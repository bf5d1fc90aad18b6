/* Which Events are written, and in what order. Namespaces take turns, and each has at most one
 * Event in flight. The objects of one namespace take turns too. No I/O. */
#ifndef APPLY_PLAN_EVENT_QUEUE_H
#define APPLY_PLAN_EVENT_QUEUE_H

#include "apply/plan/quota.h"
#include "base/fair_queue.h"
#include "stream/record.h"

/* The Events that wait in one namespace. */
struct event_lane {
    UT_hash_handle hh;
    struct fair_queue objects;
    size_t count;
    bool is_sending;
    unsigned silences;              /* requests in a row that got no reply */
    struct event_lane *prev, *next; /* among the lanes that wait for a turn */
    char namespace[];
};

/* Starts as EVENT_QUEUE_EMPTY. */
struct event_queue {
    struct quota objects, reasons;
    struct event_lane *lanes, *waiting;
};

#define EVENT_QUEUE_EMPTY                                                                          \
    {                                                                                              \
        .objects = { .burst = 25, .refill_ms = 10000 }, .reasons = {                               \
            .burst = 1,                                                                            \
            .refill_ms = 60000                                                                     \
        }                                                                                          \
    }

/* Whether the Event is within the limits of its object and its namespace. If so, it is counted
 * against them. An Event whose reason is new for its object is exempt from the object's limit. */
bool event_queue_admit(struct event_queue *queue, const struct identity *subject,
                       const char *reason, int64_t now_ms);

/* Whether the queue of the subject's namespace has room. The object's limit is not consulted. */
bool event_queue_has_room(const struct event_queue *queue, const struct identity *subject);

/* Takes ownership of the body. */
void event_queue_add(struct event_queue *queue, const struct identity *subject, char *body);

/* Returns the body of the next Event, for the caller to free, or NULL. Sets *lane, which sends
 * nothing more until event_queue_sent. */
char *event_queue_next(struct event_queue *queue, struct event_lane **lane);

/* Call when the lane's request has ended. Returns how many Events were dropped. If requests keep
 * getting no reply, all of the namespace's Events are dropped, so that a run that is ending does
 * not wait for each to time out. */
size_t event_queue_sent(struct event_queue *queue, struct event_lane *lane, bool got_reply);

/* Drops every Event that has not been sent. */
void event_queue_clear(struct event_queue *queue);

#endif
