/* Which Events are written, and in what order. Namespaces take turns, with one Event in flight
 * each, and so do the objects of a namespace. No I/O. */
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
    struct event_lane *prev, *next; /* among those that wait for a turn */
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

/* Whether the Event is within its object's limit and its namespace's, which it then counts against.
 * A reason that the object has not had lately is never lost behind a run of others. */
bool event_queue_admit(struct event_queue *queue, const struct identity *subject,
                       const char *reason, int64_t now_ms);

/* Whether its namespace can take an Event to which no other limit applies. */
bool event_queue_has_room(const struct event_queue *queue, const struct identity *subject);

/* Takes over the body. */
void event_queue_add(struct event_queue *queue, const struct identity *subject, char *body);

/* The body of the next Event, for the caller to free, or NULL. Its lane is then sending. */
char *event_queue_next(struct event_queue *queue, struct event_lane **lane);

/* The lane's request is over. Returns how many Events were given up: a namespace that keeps silent
 * loses all of its own, or a run that is ending would wait for each in turn. */
size_t event_queue_sent(struct event_queue *queue, struct event_lane *lane, bool got_reply);

/* Drops all that wait. */
void event_queue_clear(struct event_queue *queue);

#endif
