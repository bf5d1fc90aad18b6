#include "compute/jobs/slices/zones.h"

#include <math.h>

/* The most load that hints may put on an endpoint, as a multiple of an even share. */
static const double overload = 1.2;

void zones_clear(struct zones *zones)
{
    for (size_t i = 0; i < zones->count; i++)
        free(zones->items[i].name);
    free(zones->items);
    free(zones->problem);
    *zones = (struct zones){ 0 };
}

static void add_node(struct zones *zones, const struct node *node)
{
    size_t i = 0;

    while (i < zones->count && strcmp(zones->items[i].name, node->zone) != 0)
        i++;
    if (i == zones->count) {
        zones->items = xreallocarray(zones->items, ++zones->count, sizeof *zones->items);
        zones->items[i] = (struct zone_share){ xstrdup(node->zone), 0 };
    }
    zones->items[i].millicores += node->millicores;
    zones->millicores += node->millicores;
}

static int by_name(const void *left, const void *right)
{
    const struct zone_share *a = left, *b = right;

    return strcmp(a->name, b->name);
}

void zones_measure(struct zones *zones, const struct cluster *cluster)
{
    zones_clear(zones);
    for (const struct node *node = cluster->nodes; node && !zones->problem; node = node->hh.next) {
        if (node->takes_traffic && node->zone && node->millicores > 0)
            add_node(zones, node);
        else if (node->takes_traffic)
            zones->problem = xstrdup(scratch_printf("Node %s has no %s", node->name,
                                                    node->zone ? "allocatable CPU" : "zone"));
    }
    if (!zones->problem && zones->count < 2)
        zones->problem = xstrdup("the ready worker Nodes are in fewer than two zones");
    zones->hash = hash_text(0, zones->problem);
    if (zones->problem)
        return;
    qsort(zones->items, zones->count, sizeof *zones->items, by_name);
    for (size_t i = 0; i < zones->count; i++)
        zones->hash = hash_number(hash_text(zones->hash, zones->items[i].name),
                                  (uint64_t)zones->items[i].millicores);
}

struct zone_quota *quota_of(struct zone_quotas quotas, uint64_t zone_hash)
{
    for (size_t i = 0; i < quotas.count; i++)
        if (quotas.items[i].zone_hash == zone_hash)
            return &quotas.items[i];
    return NULL;
}

static struct zone_quota *quota_for(struct zone_quotas *quotas, const char *zone)
{
    const uint64_t hash = hash_text(0, zone);
    struct zone_quota *quota = quota_of(*quotas, hash);

    if (!quota) {
        quota = &quotas->items[quotas->count++];
        *quota = (struct zone_quota){ .zone = zone, .zone_hash = hash };
    }
    return quota;
}

/* Sets each zone's upper limit, and its surplus of endpoints over its target. The floating-point
 * operations are those of Kubernetes' controller, in the same order, because rounding decides some
 * cases. */
static bool set_targets(const struct zones *zones, size_t ready, struct zone_quota *quotas,
                        double *surplus)
{
    size_t needed = 0;

    for (size_t i = 0; i < zones->count; i++) {
        const double share = (double)zones->items[i].millicores / (double)zones->millicores;
        const double fair = share * (double)ready;
        const double least = ceil(fair * (1 / overload));

        surplus[i] = (double)quotas[i].located - fmax(fair, least);
        quotas[i].most = (size_t)least;
        needed += (size_t)least;
    }
    if (needed > ready)
        return false;
    for (size_t i = 0; i < zones->count; i++)
        quotas[i].most += ready - needed;
    return true;
}

/* Moves one endpoint from the largest surplus to the largest shortfall, if that is a gain. */
static bool move_one(struct zone_quota *quotas, double *surplus, size_t count)
{
    size_t giver = 0, taker = 0;

    for (size_t i = 1; i < count; i++) {
        giver = surplus[i] > surplus[giver] ? i : giver;
        taker = surplus[i] < surplus[taker] ? i : taker;
    }
    if (fmin(surplus[giver], -surplus[taker]) < 0.5 || fmax(surplus[giver], -surplus[taker]) < 1)
        return false;
    surplus[giver]--;
    surplus[taker]++;
    quotas[giver].due--;
    quotas[taker].due++;
    return true;
}

bool zones_allot(const struct zones *zones, const char *const *located, size_t count,
                 struct zone_quotas *quotas, struct error *err)
{
    double *surplus = scratch_array(zones->count, sizeof *surplus);

    if (zones->problem)
        return error_set(err, "%s", zones->problem);
    *quotas =
        (struct zone_quotas){ scratch_array(zones->count + count, sizeof(struct zone_quota)), 0 };
    for (size_t i = 0; i < zones->count; i++)
        quota_for(quotas, zones->items[i].name);
    for (size_t i = 0; i < count; i++) {
        struct zone_quota *quota;

        if (!located[i])
            return error_set(err, "a ready endpoint has no zone");
        quota = quota_for(quotas, located[i]);
        quota->due = ++quota->located;
    }
    if (count < zones->count || !set_targets(zones, count, quotas->items, surplus))
        return error_set(err, "too few endpoints are ready to spare every zone an overload");
    while (move_one(quotas->items, surplus, zones->count))
        continue;
    return true;
}
