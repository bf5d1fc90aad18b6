/* The records that carry out a registration, each after those that it depends on: the slices, the
 * removal of the selector, the Endpoints, and last the removal of older slices. */
#ifndef COMPUTE_JOBS_SELF_REGISTER_PUBLISH_H
#define COMPUTE_JOBS_SELF_REGISTER_PUBLISH_H

#include "compute/jobs/self_register/claim.h"
#include "compute/jobs/self_register/settings.h"

struct publication {
    const struct registration *registration;
    const struct claim *claim;
    const char *manager;
    const char *slice_names[FAMILY_COUNT]; /* one for each of the registration's addresses */
};

void publish_slice(struct emitter *emitter, const struct publication *publication, size_t index);
void publish_no_selector(struct emitter *emitter, const struct publication *publication,
                         const char *uid);
void publish_endpoints(struct emitter *emitter, const struct publication *publication);
void publish_removal(struct emitter *emitter, const struct publication *publication,
                     const struct identity *slice);

#endif
