/* How many addresses a Service's listed items may come to, and what they cost. Only ep-health
 * learns what a host name resolves to, so a name is charged for what it might. */
#ifndef COMPUTE_JOBS_TARGETS_LISTED_H
#define COMPUTE_JOBS_TARGETS_LISTED_H

#include "compute/jobs/targets/budget.h"
#include "targets/annotations.h"

struct listed_items {
    size_t addresses; /* that are written as such */
    size_t usual;     /* what the items come to if no name has unusually many addresses */
    size_t possible;  /* what they could come to */
    size_t most;      /* the same, within the limit on targets times ports */

    struct cost of_items, of_address;
    struct cost
        of_port;  /* a slice for one more first port, and perhaps the host of an SRV record */
    size_t ports; /* how many addresses may each bring one */
};

/* Of the targets and backups. */
struct listed_items listed_targets(const struct request *request, const struct tariff *tariff,
                                   struct port_size ports);

/* All that the listed Sentinels could cost, since leaving one out would change the majority. */
struct cost listed_sentinels_cost(const struct request *request, const struct tariff *tariff);

/* How many addresses to ask for. Names get room to double what they have published. */
size_t listed_needs(const struct listed_items *items, size_t published);

/* What one more address costs, after this many. */
struct cost listed_next_cost(const struct listed_items *items, size_t granted);

#endif
