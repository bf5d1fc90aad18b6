#include "health/decide/closing.h"

/* The backends that are ready and passing, and so can take over from one that is not. */
struct successors {
    bool any;
    bool exclusive; /* one is ready only because another is not, as a new primary or a backup is */
};

static struct successors successors_in(const struct check *settings, const struct observations *all,
                                       const struct choice *choices)
{
    struct successors found = { 0 };

    for (size_t i = 0; i < all->count; i++) {
        if (!choices[i].ready || !all->items[i].seen->passing)
            continue;
        found.any = true;
        found.exclusive |=
            settings->role == ROLE_PRIMARY || settings->max_ready > 0 || all->items[i].backup;
    }
    return found;
}

/* For a backend that is not probed, the only evidence is what its pod, Node or Service says. */
static bool has_said_no(const struct observed_backend *one)
{
    return one->seen->latest == REASON_UNCHECKED ? one->source_connections == CONNECTIONS_CLOSE
                                                 : observed_said_no(one);
}

/* A connection is closed when its backend has said no or is barred, or when another backend is
 * ready in its place. It is never closed because its backend is drained, or is silent or full with
 * no successor. A full server still serves the clients that it has, so the other servers of a pool
 * do not count as its successors. */
static enum connections connections_of(const struct check *settings,
                                       const struct observed_backend *one,
                                       const struct choice *choice, struct successors successors)
{
    const bool is_full = reason_evidence(one->seen->latest) == EVIDENCE_FULL;
    const bool was_closed = one->connections == CONNECTIONS_CLOSE;

    if (choice->ready || (one->terminating && settings->role != ROLE_PRIMARY))
        return CONNECTIONS_KEEP;
    if (has_said_no(one))
        return CONNECTIONS_CLOSE;
    if ((one->drained || one->source_connections == CONNECTIONS_DRAINED) &&
        (one->seen->up || !was_closed))
        return CONNECTIONS_DRAINED;
    if (was_closed || choice->bar != BAR_NONE)
        return CONNECTIONS_CLOSE;
    if (!one->was_ready && (one->seen->latest == REASON_UNPROBED || !observed_is_current(one)))
        return one->connections;
    return (is_full ? successors.exclusive : successors.any) ? CONNECTIONS_CLOSE : CONNECTIONS_KEEP;
}

void closing_decide(const struct check *settings, const struct observations *all,
                    struct choice *choices)
{
    const struct successors successors = successors_in(settings, all, choices);

    for (size_t i = 0; i < all->count; i++)
        choices[i].connections = connections_of(settings, &all->items[i], &choices[i], successors);
}
