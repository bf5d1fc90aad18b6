/* The arithmetic of topology Auto hints: how many ready endpoints each zone should get. */
#ifndef COMPUTE_JOBS_SLICES_ZONES_H
#define COMPUTE_JOBS_SLICES_ZONES_H

#include "cluster/cluster.h"

struct zone_share {
    char *name;
    int64_t millicores;
};

/* The zones' shares of the cluster's CPU. Starts as { 0 }. */
struct zones {
    struct zone_share *items; /* by name */
    size_t count;
    int64_t millicores;
    char *problem; /* why there are no shares, or NULL */
    uint64_t hash; /* of all of the above */
};

/* Looks at every Node. */
void zones_measure(struct zones *zones, const struct cluster *cluster);
void zones_clear(struct zones *zones);

struct zone_quota {
    const char *zone;
    uint64_t zone_hash;
    size_t located; /* ready endpoints that are in the zone */
    size_t due;     /* endpoints that should be hinted to the zone */
    size_t most;    /* the most that Kubernetes' controller would leave hinted to the zone */
};

/* In scratch: the zones with a share, in their order, and then any others that hold endpoints. */
struct zone_quotas {
    struct zone_quota *items;
    size_t count;
};

/* Takes the zone of each ready endpoint, NULL for none. Fails, saying why, if upstream would give
 * no hints. */
bool zones_allot(const struct zones *zones, const char *const *located, size_t count,
                 struct zone_quotas *quotas, struct error *err);

/* NULL if no quota has this hash_text(0, zone). */
struct zone_quota *quota_of(struct zone_quotas quotas, uint64_t zone_hash);

#endif
