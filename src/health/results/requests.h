/* What a backend or a host asks of a prober, as a message. */
#ifndef HEALTH_RESULTS_REQUESTS_H
#define HEALTH_RESULTS_REQUESTS_H

#include "health/state/service.h"

/* Appends the PROBE or RESOLVE for whatever the slot is embedded in. */
void request_put(struct buf *out, const struct request_slot *slot);

/* The longest that its next result should take. */
int64_t request_period_ms(const struct request_slot *slot, bool is_first);

#endif
