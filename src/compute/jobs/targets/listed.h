/* How many addresses a Service's listed items may expand to, and what those cost. Only ep-health
 * resolves host names, so a name is charged for the addresses that it might have. */
#ifndef COMPUTE_JOBS_TARGETS_LISTED_H
#define COMPUTE_JOBS_TARGETS_LISTED_H

#include "compute/jobs/targets/budget.h"
#include "targets/annotations.h"

struct listed_items {
    size_t addresses; /* items that are IP addresses */
    size_t usual;     /* the total of addresses, if no name has unusually many */
    size_t possible;  /* the largest possible total */
    size_t most;      /* the same, within the limit on targets times ports */

    struct cost of_items, of_address;
    /* The cost of a slice for one more first port, and perhaps of the host of an SRV record. */
    struct cost of_port;
    size_t ports; /* how many of the addresses may each incur of_port */
};

/* Counts and prices the targets and the backups. */
struct listed_items listed_targets(const struct request *request, const struct tariff *tariff,
                                   struct port_size ports);

/* The most that the listed Sentinels could cost. They are paid for in full, since leaving one out
 * would change the majority. */
struct cost listed_sentinels_cost(const struct request *request, const struct tariff *tariff);

/* How many addresses to ask for. Names get room to double what they have published. */
size_t listed_needs(const struct listed_items *items, size_t published);

/* The cost of one more address, when "granted" have been paid for. */
struct cost listed_next_cost(const struct listed_items *items, size_t granted);

#endif
