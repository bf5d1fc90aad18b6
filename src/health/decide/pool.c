#include "health/decide/pool.h"

struct pool {
    const struct check *settings;
    const struct observed_backend *items;
    struct choice *choices;
    size_t count;
    bool is_first_round;
};

/* Step 1. A backend that is ready stays ready until it is unhealthy. Any other becomes ready when
 * it is healthy and its newest probe has passed. Under backups and max-ready, that waits for the
 * first round, so that the choice does not depend on who answers first. */
static void follow_health(const struct pool *pool)
{
    for (size_t i = 0; i < pool->count; i++) {
        const struct observed_backend *one = &pool->items[i];
        const bool must_wait =
            pool->is_first_round && (one->backup || pool->settings->max_ready > 0);
        struct choice *choice = &pool->choices[i];

        if (!one->eligible)
            continue;
        if (one->was_ready)
            choice->ready = one->seen->up || one->seen->passing || !observed_is_current(one);
        else
            choice->ready = one->seen->up && observation_passes(one->seen) &&
                            observed_is_current(one) && !must_wait;
        if (one->seen->up && !choice->ready)
            choice->rule = REASON_WAITING;
    }
}

/* A server that is known to have the wrong role or old data must get no traffic. Its no is
 * overruled only by a newer decision in which it is ready. */
static bool may_be_kept(const struct pool *pool, const struct observed_backend *one)
{
    const bool is_behind = reason_evidence(one->seen->cause.reason) == EVIDENCE_BEHIND;
    const bool said_no = one->was_ready ? observed_said_no(one) : one->seen->said_no;

    return one->eligible && !is_behind && !(pool->settings->role != ROLE_NONE && said_no);
}

/* Step 2: all-down. While no backend that could be ready passes, the fault may be endpipe's own, so
 * the ready ones stay. That applies even before all are unhealthy: otherwise targets that die
 * together would be dropped one by one, and only the last would be kept. Returns whether this step
 * applies. */
static bool keep_while_all_fail(const struct pool *pool)
{
    bool opens = pool->settings->all_down == ALL_DOWN_ALL && !pool->is_first_round;

    if (pool->settings->all_down == ALL_DOWN_EMPTY)
        return false;
    for (size_t i = 0; i < pool->count; i++) {
        if (pool->choices[i].ready && pool->items[i].seen->passing)
            return false;
        opens &= !(pool->items[i].eligible && pool->items[i].seen->up);
    }
    for (size_t i = 0; i < pool->count; i++) {
        const struct observed_backend *one = &pool->items[i];

        if (!pool->choices[i].ready && may_be_kept(pool, one) &&
            (one->was_ready || (opens && one->seen->probed)))
            pool->choices[i] = (struct choice){ .ready = true, .rule = REASON_ALL_DOWN };
    }
    return true;
}

static void withhold(const struct pool *pool, size_t i, enum reason rule)
{
    pool->choices[i] = (struct choice){ .rule = pool->items[i].seen->up ? rule : REASON_OK };
}

/* Step 3: backups are ready only while no main target is. */
static void prefer_main_targets(const struct pool *pool)
{
    bool has_main = false;

    for (size_t i = 0; i < pool->count; i++)
        has_main |= pool->choices[i].ready && !pool->items[i].backup;
    for (size_t i = 0; i < pool->count && has_main && !pool->is_first_round; i++)
        if (pool->items[i].backup && pool->items[i].eligible)
            withhold(pool, i, REASON_BACKUP);
}

/* The addresses of one server are adjacent in the list. Returns the index after the last of
 * them. */
static size_t end_of_server(const struct pool *pool, size_t first)
{
    const uint64_t server = pool->items[first].server;
    size_t end = first + 1;

    while (end < pool->count && server && pool->items[end].server == server)
        end++;
    return end;
}

/* Step 4: max-ready. The servers that are ready keep their slots, and free slots are given out in
 * the order of the list. */
static void limit_ready(const struct pool *pool)
{
    int64_t slots = pool->settings->max_ready;

    for (int turn_of_ready = 1; turn_of_ready >= 0; turn_of_ready--) {
        for (size_t first = 0, end; first < pool->count; first = end) {
            bool ready = false, was_ready = false;

            end = end_of_server(pool, first);
            for (size_t i = first; i < end; i++) {
                ready |= pool->choices[i].ready;
                was_ready |= pool->items[i].was_ready;
            }
            if (!ready || was_ready != turn_of_ready || slots-- > 0)
                continue;
            for (size_t i = first; i < end; i++)
                withhold(pool, i, REASON_MAX_READY);
        }
    }
}

/* Step 5. When no endpoint is ready, kube-proxy falls back to terminating pods that still serve. A
 * pod that a policy kept out must not get traffic that way. max-ready limits these pods too, and
 * prefers those that were ready until now. */
static void choose_last_resorts(const struct pool *pool)
{
    const int64_t max_ready = pool->settings->max_ready;
    int64_t slots = max_ready > 0 ? max_ready : INT64_MAX;
    uint64_t last_server = 0;

    for (size_t i = 0; i < pool->count; i++)
        pool->choices[i].serving = pool->choices[i].ready;
    for (int turn_of_ready = 1; turn_of_ready >= 0; turn_of_ready--) {
        for (size_t i = 0; i < pool->count; i++) {
            const struct observed_backend *one = &pool->items[i];

            if (!one->serves_while_terminating || one->was_ready != turn_of_ready ||
                !one->seen->up || one->drained ||
                (!one->was_serving && (max_ready > 0 || one->backup)))
                continue;
            if (one->server != last_server && slots-- <= 0)
                continue;
            pool->choices[i].serving = true;
            last_server = one->server;
        }
    }
}

void pool_decide(const struct check *settings, const struct observations *all, bool is_first_round,
                 struct choice *choices)
{
    const struct pool pool = { settings, all->items, choices, all->count, is_first_round };

    follow_health(&pool);
    if (!keep_while_all_fail(&pool))
        prefer_main_targets(&pool);
    if (settings->max_ready > 0 && !is_first_round)
        limit_ready(&pool);
    choose_last_resorts(&pool);
}
