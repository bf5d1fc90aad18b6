/* --allow and share-with hold even for a Service that cannot be checked. Its objects stay as they
 * are, except that the endpoints which those two forbid are taken out. A borrowed endpoint
 * is recognised only by the namespace in its targetRef, so borrowed addresses and Nodes stay. */
#ifndef HEALTH_EMIT_WITHDRAWALS_H
#define HEALTH_EMIT_WITHDRAWALS_H

#include "check/allow.h"
#include "health/emit/outlet.h"

/* Starts as { 0 }. */
struct withdrawals {
    struct withdrawal *list;
    char *shared_by; /* as from list_words: the namespaces whose pods may stay */
};

/* Reads a live slice or Endpoints object of ours. The JSON is NULL if the object has been
 * deleted. */
void withdrawals_see(struct withdrawals *all, const struct identity *id, const cJSON *json,
                     const struct allow *allow);

void withdrawals_emit(struct withdrawals *all, const struct outlet *outlet);

/* Forgets the withdrawals without releasing their objects, since another want takes their place. */
void withdrawals_free(struct withdrawals *all);

#endif
