/* Kubernetes Events, best effort: rate-limited, never retried, and apart from the write slots so
 * that they hold up no write. What a limit drops is summed up in an Event of its own. */
#ifndef APPLY_WRITE_EVENTS_H
#define APPLY_WRITE_EVENTS_H

#include "base/opts.h"
#include "stream/record.h"

extern const struct opt events_options[];

/* Until this is called, Events are dropped. */
void events_enable(void);

/* Sends the next one. A standby keeps its Events, in case it comes to lead: the first sync may
 * raise some that nobody else has written. */
void events_turn(bool leads);
void events_forget(void);

void events_send(const struct identity *subject, const struct event_text *notice);

/* Prints an EVENT record's warning, and sends it. */
void events_add_record(const struct record *record);

bool events_idle(void);
uint64_t events_dropped_total(void);

#endif
