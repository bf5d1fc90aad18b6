/* --allow holds even for objects to which no decision is written, as when their Service cannot be
 * checked, or waits for its first results. They stay as they are, except that the endpoints which
 * it forbids are taken out. So are those that share-with forbids, if the Service has a bad setting.
 * A borrowed endpoint is recognised only by the namespace in its targetRef, so borrowed addresses
 * and Nodes stay. */
#ifndef HEALTH_EMIT_WITHDRAWALS_H
#define HEALTH_EMIT_WITHDRAWALS_H

#include "health/emit/outlet.h"
#include "health/sources/group.h"

/* Starts as { 0 }. */
struct withdrawals {
    struct withdrawal *list;
    /* As from list_words: the namespaces whose pods may stay. NULL for a Service that is checked,
     * since its old pods may be those of a lender that an edit has replaced. */
    char *shared_by;
};

/* Reads a live slice or Endpoints object of ours. The JSON is NULL if the object has been
 * deleted, or is no longer ours. */
void withdrawals_see(struct withdrawals *all, const struct identity *id, const cJSON *json,
                     const struct group *targets, const struct allow *allow);

void withdrawals_emit(struct withdrawals *all, const struct outlet *outlet);

/* Ends every withdrawal, and tells k8s-apply to leave its object alone. */
void withdrawals_release(struct withdrawals *all, const struct outlet *outlet);

/* Ends the withdrawals from objects of that kind, whose wants a decision has just replaced. */
void withdrawals_forget(struct withdrawals *all, enum kind kind);

void withdrawals_free(struct withdrawals *all);

#endif
