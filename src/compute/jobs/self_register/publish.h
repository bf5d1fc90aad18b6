/* Emits the records of a registration. Each waits for the ones before it, in this order: the
 * slices, the removal of the selector, the Endpoints, and the removal of older slices. */
#ifndef COMPUTE_JOBS_SELF_REGISTER_PUBLISH_H
#define COMPUTE_JOBS_SELF_REGISTER_PUBLISH_H

#include "compute/jobs/self_register/claim.h"
#include "compute/jobs/self_register/settings.h"

struct registered_objects {
    const struct registration *registration;
    const struct pod_claim *claim;
    const char *manager;
    const char *slice_names[FAMILY_COUNT]; /* one for each of the registration's addresses */
};

void publish_slice(struct emitter *emitter, const struct registered_objects *publication,
                   size_t index);
void publish_no_selector(struct emitter *emitter, const struct registered_objects *publication,
                         const char *uid);
void publish_endpoints(struct emitter *emitter, const struct registered_objects *publication);
void publish_removal(struct emitter *emitter, const struct registered_objects *publication,
                     const struct identity *slice);

#endif
