/* When each member is probed, and what its results do to its health. */
#include "pool.h"

#include "clock.h"

enum {
    FIRST_PROBES_A_MS = 5, /* so that a start does not flood the targets */
    LOCAL_RETRY_MS = 100,
    LOCAL_PATIENCE = 100, /* retries, before a run that should end gives up */
    COMPLAINT_MS = 60000,
    ONCE_INTERVAL_MS = 1000,
    SLOW_US = 1000000,
};

/* For a place among the probes in flight. Those that may hang wait apart, and cannot take every
 * place, so that one Service's silent targets do not hold up the checks of another's. */
static struct member *prompt_queue, *doubtful_queue;

static struct member **queue_of(const struct member *member)
{
    const enum reason last = member->latest.reason;

    return last == REASON_UNPROBED || last == REASON_TIMEOUT || member->latest.latency_us > SLOW_US
               ? &doubtful_queue
               : &prompt_queue;
}

static void launch(struct member *member)
{
    probe_start(&member->prober, &(struct probe_plan){ .check = &member->pool->check,
                                                       .addr = member->addr,
                                                       .name = member->pod ? NULL : member->name,
                                                       .ports = member_ports(member) });
}

static void leave_queue(struct member *member)
{
    struct member **queue = queue_of(member);

    if (member->waits_for_place)
        DL_DELETE(*queue, member);
    member->waits_for_place = false;
}

void rounds_admit(void)
{
    for (;;) {
        struct member *member = doubtful_queue && !probes_fill(75) ? doubtful_queue : prompt_queue;

        if (!member || probes_fill(100))
            return;
        leave_queue(member);
        launch(member);
    }
}

static void due(struct alarm *alarm)
{
    struct member *member = OWNER_OF(alarm, struct member, next_probe);
    struct member **queue = queue_of(member);

    DL_APPEND(*queue, member);
    member->waits_for_place = true;
    rounds_admit();
}

/* Each member has its own phase in the interval. But heights are comparable only if they are read
 * at the same moment, so a chain's nodes share one. */
static void schedule(struct member *member)
{
    const struct pool *pool = member->pool;
    const int64_t wanted_ms = pool->check.interval_ms;
    const int64_t interval_ms =
        pool->all->once && wanted_ms > ONCE_INTERVAL_MS ? ONCE_INTERVAL_MS : wanted_ms;
    const uint64_t phase = hash_text(pool->check.chain ? 0 : member->id, pool->key);
    const int64_t now_ms = clock_now_ms(), soonest_ms = member->next_probe.due_ms + interval_ms / 2;
    const int64_t from_ms = soonest_ms > now_ms ? soonest_ms : now_ms;

    alarm_set(&member->next_probe,
              from_ms + interval_ms -
                  (from_ms + (int64_t)(phase % (uint64_t)interval_ms)) % interval_ms);
}

static void count(struct member *member, const struct result *result)
{
    struct health *health = &member->candidate.health;
    const struct health before = *health;
    const enum reason reason_before = member->cause.reason;

    member->pool->all->outcomes[result->reason]++;
    *health = health_after(before, result->passed, &member->pool->check);
    if (result->passed == health->up)
        member->cause = *result;
    else if (!before.probed)
        member->cause.reason = result->passed ? REASON_RISING : REASON_FALLING;
    if (!member->settled && health->streak == 0)
        pool_enqueue(member->pool);
    member->settled |= health->streak == 0;
    if (before.up != health->up || before.passing != health->passing ||
        reason_before != member->cause.reason)
        member_touch(member);
}

static void retry(struct member *member, const struct result *result)
{
    static int64_t quiet_until_ms;
    const int64_t now_ms = clock_now_ms();

    member->pool->all->outcomes[REASON_LOCAL]++;
    if (member->pool->all->once && ++member->local_failures > LOCAL_PATIENCE)
        diag_die(EXIT_TEMPORARY, "cannot probe: %s", result->note);
    if (now_ms >= quiet_until_ms) {
        diag_warn("cannot probe: %s; no target is blamed for it", result->note);
        quiet_until_ms = now_ms + COMPLAINT_MS;
    }
    alarm_set(&member->next_probe, now_ms + LOCAL_RETRY_MS);
}

static void done(struct prober *prober, const struct result *result)
{
    struct member *member = OWNER_OF(prober, struct member, prober);

    if (member->pool->check.chain)
        pool_enqueue(member->pool);
    if (result->reason == REASON_LOCAL) {
        retry(member, result);
        return;
    }
    member->local_failures = 0;
    member->latest = *result;
    /* Archway judges a round as a whole: if all fail together, all stay. */
    member->awaits_reference = result->has_height || member->pool->check.archway;
    if (!member->awaits_reference)
        count(member, result);
    if (!member->pool->all->single_round)
        schedule(member);
}

/* A node that failed last time is not waited for, so that a dead one delays nobody. */
static bool is_awaited(const struct member *member)
{
    if (member->latest.reason == REASON_UNPROBED)
        return member->prober.done != NULL;
    return member->latest.passed &&
           (member->prober.running || member->waits_for_place ||
            (member->next_probe.place && member->next_probe.due_ms <= clock_now_ms()));
}

void rounds_compare_heights(struct pool *pool)
{
    int64_t *heights = scratch_array(HASH_COUNT(pool->members), sizeof *heights), reference;
    size_t known = 0, fresh = 0;
    struct member *member;

    for (member = pool->members; member; member = member->hh.next) {
        if (!member->awaits_reference && is_awaited(member))
            return;
        if (member->latest.has_height)
            heights[known++] = member->latest.height;
        fresh += member->awaits_reference;
    }
    if (fresh == 0)
        return;
    reference = known ? policy_reference(&pool->check, heights, known) : 0;
    for (member = pool->members; member; member = member->hh.next) {
        struct result result = member->latest;

        if (!member->awaits_reference)
            continue;
        member->awaits_reference = false;
        result.reference = reference;
        if (result.has_height && policy_lags(&pool->check, result.height, reference)) {
            result.reason = REASON_LAG;
            result.passed = false;
        }
        count(member, &result);
    }
}

int64_t rounds_start(struct member *member)
{
    static int64_t next_slot; /* in probes since the clock began */
    const int64_t now_slot = clock_now_ms() * FIRST_PROBES_A_MS;

    next_slot = (next_slot > now_slot ? next_slot : now_slot) + 1;
    member->prober.done = done;
    member->next_probe.ring = due;
    alarm_set(&member->next_probe, next_slot / FIRST_PROBES_A_MS);
    return member->next_probe.due_ms;
}

void rounds_stop(struct member *member)
{
    probe_cancel(&member->prober);
    alarm_clear(&member->next_probe);
    leave_queue(member);
    member->awaits_reference = false;
    member->prober.done = NULL;
}

void rounds_retime(struct member *member)
{
    if (!member->next_probe.place || member->latest.reason == REASON_UNPROBED)
        return;
    alarm_clear(&member->next_probe);
    member->next_probe.due_ms = 0;
    schedule(member);
}
