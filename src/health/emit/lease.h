/* Writes the Lease, in endpipe's own namespace, that keeps a Service's memory. */
#ifndef HEALTH_EMIT_LEASE_H
#define HEALTH_EMIT_LEASE_H

#include "health/emit/endpoints.h"

struct lease_input {
    const char *namespace;
    const char *memory;                  /* JSON; NULL once the memory has expired */
    const struct published_object *live; /* or NULL */
    const struct slice_set *slices;      /* or NULL */
};

void lease_emit(struct printed_want *printed, const struct outlet *outlet,
                const struct lease_input *input);

#endif
