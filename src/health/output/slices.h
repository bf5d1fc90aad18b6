/* Writes a Service's backends as EndpointSlices. */
#ifndef HEALTH_OUTPUT_SLICES_H
#define HEALTH_OUTPUT_SLICES_H

#include "health/state/service.h"

/* As it is to be published. Texts are in scratch. */
struct endpoint backend_endpoint(const struct backend *backend);

/* These take effect at the next reconciler_flush, and do nothing where no slices are written. */
void slices_set_template(struct checked_service *service);
void slices_put(struct backend *backend);

/* Drops a backend that has gone, or whose id has changed. Call before any slices_put. */
void slices_drop_if_stale(struct backend *backend);

#endif
