/* Looks each name up again whenever its time to live ends, and prints each answer. */
#ifndef PROBE_RESOLVER_H
#define PROBE_RESOLVER_H

#include "prober_api/messages.h"

void resolver_add(const struct resolve_request *request);

/* Does nothing if no lookup has this id. */
void resolver_remove(int64_t id);

/* Sends the queries whose turn has come. Call after each turn of the loop. */
void resolver_run(void);

/* How many names have yet to get their first answer. */
size_t resolver_unanswered(void);

#endif
