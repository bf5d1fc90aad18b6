#include "run.h"

#include "../endpipe/deployment.h"
#include "../judge/bars.h"
#include "../judge/judge.h"
#include "troubles.h"

enum {
    CLIENT_PERIOD_MS = 500,
    CALM_MS = 3 * SECOND_MS,  /* in which every replica gets a result from every target */
    BOUND_MS = 8 * SECOND_MS, /* a lookup, fall probes and a timeout, a write, and a margin */
    FLAPPING_MS = 21 * INTERVAL_MS,
    WRITES_END_MS = 15 * SECOND_MS, /* after the bound */
    DAYS_A_STEP = 4,
};

struct clients clients;

static void let_a_client_write(void)
{
    const int address = draw_from(api.published.ready);
    const int server = address == NOBODY ? NOBODY : network.server_at[address];

    if (server == NOBODY || reply_from(address, false).reason != REASON_OK)
        return;
    if (clients.must_lose_nothing)
        note_precondition(NO_WRITE_IS_LOST);
    if (!client_write(server) && clients.must_lose_nothing)
        violate(NO_WRITE_IS_LOST, "%c has taken a write", letter_of(server));
}

static void tick(void)
{
    const struct scratch_mark mark = scratch_mark();

    history.now_ms += TICK_MS;
    troubles_tick();
    bars_follow_world();
    if (cluster_collect_garbage())
        judge_slices_tampered();
    deployment_tick();
    if (has_primary() && !clients.are_idle && !clients.are_paused &&
        history.now_ms % CLIENT_PERIOD_MS == 0)
        let_a_client_write();
    scratch_release(mark);
}

void run_for(int64_t least_ms, int64_t most_ms)
{
    const int64_t until_ms = history.now_ms + draw_ms(least_ms, most_ms);

    while (!history.has_failed && history.now_ms < until_ms)
        tick();
}

static int64_t bound_ms(void)
{
    FOR_EACH_REPLICA(replica)
        for (int address = 1; address <= network.used; address++)
            if (evidence_may_flap(&knowledge_of(replica)->of[address]))
                return BOUND_MS + FLAPPING_MS;
    return BOUND_MS;
}

/* An expectation that fails beside a typo or a full namespace most likely fails because of that. */
static enum invariant most_likely_broken(enum invariant invariant)
{
    if (invariant != NO_HUMAN_NEEDED && invariant != POOL_CONVERGES)
        return invariant;
    return declared.typo         ? GOOD_SETTINGS_LAST
           : declared.neighbours ? PUBLISHED_CLAIMS_FIRST
                                 : invariant;
}

void await_end_of_troubles(void)
{
    while (!history.has_failed && !(troubles_are_over() && deployment_is_whole()))
        tick();
}

void expect(bool (*is_met)(void), enum invariant invariant, const char *expectation)
{
    int64_t began_ms;

    await_end_of_troubles();
    invariant = most_likely_broken(invariant);
    note_precondition(invariant);
    for (began_ms = history.now_ms; !history.has_failed; tick()) {
        if (ms_since(began_ms) >= CALM_MS && judge_is_settled() && is_met())
            break;
        if (ms_since(began_ms) <= BOUND_MS)
            continue;
        if (ms_since(began_ms) > bound_ms() && !is_met())
            violate(invariant, "expected %s; ready: %s", expectation,
                    addresses_describe(api.published.ready));
        if (ms_since(began_ms) > bound_ms() + WRITES_END_MS)
            violate(WRITES_END, "the leader never comes to rest");
    }
    TELL("all is calm; ready: %s", addresses_describe(api.published.ready));
    bars_note_calm();
}

static bool is_anything(void)
{
    return true;
}

void await_calm(void)
{
    expect(is_anything, WRITES_END, "calm");
}

/* The probers stall for a moment first, so that no probe is under way while the days pass. */
void skip_days(int days)
{
    note_event(EVENT_WEEKS_PASS);
    for (; days > 0 && !history.has_failed; days -= DAYS_A_STEP) {
        FOR_EACH_REPLICA(replica)
            replica->probe_troubles.stalled_until_ms = history.now_ms + 2L * TICK_MS;
        tick();
        history.now_ms += DAYS_A_STEP * 86400L * SECOND_MS;
        run_for(2000, 2000);
    }
}
