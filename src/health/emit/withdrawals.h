/* --allow and share-with hold even for a Service that is not being decided, because it cannot be
 * checked or because it waits for its first results. Its objects stay as they are, except that the
 * endpoints which those two forbid are taken out. A borrowed endpoint is recognised only by the
 * namespace in its targetRef, so borrowed addresses and Nodes stay. */
#ifndef HEALTH_EMIT_WITHDRAWALS_H
#define HEALTH_EMIT_WITHDRAWALS_H

#include "check/allow.h"
#include "health/emit/outlet.h"

/* Starts as { 0 }. */
struct withdrawals {
    struct withdrawal *list;
    /* As from list_words: the namespaces whose pods may stay. NULL for a Service that is checked,
     * since its old pods may be those of a lender that an edit has replaced. */
    char *shared_by;
};

/* Reads a live slice or Endpoints object of ours. The JSON is NULL if the object has been
 * deleted. */
void withdrawals_see(struct withdrawals *all, const struct identity *id, const cJSON *json,
                     const struct allow *allow);

void withdrawals_emit(struct withdrawals *all, const struct outlet *outlet);

/* Forgets the withdrawals without releasing their objects, since another want takes their place. */
void withdrawals_free(struct withdrawals *all);

#endif
