/* Decides which of a Service's backends are ready. A flush calls these in order. */
#ifndef HEALTH_STATE_READINESS_H
#define HEALTH_STATE_READINESS_H

#include "health/state/service.h"

/* Brings the backends up to date with the targets, and asks for the probes of new ones. */
void readiness_prepare(struct checked_service *service);

/* Whether published targets would be withdrawn only because there is no --allow at all. */
bool readiness_lacks_allow(const struct checked_service *service);

/* Whether nothing is to be written yet, because first results are awaited. */
bool readiness_must_wait(struct checked_service *service);

/* Applies the policies. Returns the backends that it looked at, in scratch. Those whose endpoint
 * may have changed are marked dirty, and the caller clears the mark. */
struct backend_list readiness_decide(struct checked_service *service);

#endif
