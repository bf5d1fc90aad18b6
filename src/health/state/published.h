/* What is published: a summary of the live slices and Endpoints of checked Services. */
#ifndef HEALTH_STATE_PUBLISHED_H
#define HEALTH_STATE_PUBLISHED_H

#include "health/state/service.h"

/* From a CHECK record that hands on a live object, or says that it has gone. */
void published_update(struct services *all, struct span object, bool gone);
void published_forget_all(struct services *all);

struct published_state {
    bool listed, ready, serving;
};

struct published_state published_endpoint(const struct backend *backend);
bool published_has_slices(const struct checked_service *service);

/* The value of ANNOTATION_RESOLVED, or NULL. */
const char *published_answers(const struct checked_service *service);

/* From ANNOTATION_PRIMARY. */
struct timeline published_timeline(const struct checked_service *service);

/* The Service's live Endpoints object. */
struct published_legacy {
    bool exists, ours, has_job, enabled;
    const char *uid;
};

struct published_legacy published_legacy(const struct checked_service *service);

#endif
