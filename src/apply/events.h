/* Kubernetes Events, best effort: one at a time, rate-limited, never retried, and on a connection
 * of their own so that they hold up no write. */
#ifndef EVENTS_H
#define EVENTS_H

#include "opts.h"
#include "record.h"

extern const struct opt events_options[];

/* Events are dropped while this is off, as it is at first. */
void events_enable(bool enabled);

void events_send(const struct identity *subject, const struct notice *notice);

/* Prints an EVENT record's warning, and sends it. */
void events_take(const struct record *record);

bool events_idle(void);

#endif
