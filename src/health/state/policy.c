#include "health/state/policy.h"

#include "base/mem.h"

enum {
    FLAP_PENALTY = 20,
    FLAPPING_ABOVE = 80, /* five failures within twenty probes */
    MAX_PENALTY = 120,
    FLAPPING_RISE = 20,       /* passes, */
    FLAPPING_RISE_MS = 30000, /* or as many as take this long */
};

bool health_is_flapping(struct health health)
{
    return health.penalty > FLAPPING_ABOVE;
}

static int64_t rise_of(struct health health, const struct check *check)
{
    const int64_t fitting = check->interval_ms > FLAPPING_RISE_MS / FLAPPING_RISE
                                ? FLAPPING_RISE_MS / check->interval_ms
                                : FLAPPING_RISE;

    return health_is_flapping(health) && fitting > check->rise ? fitting : check->rise;
}

/* While it flaps and is held down, a pass earns nothing back: it must complete its rise. */
static uint8_t penalty_after(struct health health, bool passed)
{
    if (health.passing && !passed)
        return health.penalty + FLAP_PENALTY > MAX_PENALTY ? MAX_PENALTY
                                                           : health.penalty + FLAP_PENALTY;
    return health.penalty -
           (health.penalty > 0 && !(passed && !health.up && health_is_flapping(health)));
}

struct health health_after(struct health health, bool passed, const struct check *check)
{
    const struct health settled = { .known = true,
                                    .up = passed,
                                    .probed = true,
                                    .passing = passed,
                                    .penalty = penalty_after(health, passed) };

    if (!health.known || passed == health.up ||
        ++health.streak >= (passed ? rise_of(health, check) : check->fall))
        return settled;
    health.probed = true;
    health.passing = passed;
    health.penalty = settled.penalty;
    return health;
}

struct health health_after_denial(struct health health, const struct check *check)
{
    health.up = false;
    return health_after(health, false, check);
}

struct tally {
    bool waiting; /* for the first round of probes */
    bool any_up, main_up;
    bool any_good; /* something can be ready, and its latest probe agrees */
};

static bool must_wait(const struct check *check, const struct tally *tally,
                      const struct candidate *candidate)
{
    return tally->waiting && (candidate->backup || check->max_ready > 0);
}

static struct tally count_up(const struct check *check, struct candidates all)
{
    struct tally tally = { .waiting = all.incomplete };

    for (size_t i = 0; i < all.count; i++)
        tally.waiting |=
            all.items[i]->eligible && !all.items[i]->health.probed && !all.items[i]->excused;
    for (size_t i = 0; i < all.count; i++) {
        const struct candidate *one = all.items[i];

        if (!one->eligible || !one->health.up)
            continue;
        tally.any_up = true;
        tally.main_up |= !one->backup;
        tally.any_good |= one->health.passing && (one->incumbent || !must_wait(check, &tally, one));
    }
    return tally;
}

/* Nothing changes while every endpoint is failing, even before all have fallen. Otherwise targets
 * that die together would be dropped one by one, and "keep" would keep only the last. */
static void decide_one(const struct check *check, const struct tally *tally, struct candidate *one)
{
    const bool up = one->health.up;
    enum reason held = REASON_WAITING;

    if (!tally->any_good && check->all_down != ALL_DOWN_EMPTY) {
        one->ready = one->incumbent ||
                     (check->all_down == ALL_DOWN_ALL && !tally->any_up && !tally->waiting);
    } else if (up && must_wait(check, tally, one)) {
        one->ready = one->incumbent;
    } else {
        one->ready = up && !(one->backup && tally->main_up);
        held = REASON_BACKUP;
    }
    one->rule = one->ready == up ? REASON_OK : up ? held : REASON_ALL_DOWN;
}

/* Where the candidates end that are one server with the first. */
static size_t end_of_server(struct candidates all, size_t first)
{
    const uint64_t server = all.items[first]->server;
    size_t end = first + 1;

    while (end < all.count && server && all.items[end]->server == server)
        end++;
    return end;
}

static int64_t count_ready_servers(struct candidates all)
{
    int64_t count = 0;

    for (size_t first = 0, end; first < all.count; first = end) {
        bool ready = false;

        end = end_of_server(all, first);
        for (size_t i = first; i < end; i++)
            ready |= all.items[i]->ready;
        count += ready;
    }
    return count;
}

static void cap(const struct check *check, struct candidates all)
{
    const bool wants_primary = check->role == ROLE_PRIMARY && check->max_ready == 1;
    const enum reason rule = wants_primary ? REASON_TWO_PRIMARIES : REASON_MAX_READY;
    int64_t places = check->max_ready;

    if (wants_primary && check->two_primaries == TWO_PRIMARIES_NONE && count_ready_servers(all) > 1)
        places = 0;
    for (int incumbents = 1; incumbents >= 0; incumbents--) {
        for (size_t first = 0, end; first < all.count; first = end) {
            bool ready = false, incumbent = false;

            end = end_of_server(all, first);
            for (size_t i = first; i < end; i++) {
                ready |= all.items[i]->ready;
                incumbent |= all.items[i]->incumbent;
            }
            if (!ready || incumbent != incumbents || places-- > 0)
                continue;
            for (size_t i = first; i < end; i++) {
                all.items[i]->ready = false;
                all.items[i]->rule = all.items[i]->health.up ? rule : REASON_OK;
            }
        }
    }
}

void policy_decide(const struct check *check, struct candidates all)
{
    const struct tally tally = count_up(check, all);

    for (size_t i = 0; i < all.count; i++) {
        all.items[i]->ready = false;
        all.items[i]->rule = REASON_OK;
        if (all.items[i]->eligible)
            decide_one(check, &tally, all.items[i]);
    }
    if (check->max_ready > 0 && !tally.waiting)
        cap(check, all);
}

static int by_height(const void *left, const void *right)
{
    const int64_t *a = left, *b = right;

    return (*a > *b) - (*a < *b);
}

int64_t policy_reference(const struct check *check, int64_t *heights, size_t count)
{
    int64_t reference;

    qsort(heights, count, sizeof *heights, by_height);
    for (; count > 1 && *heights <= 0; count--) /* a node in its first sync says 0 */
        heights++;
    reference = heights[check->lag_from == LAG_FROM_HIGHEST ? count - 1 : count / 2];
    return reference > 0 ? reference : 0;
}

bool policy_lags(const struct check *check, int64_t height, int64_t reference)
{
    int64_t lag;

    return __builtin_sub_overflow(reference, height, &lag) || lag > check->max_lag;
}
