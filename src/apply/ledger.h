/* Every object that is wanted or might be. Records gather in an open change, and take effect
 * together at its COMMIT. Memory follows the number of objects, since only the newest counts. */
#ifndef LEDGER_H
#define LEDGER_H

#include "item.h"

/* Starts as { 0 } with the callback set. */
struct ledger {
    /* An item may need a write, or be fit to forget. The callback must forget no item itself. */
    void (*touched)(struct item *item, bool want_changed);

    struct item *items;
    struct item *staged, *last_staged;
    size_t only_read_count; /* items of the kinds that are kept only while wanted, such as Pods */
    char *resources;        /* from START, as JSON */
    bool started, once, dump;
    bool whole;    /* no listing is under way */
    bool listed;   /* the first one is complete */
    bool relisted; /* since the last commit */
    bool has_staged_want;
};

/* Takes in any record. Fails on one that is malformed. */
bool ledger_take(struct ledger *ledger, const struct record *record, struct error *err);

struct item *ledger_find(const struct ledger *ledger, const struct identity *id);

/* Frees the item if nothing is wanted of it and nothing known of it is worth keeping. */
void ledger_tidy(struct ledger *ledger, struct item *item);

/* Gives up every want, but has ephemeral objects withdrawn if asked. Reports whether any will be.
 */
bool ledger_wind_down(struct ledger *ledger, bool withdraw);

void ledger_free(struct ledger *ledger);

#endif
