/* What the results of probes do to each backend's health. */
#ifndef HEALTH_STATE_PROBE_RESULTS_H
#define HEALTH_STATE_PROBE_RESULTS_H

#include "health/state/service.h"

void backend_add_result(struct backend *backend, const struct probe_report *report);

/* A probe has been asked for out of turn, so the heights of others must wait for it. */
void backend_expect_result(struct backend *backend);

/* Judges the heights of a round by their lag, once the round is complete. */
void service_compare_heights(struct checked_service *service);

/* Under role primary: counts the claims that are believed as passes, and the rest as failures. */
void service_judge_claims(struct checked_service *service);

#endif
