/* Objects that are judged together: the slices of one Service. Any other object is its own only
 * kin. An item has kin for as long as something is wanted of it. */
#ifndef KIN_H
#define KIN_H

#include "item.h"

struct kin {
    UT_hash_handle hh;
    struct item *items; /* linked by next_kin */
    size_t count;
    uint64_t version;    /* never the same after a change to any of them */
    const char *service; /* its name, or NULL if these are not a Service's slices */
    char key[];          /* namespace/service, or the object's key */
};

/* Starts as { 0 }. */
struct kins {
    struct kin *table;
    uint64_t versions;
};

/* Whether the item belongs where it is, given what is now wanted and known of it. */
bool kin_fits(const struct item *item);

void kin_join(struct kins *kins, struct item *item);
void kin_leave(struct kins *kins, struct item *item);
void kin_note_change(struct kins *kins, struct kin *kin);

const struct kin *kin_find(const struct kins *kins, const char *key);

#endif
