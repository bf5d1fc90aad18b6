/* The endpoints of the "lenders": the Services that service: items name. A lender's slices are read
 * once, however many Services borrow from it, and the borrowers are told only of the addresses that
 * change. */
#ifndef COMPUTE_JOBS_TARGETS_LENDERS_H
#define COMPUTE_JOBS_TARGETS_LENDERS_H

#include "k8s/connections.h"
#include "targets/directory.h"

struct lent_endpoint {
    const struct lent_slice *slice;
    struct packed_endpoint *packed; /* without its hints */
    const char *address;
    uint64_t hash;           /* of the endpoint, its ports and its enum connections */
    const char *connections; /* a connections_name, or NULL if the endpoint's conditions imply it */
    bool ready;
};

struct lent_slice {
    UT_hash_handle hh;
    char *key;
    struct lender *lender;
    struct lent_slice *prev, *next;
    enum family family;
    struct ports ports;
    uint64_t ports_hash;
    size_t count;
    struct lent_endpoint endpoints[];
};

struct lender {
    UT_hash_handle hh;
    struct lent_slice *slices;
    struct hashset by_address;
    struct loan *loans;
    char key[];
};

/* The endpoints that one version of a slice has, and that its previous or next version lacks. */
struct slice_difference {
    const struct lent_slice *slice;
    const char **addresses;
    size_t count;
    bool is_reshaped; /* the other version has other ports, or no endpoints */
};

/* The subscription of one service: item to its lender, to embed in its owner. Starts as { 0 } with
 * the callback set. */
struct loan {
    /* It must not begin or end a loan. */
    void (*changed)(struct loan *loan, const struct slice_difference *difference);
    struct lender *lender;
    struct loan *prev, *next;
};

/* Starts as { 0 }, and holds nothing while there is no loan. */
struct lender_index {
    struct lender *by_key;
    struct lent_slice *slices;
};

void loan_begin(struct lender_index *lenders, struct loan *loan, const struct directory *directory,
                const char *key);
void loan_end(struct lender_index *lenders, struct loan *loan);

/* Call with every slice. Those of other Services are ignored. */
void lenders_update(struct lender_index *lenders, const struct change *change);

/* The lender's next endpoint with this address, or NULL. The cursor starts at 0. */
const struct lent_endpoint *lender_find(const struct lender *lender, const char *address,
                                        size_t *cursor);

#endif
