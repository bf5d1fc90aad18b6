/* The live objects of checked Services: our slices, and any Endpoints object that a Service could
 * ask us to take over. They are handed to ep-health in CHECK records, so that it need not parse the
 * records that it only passes on. */
#ifndef COMPUTE_JOBS_TARGETS_LIVE_OBJECTS_H
#define COMPUTE_JOBS_TARGETS_LIVE_OBJECTS_H

#include "base/workqueue.h"
#include "compute/job.h"
#include "compute/jobs/targets/budget.h"

/* Starts as { 0 } with the first three set. */
struct live_objects {
    const struct job_context *context;
    bool only_endpoints; /* the cosmos preset writes no slices, and marks nothing as its own */
    bool (*has_opted_in)(struct live_objects *objects, const char *service_key);

    struct live_object *slices, *endpoints;
    struct service_slices *by_service;
    struct work_queue queue;
};

/* The key of the Service that a slice or an Endpoints object stands for. */
const char *service_key_of(const struct identity *id, const cJSON *metadata);

/* Whether this slice or Endpoints object is not ours, and no version of it has been passed on. */
bool live_objects_can_omit(const struct live_objects *objects, const struct identity *id,
                           const cJSON *metadata);

void live_objects_update(struct live_objects *objects, const struct change *change);

/* Call when the Service opts in or out, since that decides whether ep-health needs its Endpoints
 * object. */
void live_objects_review(struct live_objects *objects, const char *service_key);

/* Makes the next flush hand all of the Service's objects to ep-health again. */
void live_objects_repeat(struct live_objects *objects, const char *service_key);

void live_objects_flush(struct live_objects *objects);
void live_objects_free(struct live_objects *objects);

bool live_objects_exist(const struct live_objects *objects, const char *service_key);

/* How much is published for one Service. */
struct published_size {
    size_t objects, endpoints;
    size_t listed; /* the endpoints that stand for no pod or Node */
};

struct published_size live_objects_measure(struct live_objects *objects, const char *service_key);

/* What the budget charges for the Service's published endpoints. */
size_t live_objects_cost(struct live_objects *objects, const char *service_key,
                         const struct tariff *tariff);

/* The published addresses of one Service, each with its first port. In scratch. */
struct address_set {
    struct live_address *items;
    size_t count;
};

struct address_set live_objects_addresses(struct live_objects *objects, const char *service_key);

/* Takes this address from the set, and returns whether it was there. A port of 0 matches any. Each
 * is found only once, since several sources may name an endpoint that is published once. */
bool address_set_take(struct address_set set, const char *address, int32_t port);

#endif
