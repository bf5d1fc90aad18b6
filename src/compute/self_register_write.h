/* The records that carry out a registration, each after those that it depends on: the slices, the
 * removal of the selector, the Endpoints, and last the removal of older slices. */
#ifndef SELF_REGISTER_WRITE_H
#define SELF_REGISTER_WRITE_H

#include "self_register_claim.h"
#include "self_register_settings.h"

struct publication {
    const struct registration *registration;
    const struct claim *claim;
    const char *manager;
    const char *slice_names[FAMILY_COUNT]; /* one for each of the registration's addresses */
};

void publish_slice(struct sink *sink, const struct publication *publication, size_t index);
void publish_no_selector(struct sink *sink, const struct publication *publication, const char *uid);
void publish_endpoints(struct sink *sink, const struct publication *publication);
void publish_removal(struct sink *sink, const struct publication *publication,
                     const struct identity *slice);

#endif
