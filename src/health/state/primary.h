/* Whose claim to be the primary is believed: by PostgreSQL's timelines, and by the votes of
 *  * Redis Sentinels. */
#ifndef HEALTH_STATE_PRIMARY_H
#define HEALTH_STATE_PRIMARY_H

#include "health/state/service.h"

static inline bool backend_claims_role(const struct backend *backend)
{
    return backend->claim && backend->claim->latest.passed;
}

/* Brings the remembered timeline up to date with what is published and with the claims. */
void primary_remember(struct checked_service *service);

/* What the Sentinels say. */
struct ballot {
    const char *master;          /* that a majority names, or NULL */
    bool is_open;                /* those that have yet to answer could make a majority */
    const struct backend *fault; /* likewise, one that we cannot ask through our own fault */
};

struct ballot primary_ballot(const struct checked_service *service);

/* The backend's latest claim, turned into a failure if it is not believed. The reason is
 * REASON_UNPROBED while that cannot be told. */
struct result primary_judge(const struct backend *backend, const struct ballot *ballot);

/* Whether another backend has become the primary since this one last passed. */
bool primary_is_superseded(const struct backend *backend);

#endif
