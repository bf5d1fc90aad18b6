/* Writes Kubernetes Events on a best-effort basis. They are rate-limited, never retried, and use
 * none of the writer's slots, so they delay no other write. Events that a limit drops are summed up
 * in one further Event. */
#ifndef APPLY_WRITE_EVENTS_H
#define APPLY_WRITE_EVENTS_H

#include "base/opts.h"
#include "stream/record.h"

extern const struct opt events_options[];

/* Until this is called, Events are dropped. */
void events_enable(void);

/* Sends the next Event, if this replica leads. A standby keeps its Events in case it comes to lead,
 * since the first sync may raise some that no other replica has written. */
void events_turn(bool leads);
void events_forget(void);

void events_send(const struct identity *subject, const struct event_text *notice);

/* Sends an EVENT record as an Event, and logs it if it is a warning. */
void events_add_record(const struct record *record);

bool events_idle(void);
uint64_t events_dropped_total(void);

#endif
