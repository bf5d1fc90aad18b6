/* A Service's table of backends. A backend is one address with one port, pod or Node: when any of
 * those changes it is another backend, and inherits nothing. */
#ifndef HEALTH_STATE_BACKENDS_H
#define HEALTH_STATE_BACKENDS_H

#include "health/state/service.h"

static inline struct ports backend_ports(const struct backend *backend)
{
    return (struct ports){ backend->ports->items, backend->ports->count };
}

/* Whether it is published at all, ready or not. */
static inline bool backend_is_listed(const struct backend *backend)
{
    return backend->refusal == REASON_OK && backend->candidate.health.known;
}

/* Whether its health has any say: it is allowed, and Kubernetes does not call it not ready. */
static inline bool backend_may_serve(const struct backend *backend)
{
    return backend->refusal == REASON_OK && !backend->drained &&
           (!backend->origin || backend->origin->ready);
}

bool backend_is_probed(const struct backend *backend);

/* ADDRESS, or ADDRESS:PORT if it has a port of its own. In scratch. */
const char *backend_place(const struct backend *backend);

/* Whether the words, as from list_words, give its address or one of its names. */
bool backend_is_named_in(const struct backend *backend, const char *words);

/* The order of a Service's list: targets, pods, Nodes, backups. An item has many addresses. */
enum rank_group { RANK_TARGETS, RANK_PODS, RANK_NODES, RANK_BACKUPS };

static inline uint64_t backend_rank(enum rank_group group, size_t item, size_t address)
{
    return (uint64_t)group << 48 | (uint64_t)item << 24 | address;
}

struct backend *backend_find(const struct checked_service *service, uint64_t id);
struct backend *backend_add(struct checked_service *service, uint64_t id, const struct ip *addr);
void backend_remove(struct backend *backend);

/* To state all the listed backends anew, or all the others: mark them, set the ports of each that
 * stays, and sweep. */
void backends_mark(struct checked_service *service, bool with_origin);
void backend_set_ports(struct backend *backend, struct ports ports);
void backends_sweep(struct checked_service *service);

/* Has the next flush look at it. */
void backend_touch(struct backend *backend);

/* Copies the result, and its note. */
void backend_set_cause(struct backend *backend, const struct result *result);

/* Its check has changed. As after a restart, what is published stands, and nothing else is known.
 */
void backend_restart(struct backend *backend);

/* Its interval or timeout has changed: it is asked for anew, and keeps its health. */
void backend_renew_request(struct backend *backend);

void backend_free(struct backend *backend); /* once it has gone */

void backends_remove_all(struct checked_service *service);

/* Into the order of the Service's list. */
void backends_sort(struct checked_service *service);

#endif
