/* Plays seeded histories against two replicas of endpipe, and reports in TAP.
 *
 *   HISTORIES, FIRST_SEED   how many histories, and which
 *   STORY=SEED              tells the story of that one history
 *   RECORDS=1               adds every probe, record and write to the story
 *   COUNTS=1                tells in how many histories each kind of event occurred */
#include <inttypes.h>
#include <stdio.h>

#include "history.h"
#include "scripts/plot.h"

/* Fewer histories than the default need not meet every event and every precondition. */
enum { DEFAULT_HISTORIES = 600, SHOWN_FAILURES = 3 };

/* The counts are of histories. */
static struct {
    uint64_t occurred[EVENTS], applied[INVARIANTS], broken[INVARIANTS];
    uint64_t failed;
} counts;

static uint64_t number_in(const char *variable, uint64_t fallback)
{
    const char *text = getenv(variable);

    return text && *text ? strtoull(text, NULL, 10) : fallback;
}

static void name_the_seed(int status, const char *reason)
{
    (void)status;
    printf("not ok - seed %" PRIu64 " could not be played: %s\n", history.seed, reason);
    fflush(stdout);
}

static void play(uint64_t seed, int verbosity)
{
    const struct scratch_mark mark = scratch_mark();

    history_begin(seed, verbosity);
    play_history();
    scratch_release(mark);
    for (enum event event = 0; event < EVENTS; event++)
        counts.occurred[event] += history.occurred[event];
    for (enum invariant invariant = 0; invariant < INVARIANTS; invariant++)
        counts.applied[invariant] += history.applied[invariant];
    if (!history.has_failed)
        return;
    counts.failed++;
    if (counts.broken[history.broken]++ < SHOWN_FAILURES)
        printf("# STORY=%" PRIu64 " breaks \"%s\": %s\n", seed, invariant_sentence(history.broken),
               history.why.text);
}

static bool report_invariant(enum invariant invariant, bool must_apply)
{
    const int rule = invariant_rule(invariant);
    const bool is_ok = !counts.broken[invariant] && (counts.applied[invariant] || !must_apply);

    printf("%s %d - %s%s (at stake in %" PRIu64 ", broken in %" PRIu64 ")\n",
           is_ok ? "ok" : "not ok", invariant + 1, rule ? scratch_printf("rule %d: ", rule) : "",
           invariant_sentence(invariant), counts.applied[invariant], counts.broken[invariant]);
    return is_ok;
}

static bool report_events(bool must_occur)
{
    bool all_occurred = true;

    for (enum event event = 0; event < EVENTS; event++) {
        if (getenv("COUNTS") || (must_occur && !counts.occurred[event]))
            printf("# %" PRIu64 " histories in which %s\n", counts.occurred[event],
                   event_words(event));
        all_occurred &= counts.occurred[event] || !must_occur;
    }
    printf("%s %d - every kind of event occurs\n", all_occurred ? "ok" : "not ok", INVARIANTS + 1);
    return all_occurred;
}

int main(void)
{
    const uint64_t story = number_in("STORY", 0), first = number_in("FIRST_SEED", 1);
    const uint64_t count = number_in("HISTORIES", DEFAULT_HISTORIES);
    bool is_ok = true;

    diag_init("simulation");
    diag_on_die(name_the_seed);
    if (story) {
        play(story, getenv("RECORDS") ? 2 : 1);
        return history.has_failed;
    }
    printf("1..%d\n", INVARIANTS + 1);
    for (uint64_t seed = first; seed < first + count; seed++)
        play(seed, 0);
    for (enum invariant invariant = 0; invariant < INVARIANTS; invariant++)
        is_ok &= report_invariant(invariant, count >= DEFAULT_HISTORIES);
    is_ok &= report_events(count >= DEFAULT_HISTORIES);
    printf("# %" PRIu64 " histories, %" PRIu64 " failed\n", count, counts.failed);
    return !is_ok;
}
