#include "history.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/hash.h"

/* A time of 0 stands for "never", so the clock starts well after that. */
enum { FIRST_MS = 1000 * SECOND_MS };

struct history history;

static const char *const events[EVENTS] = {
#define EVENT(name, words) words,
#include "events.def"
#undef EVENT
};

static const struct {
    int rule;
    const char *sentence;
} invariants[INVARIANTS] = {
#define INVARIANT(name, rule, sentence) { rule, sentence },
#include "invariants.def"
#undef INVARIANT
};

void history_begin(uint64_t seed, int verbosity)
{
    history = (struct history){ .seed = seed,
                                .now_ms = FIRST_MS,
                                .tells_story = verbosity >= 1,
                                .shows_records = verbosity >= 2 };
}

int draw(int below)
{
    return (int)(hash_number(hash_number(0, history.seed), history.draws++) % (uint64_t)below);
}

bool one_in(int chances)
{
    return draw(chances) == 0;
}

int64_t draw_ms(int64_t least, int64_t most)
{
    return least + (int64_t)draw((int)((most - least) / TICK_MS) + 1) * TICK_MS;
}

void tell_line(const char *format, ...)
{
    va_list args;

    if (history.has_failed)
        return;
    printf("# %6.1f  ", (double)ms_since(FIRST_MS) / SECOND_MS);
    va_start(args, format);
    vprintf(format, args);
    va_end(args);
    putchar('\n');
}

void note_event(enum event event)
{
    history.occurred[event] |= !history.has_failed;
    TELL("== %s", events[event]);
}

void note_precondition(enum invariant invariant)
{
    history.applied[invariant] |= !history.has_failed;
}

void violate(enum invariant invariant, const char *format, ...)
{
    va_list args;

    if (history.has_failed)
        return;
    va_start(args, format);
    vsnprintf(history.why.text, sizeof history.why.text, format, args);
    va_end(args);
    TELL("BROKEN: %s: %s", invariants[invariant].sentence, history.why.text);
    history.applied[invariant] = true;
    history.broken = invariant;
    history.has_failed = true;
}

const char *event_words(enum event event)
{
    return events[event];
}

const char *invariant_sentence(enum invariant invariant)
{
    return invariants[invariant].sentence;
}

int invariant_rule(enum invariant invariant)
{
    return invariants[invariant].rule;
}
